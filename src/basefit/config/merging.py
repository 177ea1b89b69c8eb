"""Merging a later value with a config file's, in the cases where it does not simply replace it."""

from collections.abc import Collection, Mapping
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


def extend_lists(earlier: Any, dataset: Any, cleared: Collection[str] = ()) -> dict[str, list[str]]:
    """Put the names that an `earlier` file listed back into the dataset's lists, and return them by key.

    A list that is `cleared` with `~`, or set to `[]`, gets none back.
    """
    if not (isinstance(earlier, dict) and isinstance(dataset, dict)):
        return {}
    kept = {key: names for key, names in _kept_names(earlier, dataset).items() if key not in cleared}
    dataset |= {key: [*names, *names_in(dataset[key])] for key, names in kept.items()}
    return kept


def _kept_names(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, list[str]]:
    kept = {}
    for key, opposites in GROWING_LISTS.items():
        # An ablation's full run is `without=[]`, and must leave out what its other runs do.
        if names_in(later.get(key)) or (key == "without" and later.get(key) == []):
            named = {name.casefold() for each in (key, *opposites) for name in names_in(later.get(each))}
            kept[key] = [name for name in names_in(earlier.get(key)) if name.casefold() not in named]
    return {key: names for key, names in kept.items() if names}


def names_in(value: Any) -> list[str]:
    """A name, a list of names or None, as a list."""
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def merged(earlier: Any, later: Any) -> Any:
    """`later` on top of `earlier`. Mappings are merged at every depth, as Hydra merges two files."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: merged(earlier.get(name), value) for name, value in later.items()}
