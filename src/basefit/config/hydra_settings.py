"""A job's `hydra` section: the settings that basefit honours, and the refusal of the others."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from hydra.conf import HydraConf, JobConf, RunDir, SweepDir
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from omegaconf import MISSING

from basefit.config.hydra_state import LOGGING, UNSET, default_logging
from basefit.config.words import escape, map_text
from basefit.errors import BasefitError, suggest

BASIC_SWEEPER = "hydra._internal.core_plugins.basic_sweeper.BasicSweeper"
FOLDERS = (("run", "dir"), ("sweep", "dir"), ("sweep", "subdir"))
SWEEP_ONLY_KEY = re.compile(r"hydra[./](sweep|sweeper|launcher)\b")


@dataclass(frozen=True)
class HydraSettings:
    """Where a job is stored and how it is launched, as its `hydra` section asks."""

    folder: str | None = None  # of the lone run or the whole sweep; None for a stamped one
    subdir: str | None = None  # of the job within the sweep's folder; None for its number
    dated: bool = False  # `folder` holds the time, so each start has another
    launcher: dict[str, Any] | None = None  # None: run the jobs here, one after another
    batch_size: int | None = None
    section: dict[str, Any] | None = None  # all of it, if the job needs Hydra around it


def check_usable(hydra: dict[str, Any], given: Sequence[str], sweep: bool) -> None:
    """Refuse a setting that basefit cannot honour, or that would have no effect.

    Only the overrides that are `given` must fit the mode, since a file may serve lone runs and sweeps.
    """
    if hydra["job"]["chdir"]:
        raise BasefitError(
            "hydra.job.chdir=true is not supported: a run's paths start at the working directory. Leave it "
            "out. Your own code finds the run's folder in a callback, as hydra.runtime.output_dir."
        )
    for group in ("help", "hydra_help"):
        if set(hydra[group].values()) != {MISSING}:
            raise BasefitError(f"hydra.{group} is not supported: basefit writes its own help. Leave it out.")
    schemas = {"": HydraConf, "run.": RunDir, "sweep.": SweepDir, "job.": JobConf}
    for part, schema in schemas.items():
        known = [entry.name for entry in fields(schema)]
        for name in set(hydra[part[:-1]] if part else hydra) - {*known, "env"}:
            raise BasefitError(f"hydra.{part}{name} is not supported. {suggest(name, known)}")
    keys = {text.partition("=")[0].lstrip("+") for text in given if not text.endswith(("=", "=basic"))}
    for key in sorted(keys):
        if key.startswith(("hydra.runtime", "hydra.overrides", "hydra.job.override_dirname")):
            raise BasefitError(f"{key} is filled in by Hydra, and cannot be set.")
        if (
            not sweep
            and SWEEP_ONLY_KEY.match(key)
            and not (key.startswith("hydra.sweep.") and "hydra.run.dir" in keys)
        ):
            raise BasefitError(f"{key} applies to sweeps alone. Add -m, or leave it out.")
    if sweep and "hydra.run.dir" in keys and not hydra["sweep"]["dir"]:
        raise BasefitError("hydra.run.dir applies to a lone run. For a sweep, set hydra.sweep.dir.")
    sweeper = hydra["sweeper"]
    if sweep and sweeper.get("_target_") != BASIC_SWEEPER:
        raise BasefitError(
            f"hydra.sweeper {sweeper.get('_target_')} is not supported. List the values for Hydra's basic "
            "sweeper, or search with tuning=optuna."
        )
    for name in set(sweeper) - {"_target_", "params", "max_batch_size"} if sweep else ():
        raise BasefitError(f"hydra.sweeper.{name} is no setting of the basic sweeper.")


def job_section(hydra: dict[str, Any], overrides: Sequence[str], number: int | None) -> dict[str, Any]:
    """The section with what Hydra fills in for one job. A folder that is not chosen is missing."""
    hydra = copy.deepcopy(hydra)
    job, naming = hydra["job"], hydra["job"]["config"]["override_dirname"]
    shown = sorted(t for t in overrides if t.partition("=")[0].lstrip("+~") not in naming["exclude_keys"])
    job["override_dirname"] = escape(naming["item_sep"].join(shown).replace("=", naming["kv_sep"]))
    hydra["overrides"]["task"] = [escape(text) for text in overrides]
    if number is not None:
        job["num"], job["id"] = number, str(number)
    swept = f"${{hydra.sweep.dir}}/{hydra['sweep']['subdir'] or number}"
    hydra["runtime"]["output_dir"] = "${hydra.run.dir}" if number is None else swept
    for part, name in FOLDERS:
        hydra[part][name] = hydra[part][name] or MISSING
    # The launcher is given a folder of its own later.
    later = "${hydra.sweep.dir}"
    hydra["launcher"] = map_text(hydra["launcher"], lambda text: text.replace(later, escape(later)))
    return hydra


def parts_to_resolve(section: dict[str, Any], sweep: bool) -> dict[str, Any]:
    """By key, the settings whose `${...}` must be resolved before `settings_from` reads them."""
    parts = {"run.dir": section["run"]["dir"]}
    if sweep:
        parts = {f"sweep.{name}": text for name, text in section["sweep"].items()}
        parts |= {
            "launcher": section["launcher"],
            "sweeper.max_batch_size": section["sweeper"].get("max_batch_size"),
        }
    return {key: value for key, value in parts.items() if value != MISSING}


def settings_from(parts: dict[str, Any], section: dict[str, Any]) -> HydraSettings:
    """A job's settings, from its `hydra` section and the resolved `parts` of it."""
    size, subdir = parts.get("sweeper.max_batch_size"), parts.get("sweep.subdir")
    if size is not None and not (isinstance(size, int) and size > 0):
        raise BasefitError(f"hydra.sweeper.max_batch_size={size} must be at least 1.")
    folder = parts.get("run.dir", parts.get("sweep.dir"))
    asks = section["callbacks"], section["job"]["env_set"], section["output_subdir"]
    return HydraSettings(
        None if folder is None else str(folder),
        None if subdir is None else str(subdir),
        "${now:" in section["sweep"]["dir"],
        _launcher(parts["launcher"]) if "launcher" in parts else None,
        size,
        section if any(asks) or any(asks_logging(section, group) for group in LOGGING) else None,
    )


def asks_logging(section: dict[str, Any], group: str) -> bool:
    """Whether the user has configured this logging group. If not, Python's logging is left alone."""
    chosen = section["runtime"]["choices"].get(f"hydra/{group}") != UNSET
    return (
        chosen
        or section[group] != default_logging(group)
        or (group == "job_logging" and bool(section["verbose"]))
    )


def _launcher(launcher: dict[str, Any]) -> dict[str, Any] | None:
    known = [f"{kind.__module__}.{kind.__name__}" for kind in Plugins.instance().discover(Launcher)]
    if (target := str(launcher.get("_target_"))) not in known:
        raise BasefitError(f"hydra.launcher {target} is not installed. {suggest(target, known)}")
    if "n_jobs" in launcher:
        # As for `workers`, null means the cores available.
        count = "-1" if launcher["n_jobs"] is None else str(launcher["n_jobs"])
        if not re.fullmatch(r"-?[1-9]\d*", count):
            raise BasefitError(f"hydra.launcher.n_jobs={count} must be a whole number other than 0.")
        launcher = launcher | {"n_jobs": int(count)}
    return None if target.endswith("BasicLauncher") else launcher
