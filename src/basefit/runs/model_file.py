"""`models.pkl`: the fitted models, pickled.

An object of ours is stored as a tag and its attributes, so its class may move. The only name of ours in the
file is that of `restore`.
"""

import hashlib
import pickle
import pickletools
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, BinaryIO, NamedTuple

from basefit.config.user_code import working_directory_importable
from basefit.errors import BasefitError, listing
from basefit.evaluation.quiet import quiet
from basefit.extensions import ExtensionPoint
from basefit.files import whole_file
from basefit.formats import StoredFormat
from basefit.models.saved import pickled, unpickled
from basefit.models.stored_classes import CLASSES

# A sweep of deep forests would otherwise fill a disk.
MAX_MEGABYTES = 500
FEATURE_CLASSES = ExtensionPoint[tuple[str, str]]("stored_classes", "CLASSES")
# By dotted path, the class to unpickle in place of one that is no longer there.
STAND_INS = ExtensionPoint[tuple[str, type]]("models_pkl", "STAND_INS")
# The tag of a notebook's class or function, which no other process could import.
CODE = "code"
# The libraries whose name in `versions` is not the one that they are imported by.
PACKAGES = {"scikit-learn": "sklearn", "xgboost-cpu": "xgboost"}


class StoredPart(NamedTuple):
    """An object of ours as it is stored: its class's tag, and its attributes."""

    tag: str
    state: dict[str, Any]


PART_FORMAT = StoredFormat[StoredPart]("models_pkl")


class Unloadable(Exception):
    """The stored models cannot be relied on. The message says why."""


class UnknownTag(BasefitError):
    """A stored model has a part that no installed feature lists."""


@cache
def stored_classes() -> dict[str, str]:
    """The dotted path of today's class for each tag, over the core and the features."""
    return dict((*CLASSES, *FEATURE_CLASSES.entries))


@cache
def _tags() -> dict[str, str]:
    return {path: tag for tag, path in stored_classes().items()}


def restore(tag: str, state: dict[str, Any]) -> Any:
    """Rebuilds a stored part. Every stored model names this function, so it can never move."""
    if tag == CODE:
        return unpickled(state["content"])
    tag, state = PART_FORMAT.upgraded(StoredPart(tag, state))
    if tag not in stored_classes():
        raise UnknownTag(
            f"The stored model has a part of the kind {tag!r}, which this basefit does not have. "
            "Use the basefit that made it, or a later one."
        )
    stored = object.__new__(resolve_name(stored_classes()[tag]))
    vars(stored).update(state)
    return stored


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and value.__module__ == "__main__":
            return restore, (CODE, {"content": pickled(value)})
        tag = _tags().get(f"{type(value).__module__}.{type(value).__qualname__}")
        return (restore, (tag, vars(value))) if tag else NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return dict(STAND_INS.entries).get(f"{module}.{name}") or super().find_class(module, name)


class _CappedStream:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.checksum = stream, hashlib.sha256()

    def write(self, data: bytes) -> int:
        if self.stream.tell() > MAX_MEGABYTES * 2**20:
            raise pickle.PicklingError(f"they exceed {MAX_MEGABYTES} MB")
        self.checksum.update(data)
        return self.stream.write(data)


def save_models(models: Any, path: Path) -> str:
    """Pickles the models to `path`, and returns the file's checksum."""
    with whole_file(path) as draft, draft.open("wb") as stream:
        capped = _CappedStream(stream)
        _Pickler(capped, protocol=4).dump(models)
    return capped.checksum.hexdigest()


def load_models(path: Path, checksum: str | None, then: Mapping[str, str], now: Mapping[str, str]) -> Any:
    """The models that were saved under the versions `then`. Nothing is unpickled before all checks pass."""
    if checksum is None or not path.exists():
        raise Unloadable(f"{path.name} is not there")
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != checksum:
            raise Unloadable(f"{path.name} is damaged")
    if changed := _changed_libraries(path, then, now):
        raise Unloadable(f"they were saved under other versions: {listing(changed)}")
    try:
        # scikit-learn warns even of a patch release.
        with working_directory_importable(), quiet(), path.open("rb") as stream:
            return _Unpickler(stream).load()
    except UnknownTag:  # a refit would leave out the missing part, and predict otherwise
        raise
    except Exception as error:
        raise Unloadable(f"they cannot be loaded ({error})") from error


def _changed_libraries(path: Path, then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The libraries that the models use, and whose major or minor version differs.

    basefit's own changes have migrations, and Python keeps its pickle format.
    """
    installed = {PACKAGES.get(name, name): version for name, version in now.items()}
    changed = {}
    for name, old in then.items():
        new = installed.get(package := PACKAGES.get(name, name), old)
        if name not in ("basefit", "python") and new.split(".")[:2] != old.split(".")[:2]:
            changed[package] = f"{name} {old} (now {new})"
    used = _packages_used(path) if changed else ()
    return [text for package, text in changed.items() if package in used]


def _packages_used(path: Path) -> set[str]:
    """The packages that a pickle may import, read from its strings without loading it."""
    with path.open("rb") as stream:
        texts = {text for _, text, _ in pickletools.genops(stream) if isinstance(text, str)}
    packages = {text.partition(".")[0] for text in texts}
    # The preprocessor is a scikit-learn transformer, though its state does not say so.
    return packages | ({"sklearn"} if texts & {"preprocessor", "Preprocessor"} else set())
