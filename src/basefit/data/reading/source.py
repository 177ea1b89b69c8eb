"""The entry point of reading: the rows of files, a query or a DataFrame, whole or a block at a time."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.limits import check_size
from basefit.data.names import matches
from basefit.data.reading.combine import by_position, combined, named_columns
from basefit.data.reading.file_blocks import FileReader
from basefit.data.reading.named import BUNDLED, Renamed, SqlQuery
from basefit.data.reading.rename import renamed, with_old_names
from basefit.data.reading.rows import Rows
from basefit.data.reading.sampling import RowSample
from basefit.data.reading.sql.order import in_fixed_order, order_by
from basefit.data.reading.totals import without_totals
from basefit.data.reading.typed import frame_rows
from basefit.errors import BasefitError

Source: TypeAlias = str | Path | SqlQuery | Renamed | pd.DataFrame


def read_rows(
    source: Source, dataset: Dataset, wanted: Collection[str], sample: RowSample | None = None
) -> Rows:
    """All rows of a labelled table, or its `sample`. `wanted` are names that the header is known to hold."""
    sql = source.sql if isinstance(source, SqlQuery) and not source.is_embedded else None
    if sql and dataset.ordered and not order_by(sql):
        raise BasefitError("dataset.ordered=true needs an ORDER BY in the query: a database has no order.")
    stream = _blocks(source, dataset, wanted, True, sample)
    blocks = sample.drawn(stream) if sample else list(_within_limits(stream))
    rows = combined(list(by_position(blocks)) if blocks[0].file else blocks)
    del blocks
    check_size(*rows.frame.shape)
    rows = rows.with_frame(
        rows.frame[named_columns(rows.frame)], *sample.notes(len(rows.frame)) if sample else ()
    )
    return without_totals(in_fixed_order(rows, sql, wanted) if sql else rows, dataset, wanted)


def row_blocks(source: Source, dataset: Dataset, wanted: Collection[str]) -> Iterator[Rows]:
    """Rows to predict, a block at a time. A DataFrame keeps them all, so that predictions line up with it."""
    blocks = _blocks(source, dataset, wanted, whole=False)
    first = next(blocks)
    for rows in (by_position if first.file else iter)(chain([first], blocks)):
        if not isinstance(source, pd.DataFrame):
            rows = without_totals(rows, dataset, wanted, to_predict=True)
        yield rows


def blocks_like_table(
    source: Source, config: Config, known: Collection[str], whole: bool = False
) -> Iterator[Rows]:
    """New rows or a test set, in the first layout under which they have half of the `known` columns.

    They may be an ordinary file with a header, or be laid out like the table's file, perhaps without the
    target. A test set is read `whole`, as the table is, and is first tried in the table's layout.
    """
    dataset = config.dataset
    if isinstance(source, Renamed):
        given, source = source.names, source.source
        # A new name may be the one that the table's file had.
        onward = {old: new for old, new in dataset.rename.items() if old not in dataset.rename.values()}
        names = {old: onward.get(new, new) for old, new in given.items()}
        dataset = replace(dataset, rename=dataset.rename | names)
    if isinstance(source, SqlQuery):
        return row_blocks(source, dataset, known)
    plain = replace(dataset, sep=None, header="auto", names=(), sheet=None)
    unlabelled = tuple(name for name in dataset.names if not matches(name, config.target_columns))
    layouts = [dataset, plain] if whole else [plain, dataset, replace(dataset, names=unlabelled)]
    readable, refusals = [], []
    for layout in (layout for at, layout in enumerate(layouts) if layout not in layouts[:at]):
        try:
            blocks = iter([read_rows(source, layout, known)]) if whole else row_blocks(source, layout, known)
            first = next(blocks)
        except BasefitError as refusal:
            refusals.append(refusal)
            continue
        if sum(bool(matches(name, first.frame.columns)) for name in known) >= len(known) / 2:
            return chain([first], blocks)
        readable.append(chain([first], blocks))
    if not readable:
        raise refusals[0 if whole else -1]
    return readable[0]  # the caller names the columns that it lacks


def _blocks(
    source: Source, dataset: Dataset, wanted: Collection[str], whole: bool, sample: RowSample | None = None
) -> Iterator[Rows]:
    """At least one block, under the names of `dataset.rename`. Some formats pass over rows of no `sample`."""
    wanted = with_old_names(wanted, dataset.rename)
    blocks: Iterable[Rows]
    if isinstance(source, pd.DataFrame):
        blocks = [frame_rows(source, wanted)]
    elif isinstance(source, SqlQuery):
        blocks = _query_blocks(source, dataset, wanted)
    elif not isinstance(source, str | Path):
        raise BasefitError(f"Rows must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    elif str(source).startswith(BUNDLED):
        from basefit.data.bundled import bundled_table

        blocks = [frame_rows(bundled_table(str(source).removeprefix(BUNDLED)).reset_index(drop=True))]
    else:
        return FileReader(source, dataset, wanted, whole, sample).blocks()
    return (renamed(rows, dataset.rename) for rows in blocks)


def _query_blocks(query: SqlQuery, dataset: Dataset, wanted: Collection[str]) -> Iterator[Rows]:
    """The engines are imported late, since each takes a while to load."""
    if query.is_embedded:
        from basefit.data.reading.sql.embedded import embedded_blocks

        return embedded_blocks(query, dataset.timezone, wanted)
    from basefit.data.reading.sql.database import database_blocks

    return database_blocks(query, wanted)


def _within_limits(blocks: Iterator[Rows]) -> Iterator[Rows]:
    """Refuses a table as soon as it is too large, since a query does not tell its size beforehand."""
    total = 0
    for rows in blocks:
        if total:
            check_size(total, rows.frame.shape[1], "over")
        total += len(rows.frame)
        yield rows
