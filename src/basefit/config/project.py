"""The project that a subfolder belongs to.

A command works in the project's folder, so that a stored config means the same wherever it was typed.
"""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import fields
from pathlib import Path

from basefit.config.schema import Config, Dataset

# What marks the top of some project, above which nothing is ours.
BOUNDARIES = (".git", ".hg", "pyproject.toml")
SNAPSHOTS = f"outputs/tables/{'[0-9a-f]' * 16}.parquet"
_subfolder = ContextVar("subfolder", default=Path())


def project_root() -> Path:
    """The nearest folder, from the working directory up, with basefit's runs or configs; else that itself."""
    here = Path.cwd()
    with suppress(OSError, RuntimeError):
        if (here / "conf").is_dir() or any(here.glob("experiments/*.yaml")):
            return here
        for folder in (here, *here.parents):
            if folder != here and _is_shared(folder, here):
                break
            if any(folder.glob(SNAPSHOTS)) or _has_configs(folder):
                return folder
            if any((folder / name).exists() for name in BOUNDARIES):
                break
    return here


@contextmanager
def in_project() -> Iterator[None]:
    """Makes the project the working directory for the block."""
    if (root := project_root()) == Path.cwd():
        yield
        return
    token = _subfolder.set(Path.cwd().relative_to(root))
    try:
        with chdir(root):
            yield
    finally:
        _subfolder.reset(token)


def subfolder() -> Path:
    """Within `in_project`, where the user stands, as seen from the project."""
    return _subfolder.get()


def is_in_subfolder() -> bool:
    return bool(subfolder().parts)


def from_project(path: str) -> str:
    """A path that the user typed, as seen from the project."""
    return os.path.normpath(subfolder() / path) if _is_relative(path) else path


def from_subfolder(path: str) -> str:
    """The reverse: a path of the project, as the user would type it."""
    return os.path.relpath(path, subfolder()) if _is_relative(path) else path


def _is_relative(path: str) -> bool:
    is_anchored = os.path.isabs(path) or path.startswith(("~", "${")) or "://" in path
    return is_in_subfolder() and bool(path) and not is_anchored


def _is_shared(folder: Path, here: Path) -> bool:
    """Whether it holds unrelated things, as a home does. A config can run code, so a stranger's is too."""
    facts = folder.stat()
    is_public = os.name == "posix" and bool(facts.st_mode & 0o1000)  # sticky, like /tmp
    is_foreign = hasattr(os, "getuid") and facts.st_uid not in (os.getuid(), here.stat().st_uid)
    return is_public or is_foreign or Path.home().resolve().is_relative_to(folder) or folder == folder.parent


def _has_configs(folder: Path) -> bool:
    """Other tools have `conf` and `experiments` too, so a file must name a target in basefit's keys alone."""
    for pattern, section in ("conf/dataset/*.yaml", Dataset), ("experiments/*.yaml", Config):
        known = {key.name for key in fields(section)} | {"defaults", "experiment", "hydra"}
        for path in folder.glob(pattern):
            import yaml

            with suppress(yaml.YAMLError, OSError):
                if isinstance(values := yaml.safe_load(path.read_bytes()), dict):
                    keys, dataset = {str(key).partition(".")[0] for key in values}, values.get("dataset")
                    has_target = "target" in keys or "dataset.target" in values
                    if keys <= known and (has_target or (isinstance(dataset, dict) and "target" in dataset)):
                        return True
    return False
