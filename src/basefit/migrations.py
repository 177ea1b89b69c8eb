"""How what earlier releases stored is read today. Every migration is here, and none is ever removed."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

# The format that each kind of file is written in. It rises when an earlier release could not read the file.
FORMATS = {"result.json": 1, "sweep.json": 1, "ledger": 1, "models.json": 2, "comparison": 1}
# Config keys that have a new name, such as {"splitter.test.size": "test.size"}. The old one keeps working.
RENAMED_KEYS: dict[str, str] = {}


def current_key(name: str) -> str:
    """Today's name of a dotted key, or of one inside a renamed section."""
    for old, new in RENAMED_KEYS.items():
        if name == old or name.startswith(f"{old}."):
            name = new + name.removeprefix(old)
    return name


def current_config(values: Mapping[str, Any]) -> dict[str, Any]:
    """A config's plain values, each under today's key."""
    config = deepcopy(dict(values)) if RENAMED_KEYS else dict(values)
    for old, new in RENAMED_KEYS.items():
        (*old_parents, old_name), (*new_parents, new_name) = old.split("."), new.split(".")
        source: Any = config
        for parent in old_parents:
            source = source.get(parent) if isinstance(source, dict) else None
        if isinstance(source, dict) and old_name in source:
            target = config
            for parent in new_parents:
                target = target.setdefault(parent, {})
            target[new_name] = source.pop(old_name)
    return config
