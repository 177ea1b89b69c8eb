"""Columns as a user's expression or function gets them, and its results as a table holds them."""

from dataclasses import replace

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type
from basefit.data.missing_codes import missing_labels
from basefit.data.reading.plain import from_typed
from basefit.data.values.labels import as_text, error_cells, label_key, per_distinct, respelled
from basefit.errors import BasefitError

MAX_SPELLINGS = 1000  # they are stored with the run
MIN_UNREADABLE = 3


def operand_type(name: str, values: pd.Series, dataset: Dataset) -> tuple[ColumnType, list[str]]:
    """The type by which a step reads this column, with notes."""
    # Numbers that the model is to take for categories are still numbers to compute with.
    as_written = replace(dataset, categorical=()) if values.dtype != "str" else dataset
    column, notes = infer_type(name, values, as_written, role="time" if name == dataset.time else "feature")
    if column.kind == "categorical" and column.boolean:  # yes and no stay words, to compare with
        column = replace(column, boolean=bool(label_key(values).isin(["true", "false"]).any()))
    if column.kind == "categorical" and not column.boolean:
        column = replace(column, spellings=_usual_spellings(values))
    return column, notes


def _usual_spellings(values: pd.Series) -> tuple[str, ...]:
    """The commonest spelling of each label that has several, and of the commonest others that repeat."""
    sizes = as_text(values).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    keys = label_key(pd.Series(sizes.index, dtype="str"))
    common = (sizes.to_numpy() > 1) & (keys.index < MAX_SPELLINGS)
    return tuple(sizes.index[keys.notna() & ~keys.duplicated() & (common | keys.duplicated(keep=False))])


def operand(column: ColumnType, values: pd.Series) -> tuple[pd.Series, int]:
    """The values as floats, times, booleans or text, by the type alone; and how many were unreadable.

    Labels come in the table's commonest spelling, and a column in dataset.text as it is written.
    """
    column = column.for_values(values)
    if column.kind in ("numeric", "datetime"):
        return apply_type(column, values)[:2]
    if column.boolean:
        words = apply_type(column, values)[0].astype("str")
        return words.map({"true": True, "false": False}).astype("boolean"), 0
    missing = Dataset(na_values=(*column.missing, *error_cells(values)))
    texts = as_text(values).mask(missing_labels(values, missing))
    if codes := column.codes:  # new rows may have lost the zeros of 007
        keys = label_key(texts)
        matched = per_distinct(keys, lambda distinct: respelled(distinct, codes))
        texts = texts.mask((matched != keys) & matched.isin(codes), matched)
    if column.spellings:
        usual = dict(zip(label_key(pd.Series(column.spellings, dtype="str")), column.spellings, strict=True))
        texts = label_key(texts).map(usual).astype("str").fillna(texts)
    return texts, 0


def refuse_unreadable(name: str, kind: str, unreadable: int, values: int) -> None:
    """Refuses a column of new rows that is mostly unreadable, and so must be written in another way.

    A few odd cells are missing values, as in training. Of dates, one is enough: 07.02.2024 is unreadable if
    training never showed whether the day comes first.
    """
    if unreadable >= (1 if kind == "datetime" else MIN_UNREADABLE) and unreadable > values / 2:
        raise BasefitError(
            f"{unreadable:,} of the {values:,} values of {name!r} cannot be read as in training, where it "
            f"was {kind}. Write them as the training table does."
        )


def stored_form(values: pd.Series) -> pd.Series:
    """A step's result as a table holds it: int64, float64 or text, with true and false as 1 and 0."""
    values = values.infer_objects()
    if pd.api.types.infer_dtype(values) == "boolean":  # with a blank among them, they are objects
        values = values.astype("boolean").astype("Float64")
    return from_typed(values)


def is_changed(given: pd.Series, result: pd.Series) -> bool:
    """Whether a function has changed a column's values. A cast, as to `category`, is no change."""
    return not given.equals(result) and bool(differing(stored_form(given), stored_form(result)).any())


def differing(one: pd.Series, other: pd.Series, tolerance: float = 0) -> pd.Series:
    """Of two columns in their stored form, the rows that differ by more than rounding."""
    if "str" in (one.dtype, other.dtype):
        return as_text(one).fillna("") != as_text(other).fillna("")
    return ~(
        (one == other) | ((one - other).abs() <= 1e-9 * one.abs() + tolerance) | (one.isna() & other.isna())
    )
