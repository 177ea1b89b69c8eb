"""An experiment file may be written like a command line: `dataset: bank` and `model.params.C: 3`.

Both forms are turned into Hydra's own before it composes the file, so there is one way to compose.
"""

from typing import Any

from basefit.config.merging import merged
from basefit.config.options import GROUPS
from basefit.config.overrides import locate_key
from basefit.errors import BasefitError


def in_hydra_form(values: dict[str, Any], file: str) -> dict[str, Any]:
    """The file's values, with its choices of options in the defaults list and its dotted keys nested."""
    nested: dict[str, Any] = {}
    chosen: dict[str, str] = {}
    for key, value in values.items():
        if key in GROUPS and isinstance(value, str):
            chosen[key] = value
        else:
            nested = merged(nested, _nested(key, value))
    if not chosen:
        return nested
    defaults = nested.get("defaults") or []
    if not isinstance(defaults, list):
        raise BasefitError(f"In {file}, defaults must be a list.")
    for group, option in chosen.items():
        if any(isinstance(entry, dict) and f"override /{group}" in entry for entry in defaults):
            raise BasefitError(
                f"{file} chooses the {group} twice: under defaults, and as '{group}: {option}'. Keep one."
            )
    # An experiment that names another one builds on it.
    bases = [f"/experiment/{chosen.pop('experiment')}"] if "experiment" in chosen else []
    overrides = [{f"override /{group}": option} for group, option in chosen.items()]
    return nested | {"defaults": [*bases, *defaults, *overrides]}


def _nested(key: str, value: Any) -> dict[str, Any]:
    is_dotted = str(key).startswith(tuple(f"{group}." for group in GROUPS))
    first, *rest = locate_key(key)[0] if is_dotted else (key,)
    for name in reversed(rest):
        value = {name: value}
    return {first: value}
