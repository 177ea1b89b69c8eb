"""Objects that a config names by dotted path, from the working directory too."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from basefit.config.project import subfolder
from basefit.errors import BasefitError

_IMPORTS = RLock()


@contextmanager
def working_directory_importable() -> Iterator[None]:
    """Let the block import modules from the working directory, after the installed ones."""
    # From a subfolder, its modules come after the project's.
    folders = list(dict.fromkeys(map(str, (Path.cwd(), Path.cwd() / subfolder()))))
    sys.path.extend(folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.reverse()
        for folder in folders:
            sys.path.remove(folder)
        sys.path.reverse()


def import_object(path: str, role: str) -> Any:
    """The object at a dotted path. `role` names it in the error."""
    try:
        with working_directory_importable():
            return pkgutil.resolve_name(path)
    except Exception as error:
        raise BasefitError(
            f"{role} {path} cannot be imported ({type(error).__name__}: {error}). "
            "Write module.name, with the module installed or in the working directory."
        ) from None


def source_hash(path: str | None) -> str | None:
    """A hash of the file that defines the object at a dotted path, or None if it has no file."""
    with suppress(BasefitError, TypeError, OSError):
        if path:
            file = inspect.getfile(import_object(path, "The estimator"))
            return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16]
    return None


class CopiedCode:
    """A folder with copies of the user's modules. The program around it may use the same names."""

    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self.folder = str(folder)
        self.packages = {name.partition("/")[0].removesuffix(".py") for name in files}
        self.modules: dict[str, ModuleType] = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Make the block import the copies, and put the program's modules back afterwards."""
        if not self.packages:
            yield
            return
        with _IMPORTS:
            others, no_bytecode = self._swapped_for(self.modules), sys.dont_write_bytecode
            sys.path.insert(0, self.folder)
            sys.dont_write_bytecode = True
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.dont_write_bytecode = no_bytecode
                sys.path.remove(self.folder)
                self.modules = self._swapped_for(others)

    def _swapped_for(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self.packages]
        before = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return before
