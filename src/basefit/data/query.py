"""`dataset.query`: the rows that count."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.expression import Expression, across_rows, checked_expression
from basefit.data.inference import infer_type
from basefit.data.reading.plain import as_numbers
from basefit.data.steps.operands import operand
from basefit.data.steps.record import QUERY, Steps
from basefit.data.values.dates import YEAR_LAST
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import as_text, key_of, label_key, spelled_like
from basefit.errors import BasefitError, count

QUOTED = "'([^']*)'|\"([^\"]*)\""


@dataclass(frozen=True)
class Query:
    """A query, with its columns in some rows read as they were in the table."""

    expression: Expression
    operands: dict[str, pd.Series]  # without those that the rows lack
    index: pd.Index

    @classmethod
    def on(cls, frame: pd.DataFrame, text: str, steps: Steps) -> Self:
        types, asked = steps.types[QUERY], text
        if any(column.notation == "duration" for column in types.values()):
            asked = re.sub(QUOTED, _as_seconds, text)
        expression = checked_expression(QUERY, asked, list(types))
        names = (name for name in expression.columns.values() if name in frame)
        operands = {name: _comparable(name, frame[name], types[name], asked) for name in names}
        source = ast.unparse(expression.tree)
        for call in sorted(steps.statistics, key=len, reverse=True):
            source = re.sub(rf"(?<![\w.]){re.escape(call)}", f"({steps.statistics[call]!r})", source)
        return cls(replace(expression, source=source), operands, frame.index)

    def value(self, node: ast.AST) -> Any:
        return self.expression.part(node).evaluate(self.operands, self.index)


def with_query(steps: Steps, frame: pd.DataFrame, dataset: Dataset, known: Collection[str] = ()) -> Steps:
    """The steps with how the query's columns are read, and its statistics, such as a mean, on these rows."""
    text = str(dataset.query)
    names = checked_expression(QUERY, text, list(dict.fromkeys([*frame, *known]))).columns.values()
    types = {name: _operand_type(name, frame.get(name), dataset) for name in names}
    steps = replace(steps, types=steps.types | {QUERY: types})
    query, statistics = Query.on(frame, text, steps), dict[str, float]()
    for node in ast.walk(query.expression.tree):
        if isinstance(node, ast.Call) and across_rows(node, query.expression.columns):
            part = query.expression.part(node)
            found = query.value(node) if set(part.columns.values()) <= set(frame) else None
            if isinstance(found, np.number) and np.isfinite(found):
                statistics[part.source] = found.item()
    return replace(steps, statistics=statistics)


def queried(frame: pd.DataFrame, dataset: Dataset, steps: Steps | None = None) -> pd.DataFrame:
    """The rows of a table, or of its given test set, that meet the whole query."""
    text = str(dataset.query)
    checked_expression(QUERY, text, frame.columns)
    query = Query.on(frame, text, steps or with_query(Steps(), frame, dataset))
    keep = query.value(query.expression.tree)
    if not isinstance(keep, pd.Series) or keep.dtype.kind != "b" or not keep.index.equals(frame.index):
        raise BasefitError(f"dataset.query={text} must be true or false for each row, as in age > 30.")
    if not keep.any():
        raise BasefitError(f"dataset.query={text} keeps none of the {count(len(frame), 'row')}.")
    return frame[keep.fillna(False).to_numpy(bool)]


def _operand_type(name: str, values: pd.Series | None, dataset: Dataset) -> ColumnType:
    if values is None:
        return ColumnType("text")
    as_written = re.search(rf"{re.escape(name)}`?\.str\b", str(dataset.query))
    options = replace(dataset, categorical=(name,), text=()) if as_written else dataset
    is_time = name == dataset.time and not as_written
    column = infer_type(name, values, options, "time" if is_time else "feature")[0]
    if as_written:
        return ColumnType("text", codes=column.codes)
    if values.dtype != "str":
        return ColumnType("numeric", column.missing)
    if column.kind in ("numeric", "datetime"):
        return column
    if set(label_key(values).dropna().unique()) <= {"true", "false"}:
        return ColumnType("categorical", boolean=True)
    if as_numbers(values).dtype != "str":
        return ColumnType("numeric")
    return ColumnType("categorical", codes=None if column.codes is None else ())


def _as_seconds(quoted: re.Match[str]) -> str:
    """A quoted duration such as '08:30' as seconds, in which its column is compared."""
    seconds = read_durations(pd.Series([quoted[0][1:-1]], dtype="str"))[0]
    return quoted[0] if pd.isna(seconds) else str(seconds)


def _comparable(name: str, values: pd.Series, column: ColumnType, query: str) -> pd.Series:
    """Numbers and dates as such; labels as they are written, but for zeros that a code has lost."""
    if column.kind == "text":
        return operand(column, values)[0].fillna(as_text(values)) if column.codes else as_text(values)
    if column.kind == "numeric" and not column.notation:
        values = as_numbers(values, column.decimal)
    if column.kind == "numeric" and values.dtype != "str":
        values = values.mask(apply_type(column, values)[0].isna()) if column.missing else values
    elif column.kind != "categorical" or column.boolean:
        values = operand(column, values)[0]
    elif column.codes is None:
        values = as_text(values)
    else:
        values = spelled_like(as_text(values), pd.Series(_literals(query), dtype="str"))
    return as_asked(name, values, query, QUERY)


def _literals(query: str) -> list[str]:
    return [single or double for single, double in re.findall(QUOTED, query)]


def as_asked(name: str, values: pd.Series, query: str, key: str) -> pd.Series:
    """The values, with labels as the query spells them. A comparison that pandas gets wrong is refused."""
    literals = _literals(query)
    compared = rf"(?<!\w){re.escape(name)}`?\s*(?:==|!=|(?:not\s+)?in)\s*[\[(]?\s*"
    if values.dtype.kind == "M" and (vague := [text for text in literals if re.match(YEAR_LAST, text)]):
        raise BasefitError(f"In {key}, write the date {vague[0]} year first, as in 2021-06-30.")
    if values.dtype == "str" and re.search(compared + r"-?[0-9]", query):
        raise BasefitError(f"{name!r} holds text, which equals no number. In {key}, put the value in quotes.")
    if values.dtype.kind in "if" and re.search(compared + "['\"]", query):
        raise BasefitError(f"{name!r} holds numbers. In {key}, write the value without quotes.")
    if values.dtype != "str":
        return values
    spelled = label_key(values).map({key_of(text): text for text in literals if key_of(text)})
    return values.mask(spelled.notna() & ~values.isin(literals), spelled)
