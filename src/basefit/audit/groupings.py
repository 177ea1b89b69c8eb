"""Ways in which rows may belong together: by a column, by the start of an id, or as runs of rows."""

import keyword
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from basefit.audit.context import AuditContext, quoted
from basefit.audit.dates import is_calendar_name, split_dates
from basefit.audit.sample import Sample
from basefit.config.words import override
from basefit.data.samples import kind_of
from basefit.splitting.row_codes import row_codes

MIN_ENTITIES = 10
SEPARATORS = "_-./:#| "
MAX_IDS = 3
MAX_PIECES = 3  # cut from the start of an id, or from its end
PROBE_ROWS = 200
MAX_ATTRIBUTES = 4

Cut = Callable[[pd.Series], pd.Series]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A division of a head's samples that `dataset.group` could declare."""

    name: str  # of the column to declare
    columns: tuple[str, ...]  # of the table, which it is read from
    description: str  # completes "Rows ..."
    codes: np.ndarray  # from 0, in the order of the values; -1 where blank
    numeric: bool = False
    derive: tuple[str, ...] = ()  # the override that makes the column, if the table lacks it

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0])

    @cached_property
    def in_runs(self) -> bool:
        """Whether the rows of one value mostly stand together in the file."""
        runs = np.count_nonzero(np.diff(self.codes)) + 1
        return bool(runs <= min(2 * len(self.sizes), len(self.codes) / 2))


def by_columns(context: AuditContext, sample: Sample) -> Iterator[Grouping]:
    """Columns of names or whole numbers. One taken for a leak may be a group with one target each."""
    rows = sample.head.samples
    columns = {
        column.name: rows.X[column.raw.name]
        for column in sample.skills
        if column.kind != "datetime"
        and column.levels >= MIN_ENTITIES
        and (column.kind != "numeric" or not np.nansum(column.values % 1))
    }
    columns |= dict(context.setup.task.spare.loc[rows.row].items())
    named = {column.name: column.raw for column in sample.columns}
    parts = {name for date in split_dates(named, context.setup.task.schema) for name in date.columns}
    # Words are likelier to name an entity than numbers are.
    for name in sorted(columns, key=lambda name: columns[name].dtype.kind == "f"):
        if name not in context.dataset.trusted and name not in parts:
            codes = columns[name].factorize(sort=True)[0]
            yield Grouping(name, (name,), f"of one {name!r}", codes, kind_of(columns[name]) == "numeric")


def by_prefixes(context: AuditContext, sample: Sample) -> Iterator[Grouping]:
    """The starts of identifiers, as the `309` of `309_1` names a mouse and the rest its measurement."""
    spare = context.setup.task.spare.loc[sample.head.samples.row]
    ids = [name for name in spare if spare[name].dtype == "category" and name not in context.dataset.trusted]
    for column in ids[:MAX_IDS]:
        texts, counts = spare[column].astype("str"), set()
        for expression, cut in cuts_of(texts.dropna()[:: 1 + len(texts) // PROBE_ROWS]):
            codes, starts = cut(texts).factorize(sort=True)
            if len(starts) not in counts:
                counts.add(len(starts))
                name, derive = derived(context, column, operand(column) + expression)
                yield Grouping(name, (column,), f"with one start of {column!r}", codes, derive=derive)


def cuts_of(ids: pd.Series) -> Iterator[tuple[str, Cut]]:
    """Where these ids may be cut, simplest first: as an expression writes it, and as a function."""
    marks = [mark for mark in SEPARATORS if ids.str.contains(mark, regex=False).mean() > 0.9]
    for mark in marks:
        yield f'.str.split("{mark}").str[0]', partial(before_first, mark)
        for pieces in range(1, min(int(ids.str.count(re.escape(mark)).max()), MAX_PIECES + 1)):
            yield f'.str.rsplit("{mark}", n={pieces}).str[0]', partial(without_last, mark, pieces)
    # In `S07T12`, a letter after a digit begins the next part.
    places = ids.str.extract(r"^(\D*\d+)[^\W\d_]")[0].str.len().value_counts()
    if len(places) and places.iloc[0] > 0.9 * len(ids):
        length = int(places.index[0])
        yield f".str[:{length}]", lambda texts: texts.str[:length]


def before_first(mark: str, texts: pd.Series) -> pd.Series:
    return texts.str.replace(f"{re.escape(mark)}.*", "", regex=True)


def without_last(mark: str, pieces: int, texts: pd.Series) -> pd.Series:
    return texts.str.replace(f"(?:[{mark}][^{mark}]*){{1,{pieces}}}$", "", regex=True)


def by_runs(context: AuditContext, sample: Sample) -> Iterator[Grouping]:
    """Runs of rows over which several columns stand still, as the age and the weight of one subject do."""
    rows, excluded = sample.head.samples, context.dropped("error") | set(context.dataset.trusted)
    steady = {}
    for column in sample.columns:
        # The sample shows enough to spare most columns a pass over all rows.
        if column.name in excluded or is_calendar_name(column.name) or not column.present.all():
            continue
        if column.kind in ("numeric", "categorical") and np.mean(np.diff(column.values) != 0) < 0.5:
            codes = rows.X[column.raw.name].factorize()[0]
            by_chance = 1 - np.sum((np.bincount(codes + 1) / len(codes)) ** 2)
            if np.mean(np.diff(codes) != 0) < by_chance / 4:
                steady[column.name] = codes
    chosen, codes = list[str](), np.zeros(len(rows), np.int64)
    for name in sorted(steady, key=lambda name: -steady[name].max()):
        if (
            len(chosen) < MAX_ATTRIBUTES
            and (finer := row_codes([codes, steady[name] + 1])).max() > codes.max()
        ):
            chosen, codes = [*chosen, name], finer
    if len(steady) > 1 and chosen and np.count_nonzero(np.diff(codes)) < 1.3 * codes.max():
        expression = ' + "|" + '.join(f"{operand(name)}.astype(str)" for name in chosen)
        name, derive = derived(context, "run", expression)
        yield Grouping(name, tuple(chosen), f"of one run of equal {quoted(chosen)}", codes, derive=derive)


def operand(name: str) -> str:
    """A column's name as an expression writes it."""
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if plain else f"`{name.replace('`', '``')}`"


def derived(context: AuditContext, stem: str, expression: str) -> tuple[str, tuple[str, ...]]:
    """A free name for a column of groups, and the override that derives it."""
    schema = context.setup.task.schema
    taken = {
        name.casefold() for name in (*schema.types, *schema.excluded, *context.setup.config.target_columns)
    }
    name = "_".join([*re.findall("[A-Za-z][A-Za-z0-9]*", stem), "group"])
    while name.casefold() in taken:
        name += "_"
    key = f"dataset.derive.{name}"
    # Quotes around the whole would need escapes within, which only a comma or an odd name calls for.
    return name, (override(key, expression) if re.search("[,`]", expression) else f"{key}={expression}",)
