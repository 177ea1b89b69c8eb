"""How a later value meets the one that a config file gave. It replaces it, with these exceptions."""

from collections.abc import Mapping
from typing import Any

TYPE_LISTS = ("categorical", "numeric", "text")
# Lists of the dataset that state facts about the table, such as a leak, so a later list adds to them.
# With each, the lists that take a name out of it again.
GROWING_LISTS = {
    "drop": ("trusted", "features"),
    "without": ("trusted", "features"),
    "trusted": (),
    "na_values": (),
    **{name: tuple(other for other in TYPE_LISTS if other != name) for name in TYPE_LISTS},
}


def kept_names(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, list[str]]:
    """By key of the dataset, the names that its later list lacks and keeps. An empty list keeps none."""
    kept = {}
    for key, opposites in GROWING_LISTS.items():
        # An ablation's full run is `without=[]`, and must leave out what its other runs do.
        if names_in(later.get(key)) or (key == "without" and later.get(key) == []):
            named = {name.casefold() for each in (key, *opposites) for name in names_in(later.get(each))}
            kept[key] = [name for name in names_in(earlier.get(key)) if name.casefold() not in named]
    return {key: names for key, names in kept.items() if names}


def names_in(value: Any) -> list[str]:
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def merged(earlier: Any, later: Any) -> Any:
    """Mappings are merged at every depth, as Hydra merges those of two files."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: merged(earlier.get(name), value) for name, value in later.items()}
