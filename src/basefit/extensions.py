"""Extension points: how the core calls on features without importing any of them.

The core declares an `ExtensionPoint`, which is the name of a module and of a tuple in it. A feature takes
part by having that module in its folder. `pipeline/features.py` lists the folders.
"""

from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Generic, TypeVar

T = TypeVar("T")

_packages: list[str] = []


def install(*packages: str) -> None:
    """Names the packages that extend the core, in order. `import basefit` does this."""
    _packages.extend(packages)


class ExtensionPoint(Generic[T]):
    """The entries of `basefit.FEATURE.<module>.<name>`, over all features that have that module.

    The modules are imported on first use, so a command loads only what it needs.
    """

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    @cached_property
    def entries(self) -> tuple[T, ...]:
        paths = (f"basefit.{package}.{self.module}" for package in _packages)
        modules = (import_module(path) for path in paths if find_spec(path))
        return tuple(entry for module in modules for entry in getattr(module, self.name, ()))
