"""The versions of Python and of the libraries that a stored model depends on."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata

LIBRARIES = (
    "basefit",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "catboost",
)


@cache
def versions() -> dict[str, str]:
    """By name, of those that are installed."""
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
