"""A column's values as a few named slices: labels, ranges of numbers, or periods."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type
from basefit.data.schema import NO_SEGMENT, POOLED, Schema
from basefit.data.task import MIN_IN_SEGMENT
from basefit.errors import BasefitError

MAX_LABELS, MAX_NUMBERS, MAX_PERIODS = 50, 12, 24
MIN_ROWS_FOR_DECILES = 3000
PERIODS = ("h", "D", "W", "M", "Q", "Y")


@dataclass(frozen=True)
class Slicing:
    """A partition of the rows by one column."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray  # each row's index into `names`


def slice_column(name: str, values: pd.Series, dataset: Dataset, schema: Schema | None) -> Slicing:
    """Partition the rows by a column's type. No slice is empty, and only these values set the bin edges."""
    typed = apply_type(_type_of(name, values, dataset, schema), values)[0]
    if typed.dtype.kind == "M":
        return _with_blanks(name, *_periods(typed))
    if typed.dtype.kind == "f":
        return _with_blanks(name, *_ranges(typed.to_numpy()))
    return slice_labels(name, typed)


def slice_labels(
    name: str, labels: pd.Series, max_labels: int = MAX_LABELS, min_rows: int = MIN_IN_SEGMENT
) -> Slicing:
    """A slice for each label, the largest first, with the rare ones pooled."""
    codes, distinct = pd.factorize(labels.astype("str"), sort=True)
    sizes = np.bincount(codes[codes >= 0], minlength=len(distinct))
    order = np.argsort(-sizes, kind="stable")
    kept = order[: max_labels if sizes[order[max_labels:]].size > 1 else None]
    kept = kept[sizes[kept] >= min_rows]
    names = list(distinct[kept])
    names += [POOLED] * (POOLED not in names)
    place = np.full(len(distinct) + 1, names.index(POOLED))
    place[kept], place[-1] = np.arange(len(kept)), -1
    return _with_blanks(name, names, place[codes])


def _type_of(name: str, values: pd.Series, dataset: Dataset, schema: Schema | None) -> ColumnType:
    is_code = name in (dataset.group, dataset.segment, *dataset.series, *dataset.categorical)
    known = schema and (schema.time_type if name == dataset.time else schema.types.get(name))
    if known and known.kind in ("numeric", "datetime") and not is_code:
        return known
    # A segment's labels keep the user's spelling.
    spelt = replace(dataset, segment=name, text=())
    as_labels = replace(spelt, categorical=(name,))
    if is_code or (known and known.kind == "categorical"):
        return infer_type(name, values, as_labels)[0]
    try:
        return infer_type(name, values, spelt, "time" if name == dataset.time else "feature")[0]
    except BasefitError:  # a column that the run left out need not be readable as numbers or dates
        return infer_type(name, values, as_labels)[0]


def _with_blanks(column: str, names: list[str], codes: np.ndarray) -> Slicing:
    names = names + [NO_SEGMENT] * (NO_SEGMENT not in names)
    codes = np.where(codes < 0, names.index(NO_SEGMENT), codes)
    filled = np.bincount(codes, minlength=len(names)) > 0
    kept = tuple(name for name, has_rows in zip(names, filled, strict=True) if has_rows)
    return Slicing(column, kept, (filled.cumsum() - 1)[codes])


def _periods(times: pd.Series) -> tuple[list[str], np.ndarray]:
    """Slices by the shortest calendar period that gives at most `MAX_PERIODS` of them."""
    for period in PERIODS:
        codes, distinct = pd.factorize(times.dt.to_period(period), sort=True)
        if len(distinct) <= MAX_PERIODS and (period != "h" or times.dt.hour.any()):
            return [str(value) for value in distinct], codes
    return _ranges(times.dt.year.to_numpy(float, na_value=np.nan))


def _ranges(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A slice for each of a few numbers; else quintiles or deciles, which include their lower edge."""
    blank = np.isnan(values)
    present = np.sort(values[~blank])
    distinct = np.unique(present)
    if len(distinct) <= MAX_NUMBERS:
        return [_written(value) for value in distinct], np.where(blank, -1, np.searchsorted(distinct, values))
    bins = 10 if len(present) >= MIN_ROWS_FOR_DECILES else 5
    edges = present[np.arange(1, bins) * len(present) // bins]
    # A value that fills a bin, as zero often does, gets one to itself.
    ends = np.searchsorted(present, edges, "right")
    fills = (ends - np.searchsorted(present, edges) >= len(present) / bins) & (ends < len(present))
    edges = np.union1d(edges, present[ends[fills]])
    edges = _rounded(edges[edges > present[0]], present)
    shown = [_written(edge) for edge in edges]
    names = [f"< {shown[0]}", *(f"[{low}, {high})" for low, high in pairwise(shown)), f">= {shown[-1]}"]
    return names, np.where(blank, -1, np.searchsorted(edges, values, "right"))


def _rounded(edges: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The edges, with as few digits as move under 1% of the rows across one."""
    for digits in range(2, 15):
        short = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        moved = np.abs(np.searchsorted(present, short) - np.searchsorted(present, edges)).max()
        if moved < 0.01 * len(present) and (np.diff(short) > 0).all():
            return short
    return edges


def _written(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")
