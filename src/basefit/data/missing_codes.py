"""Codes for missing: values such as -999, 9999 or 1900-01-01 that stand for "not measured".

A code is repeated, lies at one end of a column, and stands apart from its other values. In a feature it
becomes missing. In the target it is refused, since leaving its rows out would be a guess.
"""

import re
from dataclasses import replace
from shlex import quote

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import Inferred, infer_type
from basefit.data.samples import Head
from basefit.data.values.labels import NO_VALUE, as_text, spelled_as
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

MAX_CODES = 5
MIN_ROWS, MIN_OTHER_VALUES = 3, 8
NINES = re.compile(r"-?9+[789](\.9+)?|-9")
BESIDE_NINES = re.compile(r"-?(9+[56]|66+|77+|88+)")  # a survey's other codes
SMALL_CODES = (-1, -7, -8, -9)
LONG_NINES = np.array([sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (-1, 1)])
# The days from which spreadsheets, databases and Unix count.
DAYS_ZERO = pd.to_datetime(["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"])
YEAR = np.timedelta64(366, "D")


def missing_labels(values: pd.Series, dataset: Dataset) -> np.ndarray:
    """Which values of a target or a group are missing. `None` and `NA` are labels."""
    missing = values.isna().to_numpy() | spelled_as(values, (*NO_VALUE, *dataset.na_values))
    return np.asarray(missing | np.isinf(values.to_numpy()) if values.dtype.kind == "f" else missing)


def with_missing_codes(name: str, column: ColumnType, raw: pd.Series, typed: pd.Series) -> Inferred:
    """A feature's type, with its codes as missing.

    Models are told where a value is missing, so a lone code loses nothing by it, even if it was a real
    amount. Codes that would merge with each other or with blanks must lie far out.
    """
    present = typed.dropna().to_numpy()
    if column.kind == "datetime":
        shown = list(as_text(raw[typed.isin(_placeholder_days(present, column.first_year or 0))]).unique())
    elif column.kind == "numeric":
        codes, rest = _codes(present)
        lone = len(codes) == 1 and len(present) == len(typed) and _is_usual_code(codes[0])
        shown = [_as_written(code) for code in codes if lone or _is_far(code, rest)]
    else:
        shown = []
    return _as_missing(name, column, shown)


def _placeholder_days(times: np.ndarray, first_year: int) -> list[np.datetime64]:
    """The first and the last time, if it is the turn of a year far from the rest, such as 2099-12-31."""
    distinct, found = np.unique(times), []
    for end in distinct[[0, -1]] if len(distinct) > 1 else ():
        rest, day = distinct[distinct != end], pd.Timestamp(end)
        gap = np.abs(rest - end).min()
        round_day = (day.month, day.day) in ((1, 1), (12, 31)) and (times == end).sum() >= MIN_ROWS
        early = day.year < first_year or gap > max(np.ptp(rest) / 4, YEAR)
        if (day in DAYS_ZERO and early) or (round_day and gap > 25 * YEAR):
            found.append(end)
    return found


def type_for_summing(name: str, values: pd.Series, dataset: Dataset) -> Inferred:
    """The type of a column that is summed up, with its far-out nines as missing."""
    column, notes = infer_type(name, values, dataset)
    column, more = without_nines(name, column, values, dataset)
    return column, notes + more


def without_nines(name: str, column: ColumnType, values: pd.Series, dataset: Dataset) -> Inferred:
    """The type with codes such as 9999 as missing. Others stay, since a sum would lose a real amount."""
    if column.kind != "numeric" or name in dataset.numeric:
        return column, []
    codes, rest = _codes(apply_type(column, values)[0].dropna().to_numpy())
    return _as_missing(name, column, [_as_written(c) for c in codes if _is_nines(c) and _is_far(c, rest)])


def _as_missing(name: str, column: ColumnType, shown: list[str]) -> Inferred:
    if not shown:
        return column, []
    note = f"In {name!r}, {listing(shown)} stands apart from all other values, and is read as missing."
    overrule = " dataset.numeric overrules." * (column.kind == "numeric")
    return replace(column, missing=(*column.missing, *shown)), [note + overrule]


def new_codes(typed: pd.Series, largest: float) -> np.ndarray:
    """Which values are a code that training never saw, where no value was above `largest` in size."""
    return np.isin(typed.to_numpy(), LONG_NINES[np.abs(LONG_NINES) > 10 * largest])


def new_target_codes(y: np.ndarray, seen: tuple[float, ...]) -> list[float]:
    """The codes among later targets that would have been refused in training, where y had these quantiles."""
    if not ((y < seen[0]) | (y > seen[-1])).any():
        return []
    codes, rest = _codes(np.r_[seen, y[~np.isnan(y)]])
    # Among other negative numbers, -1 may be the first frost.
    coded = (c for c in codes if (len(codes) == 1 and seen[0] >= 0 if c in SMALL_CODES else _is_nines(c)))
    return [c for c in coded if not seen[0] <= c <= seen[-1] and _is_sure(c, rest)]


