"""The code that a model runs: the user's own modules, which are copied, and libraries, which are pinned."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from basefit.config.user_code import working_directory_importable
from basefit.errors import BasefitError
from basefit.runs.model_file import PACKAGES


@dataclass(frozen=True)
class NeededCode:
    sources: dict[str, bytes]  # the user's own modules, by their path among each other
    requirements: list[str]  # each as name==version


def needed_code(modules: Iterable[str]) -> NeededCode:
    """The sources and libraries that these modules need. The user's imports count even inside a function."""
    waiting, seen, sources, libraries = list(modules), set[str](), dict[str, bytes](), set[str]()
    # The map of all packages takes a second to build, and most models need only what basefit does.
    known = {PACKAGES.get(name, name) for name in _pinned(["basefit"])}
    providers = cache(metadata.packages_distributions)
    with working_directory_importable():
        while waiting:
            name = waiting.pop()
            package = name.partition(".")[0]
            if name in seen or package in ("", "__main__", "basefit", *known, *sys.stdlib_module_names):
                continue
            seen.add(name)
            if not (top := _spec(package)):
                continue
            if _is_installed(top) and package in providers():
                libraries.update(providers()[package])
            elif spec := _spec(name):
                path = name.replace(".", "/") + ("/__init__.py" if _is_package(spec) else ".py")
                sources[path] = _source(spec)
                waiting += [name.rpartition(".")[0], *_imports(sources[path], spec)]
    pins = sorted(_pinned(["basefit", *libraries]).items())
    return NeededCode(dict(sorted(sources.items())), [f"{name}=={version}" for name, version in pins])


def _spec(name: str) -> ModuleSpec | None:
    """A module's spec, found without running its package's code. None for a name that is no module."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec
    parent, _, last = name.rpartition(".")
    if not parent:
        with suppress(ValueError):  # a module that was made in memory
            return importlib.util.find_spec(name)
        return None
    above = _spec(parent)
    places = list(above.submodule_search_locations or ()) if above else []
    # Under its last name alone, since a namespace package would look for its parent among the imported.
    if not (found := PathFinder.find_spec(last, places)):
        return None
    spec = ModuleSpec(name, None, origin=found.origin, is_package=_is_package(found))
    if _is_package(found):
        spec.submodule_search_locations = [str(Path(place, last)) for place in places]
    return spec


def _is_package(spec: ModuleSpec) -> bool:
    return spec.submodule_search_locations is not None


def _is_installed(spec: ModuleSpec) -> bool:
    """Whether a module is in site-packages. An editable install is not, and its version says little."""
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


def _source(spec: ModuleSpec) -> bytes:
    if not spec.origin:  # a folder with no __init__.py, which would lose to any package of its name
        return b""
    if not spec.origin.endswith(".py") or not Path(spec.origin).is_file():
        raise BasefitError(
            f"The model needs the module {spec.name}, but {spec.origin} is no Python file that can be "
            "copied. Install it as a package, not in editable mode, so that it becomes a requirement."
        )
    return Path(spec.origin).read_bytes()


def _imports(source: bytes, spec: ModuleSpec) -> Iterator[str]:
    """The modules that a source imports, and each name that it takes from one, which may be a module too."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise BasefitError(
            f"{spec.origin} is not valid Python ({error}). Mend it, and export again."
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import that leads nowhere
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), spec.parent)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _pinned(names: Iterable[str]) -> dict[str, str]:
    """These distributions and all that they require, at the versions that are installed."""
    waiting, seen, pins = [(name, "") for name in names], set[tuple[str, str]](), dict[str, str]()
    while waiting:
        name, extra = waiting.pop()
        if (name := canonicalize_name(name), extra) in seen:
            continue
        seen.add((name, extra))
        with suppress(metadata.PackageNotFoundError):
            pins[name], required = _distribution(name, extra)
            waiting += [(needed.name, option) for needed in required for option in ("", *needed.extras)]
    return pins


@cache
def _distribution(name: str, extra: str) -> tuple[str, list[Requirement]]:
    """A distribution's version, and what it requires on this system."""
    facts = metadata.metadata(name)
    listed = map(Requirement, facts.get_all("Requires-Dist") or ())
    required = [entry for entry in listed if not entry.marker or entry.marker.evaluate({"extra": extra})]
    return Version(facts["Version"]).public, required
