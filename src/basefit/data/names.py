"""The config's column names, as the table spells them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from basefit.config.schema import Config
from basefit.config.words import spell
from basefit.data.values.labels import fold
from basefit.errors import BasefitError, listing, suggest

# The keys of `dataset` that name one column, and those that list several.
NAME_KEYS = ("group", "time", "weight", "segment")
LIST_KEYS = (
    "features",
    "drop",
    "without",
    "categorical",
    "numeric",
    "text",
    "series",
    "known_ahead",
    "trusted",
)


def matches(name: str, columns: Iterable[str]) -> list[str]:
    """The column of this name; or else those that differ from it only in case, width or spacing."""
    columns = list(columns)
    return [name] if name in columns else [column for column in columns if fold(column) == fold(name)]


def spellings_of(names: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """For each of the columns that is one of the table's `names` spelled another way, that name."""
    names, columns = set(names), list(columns)
    found = {name: matches(name, columns) for name in sorted(names - set(columns))}
    return {given[0]: name for name, given in found.items() if len(given) == 1 and given[0] not in names}


def resolve(name: str, columns: Iterable[str], key: str, table: str | None = None) -> str:
    """The one column that the config's `key` means by this name. `table` names another than the main one."""
    columns = list(columns)
    found = matches(name, columns)
    if len(found) > 1:
        raise BasefitError(f"{key}={name} could be {listing(map(repr, found))}. Spell it as the table does.")
    if not found:
        layout = (
            " If these are not the column names, set dataset.header=false for a file with no header, "
            "dataset.header=N for one in row N, counted from 0, or dataset.sep for another separator."
        )
        odd = len(columns) == 1 or sum(column[:1].isdigit() for column in columns) > len(columns) / 3
        where = f" of {table}" if table else ""
        raise BasefitError(
            f"{key} names {name!r}, which is no column{where}. {suggest(name, columns)}{layout * odd}"
        )
    return found[0]


def with_resolved_names(config: Config, columns: Iterable[str], strict: bool = True) -> Config:
    """The config with each column name as the table spells it. Unless `strict`, an unknown one stays."""
    columns, dataset, splitter = list(columns), config.dataset, config.splitter

    def one(name: str | None, key: str) -> Any:
        if name is None or (not strict and len(matches(name, columns)) != 1):
            return name
        return resolve(name, columns, key)

    targets = tuple(one(name, "target.column") for name in config.target_columns)
    changes = {key: one(getattr(dataset, key), f"dataset.{key}") for key in NAME_KEYS}
    changes |= {
        key: tuple(one(name, f"dataset.{key}") for name in getattr(dataset, key)) for key in LIST_KEYS
    }
    ids = tuple(dict.fromkeys(one(name, "dataset.id") for name in dataset.id_columns))
    changes["id"] = ids if len(ids) > 1 else next(iter(ids), None)
    # Joined to the date, the time of day is no column any more.
    parts = [found[0] if len(found := matches(name, columns)) == 1 else name for name in dataset.time_parts]
    changes["time_of_day"] = spell(parts) if parts[1:] else next(iter(parts), None)
    kinds = [set(changes[key]) for key in ("categorical", "numeric", "text")]
    if twice := kinds[0] & kinds[1] | kinds[0] & kinds[2] | kinds[1] & kinds[2]:
        raise BasefitError(
            f"{listing(sorted(twice))} can be only one of dataset.categorical, numeric and text."
        )
    stratify = splitter.stratify
    if isinstance(stratify, tuple):
        stratify = tuple(one(name, "splitter.stratify") for name in stratify)
    bins = {
        name if name == "*" else one(name, "splitter.bins"): edges for name, edges in splitter.bins.items()
    }
    return replace(
        config,
        dataset=replace(dataset, **changes),
        target=replace(config.target, column=targets),
        splitter=replace(
            splitter, stratify=stratify, bins=bins, column=one(splitter.column, "splitter.column")
        ),
    )