def check_target_codes(head: Head, frame: pd.DataFrame, dataset: Dataset) -> list[Finding]:
    """Refuses a code in the target, since leaving its rows out would be a guess; warns of a possible one."""
    name, y, has_classes = head.outcome.column, head.samples.y, head.outcome.has_classes
    if name in (*dataset.numeric, *dataset.categorical):
        return []
    if has_classes:
        if (labels := np.array(head.outcome.classes)).dtype.kind not in "if":
            return []
        y = labels[y].astype(float)
    codes, rest = _codes(y)
    if not (codes := [code for code in codes if code]):
        return []
    shown = [*map(_as_written, codes)]
    # dataset.na_values holds for every column, and in another one -1 or 99 may be a real value.
    others = (values for other, values in frame.items() if other != name)
    if any(spelled_as(values, shown).any() for values in others) and min(map(abs, codes)) < 100:
        kept = [
            *([f"({dataset.query})"] if dataset.query else []),
            *(f"`{name}` != {code}" for code in shown),
        ]
        fix = override("dataset.query", " and ".join(kept))
    else:
        fix = override("dataset.na_values", [*dataset.na_values, *shown])
    message = (
        f"{name!r} is {listing(shown)} in {count(np.isin(y, codes).sum(), 'row')}, far from its other values "
        f"({rest.min():.4g} to {rest.max():.4g})."
    )
    if any(_is_sure(code, rest) for code in codes):
        key = "categorical" if has_classes else "numeric"
        real = override(f"dataset.{key}", [*getattr(dataset, key), name])
        raise BasefitError(
            f"{message} If that means missing, set {quote(fix)}; if it is real, set {quote(real)}."
        )
    doubt = f"{message} If that means missing, the score is misleading."
    return [Finding("missing_code", "warning", (name,), doubt, (fix,))]


def _as_written(code: float) -> str:
    return repr(float(code)).removesuffix(".0")


def _is_nines(value: float) -> bool:
    return bool(NINES.fullmatch(_as_written(value)))


def _is_usual_code(value: float) -> bool:
    return value in SMALL_CODES or (value < 0 and _is_nines(value))


def _is_sure(code: float, rest: np.ndarray) -> bool:
    """Whether it can only be a code. A large round amount, such as a policy's limit, is as often real."""
    return _is_usual_code(code) or (_is_far(code, rest) and (code < 0 or _is_nines(code)))


def _codes(numbers: np.ndarray) -> tuple[list[float], np.ndarray]:
    """The values at either end that could be codes, and the distinct others."""
    ends = (numbers.min(), numbers.max()) if len(numbers) else ()
    if all(end % 1 and (numbers == end).sum() < MIN_ROWS for end in ends):
        return [], numbers
    values, rows = np.unique(numbers, return_counts=True)
    # A code at one end must not hide the one at the other.
    inner = ~np.isin(values, LONG_NINES)
    low, high = inner | (values < 0), inner | (values > 0)
    codes = [*_codes_at_start(values[low], rows[low]), *_codes_at_start(values[high][::-1], rows[high][::-1])]
    return codes, values[~np.isin(values, codes)]


def _codes_at_start(values: np.ndarray, rows: np.ndarray) -> list[float]:
    """The first few of these sorted, distinct values, if each is repeated and stands apart from the rest."""
    if _are_prices(values):
        return []
    for end in range(min(MAX_CODES, len(values) - 2), 0, -1):
        codes, rest = values[:end], values[end:]
        spike = bool(rows[:end].max() > 5 * rows[end : end + 5].max())
        repeated = rows[:end].max() >= MIN_ROWS or new_codes(pd.Series(codes), np.abs(rest).max()).all()
        survey_codes = [_is_nines(codes[0]) and BESIDE_NINES.fullmatch(_as_written(code)) for code in codes]
        if repeated and all(
            _is_far(code, rest) if survey_code else _is_code(code, rest, spike)
            for code, survey_code in zip(codes, survey_codes, strict=True)
        ):
            return [float(code) for code in codes]
    return []


def _are_prices(values: np.ndarray) -> bool:
    """Whether they all end in 9 alike, as 19, 49, 99 and 999 do."""
    if not 2 < len(values) <= 20 or values.min() < 0 or values[0] > 100 * values[1]:
        return False
    return bool((values % 10 == 9).all() or np.allclose(values % 1, 0.99))


def _is_code(value: float, rest: np.ndarray, spike: bool) -> bool:
    """Whether the value stands apart from `rest`, which starts nearest to it. A `spike` is far commoner."""
    gap, spacing, span = abs(value - rest[0]), np.median(np.abs(np.diff(rest[:20]))), np.ptp(rest)
    few = len(rest) < MIN_OTHER_VALUES
    if _is_nines(value) and gap > span * (2 if few else 1 / 4):
        return True
    if few:
        return False
    if not value:  # a real amount, however far from the others, unless they are years
        return bool(1800 <= rest.min() <= rest.max() <= 2100 and spacing >= 1 and not (rest % 1).any())
    if value % 1:
        return bool(spike and gap > (2 if value < 0 else 10) * span)
    # A long tail or a cap may reach far up, but a quantity that is never negative does not reach below 0.
    below_zero = value < 0 <= rest.min() and (spike or gap > 3 * spacing)
    return bool(below_zero or gap > (1 if value < 0 else 10) * span)


def _is_far(value: float, rest: np.ndarray) -> bool:
    spans = 1 if value < 0 else 2 if _is_nines(value) or BESIDE_NINES.fullmatch(_as_written(value)) else 10
    return bool(np.abs(rest - value).min() > spans * np.ptp(rest))
