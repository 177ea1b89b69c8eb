"""`dataset.test_path`: a test set from another file, held to the table's columns and labels."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.missing_codes import missing_labels
from basefit.data.names import matches
from basefit.data.reshape import SOURCE_ROW
from basefit.data.schema import Schema, typed_features
from basefit.data.sizes import refuse_other_units
from basefit.data.steps.operands import refuse_unreadable
from basefit.data.table import Table
from basefit.data.target import read_target
from basefit.data.values.labels import as_text, fold, spelled_like
from basefit.errors import BasefitError, count, listing

# A few rows may have a class that no other row has. Many are another spelling.
MAX_UNKNOWN = 0.1
# A note quotes cells in one of three ways: "..., CELLS is read as ...", after "such as", or after a colon.
REREAD = re.compile(r", .* is read as .*", re.DOTALL)
EXAMPLES = re.compile(r"(, such as |: ).*", re.DOTALL)
SUBJECT = re.compile(r"(dataset\.[^ ]+: )*")


def with_test_rows(frame: pd.DataFrame, test: pd.DataFrame, config: Config) -> pd.DataFrame:
    """The table with the test rows at its end, under its column names and its spelling of groups."""
    dataset = config.dataset
    found = {name: matches(name, test.columns) for name in frame}
    dropped = {column for name in dataset.drop for column in matches(name, frame.columns)}
    if absent := [name for name in frame if len(found[name]) != 1 and name not in dropped]:
        raise BasefitError(
            f"dataset.test_path lacks {listing(map(repr, absent))}. It needs the target and every column "
            "that is not in dataset.drop; rows without labels belong in dataset.predict_path."
        )
    columns = {}
    for name, values in frame.items():
        later = test[found[name][0]] if found[name] else values[:0].reindex(test.index)
        if name == SOURCE_ROW and dataset.melt.columns:
            later = later + values.max() + 1
        elif name in (dataset.group, *dataset.series):
            later = spelled_like(later, values)
        if (values.dtype == "str") != (later.dtype == "str"):
            values, later = as_text(values), as_text(later)
        columns[name] = pd.concat([values, later], ignore_index=True)
    return pd.DataFrame(columns, copy=False).set_axis(frame.index.append(test.index))


def check_test_labels(frame: pd.DataFrame, given_test: int, config: Config) -> None:
    """Refuses test labels that are spelled unlike the table's, which would give a wrong test score."""
    for name in config.target_columns:
        labels, later = frame[name].iloc[:-given_test], frame[name].iloc[-given_test:]
        target, later = read_target(labels, config)[0], later[~missing_labels(later, config.dataset)]
        read = target.values(later, config.dataset)
        unknown = as_text(later[np.isnan(read) if target.number else read == -1])
        bare = {bare_label(label) for label in target.outcome.names}
        # The rows are sealed, so only a near miss of the table's own labels is quoted.
        near = [label for label in unknown.unique() if bare_label(label) in bare]
        if near or len(unknown) > max(1, MAX_UNKNOWN * len(later)):
            held = listing(map(repr, near), 4) or count(len(unknown), "unknown value")
            raise BasefitError(
                f"In dataset.test_path, {name!r} holds {held}, where the table has "
                f"{listing(map(repr, target.outcome.names), 6) or 'numbers'}. Spell the target alike "
                "in both files."
            )


def check_test_features(table: Table, schema: Schema) -> None:
    """Refuses in a given test set what `predict` would, quoting no value. Call it when the set is opened."""
    if not table.given_test:
        return
    rows = table.frame.iloc[-table.given_test :]
    for name, column in schema.types.items():
        if column.kind not in ("numeric", "datetime"):
            continue
        try:
            typed, problems = typed_features(replace(schema, types={name: column}), rows)
            refuse_unreadable(name, column.kind, problems.get((name, "unreadable"), 0), rows[name].count())
            refuse_other_units(schema.sizes, schema.extremes, typed)
        except BasefitError:
            raise BasefitError(
                f"In dataset.test_path, most values of {name!r} cannot be read as in the table, or are on "
                "another scale. Write them as the table does, or drop the column, and run again."
            ) from None


def without_cells(note: str) -> str:
    """A reader's note on sealed rows: it still says what happened, and quotes none of their cells."""
    start = found.end() if (found := SUBJECT.match(note)) else 0
    facts = REREAD.sub(", some cells are not read as they are written.", note[start:])
    return note[:start] + EXAMPLES.sub(".", facts)


def bare_label(label: str) -> str:
    """The label without the quotes, dots and zeros that an export may add. A sign, as in A+ or -1, stays."""
    return re.sub(r"""^['"0 ]+|['". ]+$|(?<=\w)[ _-](?=\w)""", "", fold(label))
