"""The user's own code as a run was made with it: copied into its folder, and run from there once edited."""

import importlib.util
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import pandas as pd

from basefit.config.schema import Config
from basefit.config.user_code import CopiedCode, source_hash, working_directory_importable
from basefit.config.validate import plain
from basefit.data.steps.prepare import check_sample
from basefit.data.table import Table
from basefit.errors import BasefitError, listing
from basefit.models.saved import is_saved, unpickled
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.runs.user_code.loaded import is_stale, loaded_source

CODE = "code"
# Rows with what dataset.prepare made of them: train rows in a run, and made-up ones in an export.
SAMPLE = "prepare_sample.parquet"
P = ParamSpec("P")
T = TypeVar("T")


def user_sources(config: Config) -> dict[str, bytes]:
    """The user's modules that the config names, and those that they import; by path, as they were loaded."""
    named = [config.dataset.prepare, config.evaluation.metric, config.evaluation.metrics, plain(config.model)]
    if modules := [name for name in _modules_in(named) if _is_user_module(name)]:
        from basefit.runs.user_code.imports import needed_code

        with suppress(BasefitError):  # compiled code has no copy, so an edit to it is refused
            return {name: loaded_source(name, text) for name, text in needed_code(modules).sources.items()}
    return {}


def refuse_stale_code(config: Config) -> None:
    """Refuses a run while Python still holds a module as it was before an edit."""
    if stale := [name for name in user_sources(config) if is_stale(name)]:
        raise BasefitError(
            f"{listing(stale)} was edited after Python imported it, so this run would use the old code. "
            "Reload the module with importlib.reload, or start again."
        )


def save_code(config: Config, table: Table, folder: RunFolder) -> None:
    """Stores the user's modules with a run, and a sample of what dataset.prepare gave."""
    if table.prepare_sample is not None:
        folder.save_frame(SAMPLE, table.prepare_sample)
    shutil.rmtree(folder.file(CODE), ignore_errors=True)
    for name, source in user_sources(config).items():
        (path := folder.file(CODE) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)


def copy_code(parent: RunFolder, run: RunFolder) -> None:
    """Gives a run the stored code of the run that it is made from."""
    for name, copy in ((CODE, shutil.copytree), (SAMPLE, shutil.copyfile)):
        if parent.file(name).exists():
            copy(parent.file(name), run.file(name))


def changed_since(result: RunResult, with_prepare: bool = False) -> list[str]:
    """The dotted paths of the run's estimator and transformer, where their files have changed since."""
    config, hashes = result.config, result.user_code
    named = {config.model.estimator: hashes.estimator, config.model.transformer: hashes.transformer}
    if with_prepare:
        named[config.dataset.prepare] = hashes.prepare
    return [path for path, then in named.items() if path and then and source_hash(path) not in (None, then)]


class RunCode:
    """A stored run's copy of the user's modules. It is imported in place of those that were edited since."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.home = folder, folder.file(CODE).absolute()

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        return {path.relative_to(self.home).as_posix(): path.read_bytes() for path in self.home.rglob("*.py")}

    @cached_property
    def _copy(self) -> CopiedCode:
        return CopiedCode(self.home, self._sources)

    def edited(self) -> list[str]:
        """The files that an import would no longer find as they were."""
        return sorted(
            name
            for name, source in self._sources.items()
            if _current_source(name) != source or is_stale(name)
        )

    def notes(self) -> list[str]:
        edited = self.edited()
        return [f"{listing(edited)} has changed or is gone, so the run's own copy is used."] * bool(edited)

    @contextmanager
    def in_place(self, new_rows: bool = False) -> Iterator[None]:
        """Imports give the run's code. dataset.prepare matters only for `new_rows`."""
        result, sample = self.folder.finished, self.folder.file(SAMPLE)
        with self._copy.in_place() if self.edited() else nullcontext():
            if new_rows and result.config.dataset.prepare and sample.exists():
                check_sample(result.config.dataset.prepare, pd.read_parquet(sample))
            # Without a sample, only its hash can tell that dataset.prepare is unchanged.
            for path in changed_since(result, with_prepare=new_rows and not sample.exists()):
                if any(map(_is_user_module, _modules_in(path))):
                    raise BasefitError(
                        f"The file of {path} has changed since the run, which has no copy of it. Its numbers "
                        "would not be those that were validated. Restore the file, or run again."
                    )
            yield


def with_run_code(command: Callable[Concatenate[RunFolder, P], T]) -> Callable[Concatenate[RunFolder, P], T]:
    """Decorates a command on a stored run, so that imports give that run's code while it runs."""

    @wraps(command)
    def wrapped(folder: RunFolder, /, *arguments: P.args, **options: P.kwargs) -> T:
        with RunCode(folder).in_place():
            return command(folder, *arguments, **options)

    return wrapped


def _modules_in(value: Any) -> Iterator[str]:
    """The imported modules that settings name by a dotted path, or through a stored estimator."""
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _modules_in(inner)
    elif isinstance(value, str) and is_saved(value) and Path(value).is_file():
        from basefit.runs.model_contents import module_of, parts_of

        yield from set(map(module_of, parts_of(unpickled(Path(value).read_bytes()))))
    elif isinstance(value, str):
        parts = value.replace(":", ".").split(".")
        yield from (name for end in range(1, len(parts)) if (name := ".".join(parts[:end])) in sys.modules)


def _is_user_module(module: str) -> bool:
    package, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", None)
    if not file or package in ("__main__", "basefit", *sys.stdlib_module_names):
        return False
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def _current_source(name: str) -> bytes | None:
    """The content of a copied file where Python would import it from now."""
    package, _, inner = name.partition("/")
    with suppress(OSError, ValueError), working_directory_importable():
        spec = importlib.util.find_spec(package.removesuffix(".py"))
        if spec and not inner and spec.origin:
            return Path(spec.origin).read_bytes()
        for place in (spec and spec.submodule_search_locations) or ():
            path = Path(place, inner)
            # A package without an __init__.py is copied with an empty one.
            return b"" if path.name == "__init__.py" and not path.exists() else path.read_bytes()
    return None
