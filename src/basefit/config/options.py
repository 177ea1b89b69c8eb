"""Where config files are found. This imports no Hydra, so that `--help` stays quick."""

from collections.abc import Sequence
from pathlib import Path

from basefit.errors import BasefitError, suggest

GROUPS = ("dataset", "target", "splitter", "model", "evaluation", "tuning", "tracking", "experiment")
# A group's name stands for the key that its option sets.
GROUP_KEYS = {
    "model": "model.name",
    "splitter": "splitter.method",
    "evaluation": "evaluation.level",
    "tuning": "tuning.method",
    "target": "target.task",
}


def shipped_root() -> Path:
    """The folder that holds basefit's `conf` and `experiments`."""
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the files inside the package; a checkout keeps them at its top.
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1]


def conf_folders(extra: str | None = None) -> list[Path]:
    """The folders that hold config groups. The first that has a file wins."""
    folders = [*([Path(extra).resolve()] if extra else []), Path.cwd() / "conf", shipped_root() / "conf"]
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def experiment_folders() -> tuple[Path, Path]:
    """The user's folder of experiments, and the shipped one."""
    return Path.cwd() / "experiments", shipped_root() / "experiments"


def is_shipped(group: str, option: str | None, extra: str | None = None) -> bool:
    """Whether the option is basefit's, and no file of the user's replaces it."""
    path = option_files(group, extra).get(option or "")
    return path is not None and path.is_relative_to(shipped_root() / "conf")


def option_files(group: str, extra: str | None = None) -> dict[str, Path]:
    """Each option of a group, with its file. `extra` is the folder of `--config-dir`."""
    folders = [folder / group for folder in conf_folders(extra)]
    if group == "experiment":
        users, shipped = experiment_folders()
        folders = [users, *folders, shipped]
    found = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for folder in reversed(folders)
        for path in folder.rglob("*.yaml")
    }
    return dict(sorted(found.items()))


def unknown_option(group: str, option: str, known: Sequence[str]) -> BasefitError:
    """The error for an option that no file defines."""
    meant = {"target": "target.column", "dataset": "dataset.path"}.get(group)
    other = f" For a {'file' if group == 'dataset' else 'column'}, write {meant}={option}" if meant else ""
    return BasefitError(f"{group}={option} is not an option. {suggest(option, known)}{other}")
