"""`dataset.rename`: other names for a source's columns, before anything else reads them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from basefit.data.names import matches
from basefit.data.reading.rows import Rows
from basefit.errors import BasefitError, suggest


def renames_in(columns: Iterable[str], names: Mapping[str, str]) -> dict[str, str]:
    """The new name of each column that has one. A source may have the new names already."""
    columns = list(columns)
    found = {old: matches(old, columns) for old in names}
    return {given[0]: names[old] for old, given in found.items() if len(given) == 1}


def renamed(rows: Rows, names: Mapping[str, str]) -> Rows:
    if not (new := renames_in(rows.frame.columns, names)):
        return rows
    counts = Counter(new.get(name, name) for name in rows.frame)
    if old := next((old for old, name in new.items() if counts[name] > 1), None):
        raise BasefitError(
            f"{old!r} cannot be renamed to {new[old]!r}, since another column has that name. Rename that "
            "one too."
        )

    def follow(columns: frozenset[str]) -> frozenset[str]:
        return frozenset(new.get(name, name) for name in columns)

    return replace(
        rows,
        frame=rows.frame.rename(columns=new),
        native=follow(rows.native),
        text=follow(rows.text),
        categories=follow(rows.categories),
    )


def with_old_names(wanted: Collection[str], names: Mapping[str, str]) -> list[str]:
    """The wanted columns, and what a source may call them."""
    return [*wanted, *(old for old, new in names.items() if matches(new, wanted))]


def require_renamed(columns: Collection[str], names: Mapping[str, str]) -> None:
    """Refuses a rename of which the table shows neither name."""
    for old, new in names.items():
        if not matches(new, columns):
            raise BasefitError(f"dataset.rename names {old!r}, which is no column. {suggest(old, columns)}")
