"""The other table of a join, from its files or its query."""

from dataclasses import replace

import pandas as pd

from basefit.config.schema import Config, Dataset, Join
from basefit.data.column_type import apply_type
from basefit.data.inference import infer_type
from basefit.data.join.plan import about, check_join, key_pairs, plan_of, reading_options, refusals_about
from basefit.data.join.times import date_columns
from basefit.data.names import matches
from basefit.data.reading.decimal import DecimalMarks, with_file_decimal
from basefit.data.reading.later_decimal import TableMarks, with_table_decimal
from basefit.data.reading.named import source_of_join
from basefit.data.reading.plain import from_typed, verbatim_columns, with_numbers
from basefit.data.reading.rows import Rows
from basefit.data.reading.source import read_rows
from basefit.errors import BasefitError


def read_joined(name: str, join: Join, dataset: Dataset, marks: DecimalMarks | None = None) -> pd.DataFrame:
    """The columns that the join needs, in the plain form. `attrs["notes"]` says what reading changed.

    A later version of the file is given the `marks` that the run found, which are `attrs["decimal_marks"]`.
    """
    source = source_of_join(name, dataset)
    check_join(name, join, dataset)
    options = reading_options(join, dataset)
    with refusals_about(name):
        rows = read_rows(source, options, [theirs for _, theirs in key_pairs(join)] or [str(join.time)])
        if rows.frame.empty:
            raise BasefitError(f"{source} has no rows of data.")
    frame = rows.frame
    plan = plan_of(name, join, frame.columns)
    needed = plan.needed
    if plan.functions and not plan.time:
        needed |= set(date_columns(frame, plan.keys, options, dataset.time))  # they may show later events
    roles = verbatim_columns(Config(dataset=dataset))
    roles |= {role.removeprefix(f"{name}_") for role in roles}  # as a column is called if its name is taken
    named = (found for role in roles for found in matches(role, plan.columns))
    verbatim = {*plan.keys, *filter(None, [plan.time]), *named}
    with refusals_about(name):
        if not join.decimal:
            rows, marks = _with_decimal(rows, verbatim, set(frame) - needed, options, marks)
        rows = rows.with_frame(
            rows.frame[[column for column in frame if column in needed]].reset_index(drop=True)
        )
        rows = with_numbers(rows, verbatim, (), join.decimal)
        frame, notes = rows.frame, [note.text for note in rows.notes if note.column in (None, *needed)]
        if join.decimal or join.date_format or dataset.decimal or dataset.date_format:
            for column in plan.columns:
                if column not in verbatim and frame[column].dtype == "str":
                    how = replace(options, decimal=".") if column in rows.native else options
                    frame[column], more = _in_standard_form(column, frame[column], how, dataset)
                    notes += more
    frame.attrs["notes"] = about(name, notes)
    frame.attrs["categories"] = sorted(rows.categories)
    frame.attrs["decimal_marks"] = marks or {}
    return frame


def _with_decimal(
    rows: Rows, verbatim: set[str], unused: set[str], options: Dataset, marks: DecimalMarks | None
) -> tuple[Rows, DecimalMarks]:
    """The rows read by the run's `marks`, or else by those that they show; and the marks."""
    if marks is not None:
        return with_table_decimal(rows, verbatim, TableMarks(marks, options.na_values)), marks
    try:
        return with_file_decimal(rows, verbatim)
    except BasefitError:  # an unused column may show the mark, but is no cause to refuse the file
        return with_file_decimal(rows, verbatim | unused)


def _in_standard_form(
    name: str, texts: pd.Series, options: Dataset, dataset: Dataset
) -> tuple[pd.Series, list[str]]:
    """The column in a form that the main file's decimal mark and date format will read right."""
    column, notes = infer_type(name, texts, options)
    differs = {
        "numeric": options.decimal != dataset.decimal,
        "datetime": options.date_format != dataset.date_format,
    }
    return (from_typed(apply_type(column, texts)[0]), notes) if differs.get(column.kind) else (texts, [])
