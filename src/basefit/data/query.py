"""`dataset.query`: the rows that count."""

import re

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.columns import ColumnType, apply_type, infer_type, label_key
from basefit.data.expression import checked_expression
from basefit.data.reading.plain import as_numbers
from basefit.data.values.dates import YEAR_LAST
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import key_of
from basefit.errors import BasefitError, count, listing

QUOTED = "'([^']*)'|\"([^\"]*)\""


def queried(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    query = str(dataset.query)
    expression = checked_expression("dataset.query", query, frame.columns)
    types = {
        name: infer_type(name, frame[name], dataset, role="time" if name == dataset.time else "feature")[0]
        for name in expression.columns.values()
        if not re.search(rf"{re.escape(name)}`?\.str\b", query)
    }
    asked = query
    if any(column.notation == "duration" for column in types.values()):
        expression = checked_expression(
            "dataset.query", asked := re.sub(QUOTED, _as_seconds, query), frame.columns
        )
    used = {name: frame[name] for name in expression.columns.values()}
    used |= {
        name: as_asked(name, _comparable(frame[name], column), asked, "dataset.query")
        for name, column in types.items()
    }
    keep = expression.evaluate(used, frame.index)
    if not isinstance(keep, pd.Series) or keep.dtype.kind != "b" or not keep.index.equals(frame.index):
        raise BasefitError(f"dataset.query={query} must be true or false for each row, as in age > 30.")
    if not keep.any():
        raise BasefitError(f"dataset.query={query} keeps none of the {count(len(frame), 'row')}.")
    return frame[keep.fillna(False).to_numpy(bool)]


def _as_seconds(quoted: re.Match[str]) -> str:
    """Durations are compared as seconds, so '08:30' must be too."""
    seconds = read_durations(pd.Series([quoted[0][1:-1]], dtype="str"))[0]
    return quoted[0] if pd.isna(seconds) else str(seconds)


def _comparable(values: pd.Series, column: ColumnType) -> pd.Series:
    """Numbers and dates as such; labels as they are written."""
    if values.dtype != "str":
        return values.mask(apply_type(column, values)[0].isna()) if column.missing else values
    if column.kind in ("numeric", "datetime"):
        return apply_type(column, values)[0]
    if set(label_key(values).dropna().unique()) <= {"true", "false"}:
        return label_key(values).map({"true": True, "false": False}).astype("boolean")
    return as_numbers(values)


def as_asked(name: str, values: pd.Series, query: str, key: str) -> pd.Series:
    """Labels in the query's spelling. A comparison that pandas would quietly get wrong is refused."""
    literals = [single or double for single, double in re.findall(QUOTED, query)]
    compared = rf"(?<!\w){re.escape(name)}`?\s*(?:==|!=|(?:not\s+)?in)\s*[\[(]?\s*"
    if values.dtype.kind == "M" and (vague := [text for text in literals if re.match(YEAR_LAST, text)]):
        raise BasefitError(f"In {key}, write the date {vague[0]} year first, as in 2021-06-30.")
    if values.dtype == "str" and re.search(compared + r"-?[0-9]", query):
        raise BasefitError(
            f"{name!r} holds text, such as {listing(values.dropna().unique(), 3)}, which equals no number. "
            f"In {key}, put the value in quotes."
        )
    if values.dtype.kind in "if" and re.search(compared + "['\"]", query):
        raise BasefitError(f"{name!r} holds numbers. In {key}, write the value without quotes.")
    if values.dtype != "str":
        return values
    spelled = label_key(values).map({key_of(text): text for text in literals if key_of(text)})
    return values.mask(spelled.notna() & ~values.isin(literals), spelled)
