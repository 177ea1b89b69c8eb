"""Where config files are found. This imports no Hydra, so that `--help` stays quick."""

from pathlib import Path

GROUPS = ("dataset", "target", "splitter", "model", "evaluation", "tuning", "tracking", "experiment")


def shipped_root() -> Path:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the files inside the package; a checkout keeps them at its top.
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1]


def conf_folders(extra: str | None = None) -> list[Path]:
    """The folders that hold config groups. The first that has a file wins."""
    folders = [*([Path(extra).resolve()] if extra else []), Path.cwd() / "conf", shipped_root() / "conf"]
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def experiment_folders() -> tuple[Path, Path]:
    return Path.cwd() / "experiments", shipped_root() / "experiments"


def option_files(group: str, extra: str | None = None) -> dict[str, Path]:
    folders = [folder / group for folder in conf_folders(extra)]
    if group == "experiment":
        own, shipped = experiment_folders()
        folders = [own, *folders, shipped]
    found = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for folder in reversed(folders)
        for path in folder.rglob("*.yaml")
    }
    return dict(sorted(found.items()))
