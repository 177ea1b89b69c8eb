"""Where a run is tracked, and the file in its folder that remembers it."""

import os
import re
import secrets
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from basefit.config.compose import Job
from basefit.config.passwords import HIDDEN, without_passwords, without_secrets_of
from basefit.errors import BasefitError
from basefit.runs.files import read_json, write_json

TRACKING = "tracking.json"
SQLITE = "sqlite:///"
DEFAULT_URI = f"{SQLITE}mlflow.db"  # MLflow's own, which `mlflow server` opens in the same folder
LOGIN = re.compile(r"(?P<scheme>[^:/]+)://(?P<user>[^:/]*):(?P<password>.*)@(?P<rest>[^@]*)", re.DOTALL)
# After a port or a login, an @ may stand in the path as well as in a password.
TWO_READINGS = re.compile(r"https?://(?:[^:/]*:\d*|[^/]*:[^/]*@[^/]*|\[[^/]*\](?::\d*)?)[/?#].*@", re.DOTALL)
MISSING = "tracking=mlflow needs MLflow, which is not installed. Run: pip install 'basefit[mlflow]'"


@dataclass(frozen=True)
class Destination:
    uri: str = field(repr=False)  # may hold a password
    experiment: str

    @property
    def shown(self) -> str:
        return str(without_passwords(self.uri))

    def without_secrets(self, cause: str) -> str:
        return without_secrets_of(self._given, cause)

    @property
    def _given(self) -> str:
        """A stored URI has lost its password, which the environment may hold."""
        given = os.environ.get("MLFLOW_TRACKING_URI", "")
        return given if HIDDEN in self.uri and without_passwords(given) == self.uri else self.uri

    def connection(self) -> tuple[str, dict[str, str]]:
        """The URI and variables for MLflow. A server's login goes in variables, since errors quote URIs."""
        uri = self._given
        if not (login := LOGIN.fullmatch(uri)):
            return uri.replace(f"://{HIDDEN}@", "://"), {}
        scheme, user, password, rest = login.groups()
        if scheme not in ("http", "https"):
            return f"{scheme}://{user}@{rest}" if password == HIDDEN else uri, {}
        known = {} if password == HIDDEN else {"MLFLOW_TRACKING_PASSWORD": unquote(password)}
        return f"{scheme}://{rest}", {"MLFLOW_TRACKING_USERNAME": unquote(user), **known}

    def mark(self, folder: Path) -> str:
        """Notes this destination in a run's or a sweep's folder. Returns the key that MLflow knows it by."""
        stored = read_json(folder / TRACKING) if (folder / TRACKING).exists() else {}
        key = str(stored.get("key") or secrets.token_hex(16))
        now = {"uri": self.shown, "experiment": self.experiment, "key": key}
        if not now.items() <= stored.items():
            write_json(folder / TRACKING, now)
        return key


def asked_destination(job: Job) -> Destination | None:
    """None for a job that is not tracked. What can be refused without a server is refused here."""
    asked = job.config.tracking
    if asked.method == "none":
        return None
    if not is_installed():
        raise BasefitError(MISSING)
    if not asked.experiment.strip():
        raise BasefitError("tracking.experiment is empty. Name one, as in tracking.experiment=churn")
    uri = (job.tracking_uri or asked.uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI).strip()
    if TWO_READINGS.match(uri):
        raise BasefitError(
            "An @ in the tracking URI may end its login or stand in its path, so its server is unclear. "
            "Write an @ in the path as %40. In a password, write @ as %40, / as %2F, ? as %3F and # as %23."
        )
    if (login := LOGIN.fullmatch(uri)) and re.search(r"\s", login["user"] + login["password"]):
        raise BasefitError("The login in the tracking URI holds a space. Write it as %20.")
    if "://" not in uri and re.match(r"[^/]*(@|:\d+(/|$))", uri):
        raise BasefitError("The tracking URI would be read as a folder. Start it with http:// or https://.")
    return Destination(_absolute(uri), asked.experiment)


def marked_destination(folder: Path) -> Destination | None:
    if not (folder / TRACKING).exists():
        return None
    stored = read_json(folder / TRACKING)
    return Destination(stored["uri"], stored["experiment"])


def is_installed() -> bool:
    try:
        spec = find_spec("mlflow")
    except ImportError:
        return False
    return bool(spec and spec.origin)  # a bare folder of that name has no origin


def _absolute(uri: str) -> str:
    """A later command may start in another folder."""
    if uri.startswith(SQLITE):
        return SQLITE + os.path.abspath(uri.removeprefix(SQLITE))
    if uri.startswith("file:") and not uri.startswith("file:/"):
        uri = unquote(uri.removeprefix("file:"))
    is_folder = uri != "databricks" and not re.match(r"[\w+.-]{2,}:", uri)
    return Path(uri).expanduser().absolute().as_uri() if is_folder else uri
