"""Objects that a config names by dotted path, from the working directory too."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from basefit.errors import BasefitError


@contextmanager
def working_directory_importable() -> Iterator[None]:
    folder = str(Path.cwd())
    sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.reverse()
        sys.path.remove(folder)
        sys.path.reverse()


def import_object(path: str, role: str) -> Any:
    try:
        with working_directory_importable():
            return pkgutil.resolve_name(path)
    except Exception as error:
        raise BasefitError(
            f"{role} {path} cannot be imported ({type(error).__name__}: {error}). "
            "Write module.name, with the module installed or in the working directory."
        ) from None


def source_hash(path: str | None) -> str | None:
    """Of the file that defines an estimator; None where it has none, as in a notebook."""
    with suppress(BasefitError, TypeError, OSError):
        if path:
            file = inspect.getfile(import_object(path, "The estimator"))
            return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16]
    return None
