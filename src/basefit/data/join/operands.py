"""A column of the other table as the numbers that a function works on, and its results in the plain form."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.aggregate import OF_NUMBERS
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type
from basefit.data.missing_codes import type_for_summing
from basefit.data.reading.plain import from_typed
from basefit.data.values.labels import as_text, spelled_as
from basefit.errors import BasefitError, count, listing

EXACT_IN_A_FLOAT = 2**53
Summarise = Callable[[np.ndarray, Sequence[str]], dict[str, np.ndarray]]


def picked(values: pd.Series, rows: np.ndarray) -> pd.Series:
    """The values in these rows, and a blank for -1."""
    if _are_long(values):
        return as_text(values.iloc[rows].reset_index(drop=True)).where(rows >= 0)
    return pd.Series(values.array.take(rows, allow_fill=True))


def summed_up(
    values: pd.Series,
    functions: Sequence[str],
    summarise: Summarise,
    options: Dataset,
    types: dict[str, ColumnType],
    is_training: bool,
) -> tuple[dict[str, pd.Series], list[str]]:
    """Each function's results, with notes. Text is read by its entry in `types`, which is made if need be."""
    name, computed = str(values.name), [function for function in functions if function in OF_NUMBERS]
    column, notes = ColumnType("numeric", missing=options.na_values), list[str]()
    if values.dtype == "str":
        column, notes = (types[name], []) if name in types else _type_of(values, bool(computed), options)
        types[name] = column
    elif computed and (is_training or name in types):
        if is_training:
            types[name], notes = type_for_summing(name, values, replace(options, date_format=None))
        column = replace(column, missing=types[name].missing)
    typed, _, infinite = apply_type(column, values)
    if infinite and values.dtype != "str" and not notes:
        notes.append(f"{name!r} has {count(infinite, 'infinite value')}, treated as missing.")
    if column.boolean and column.kind == "categorical" and computed:
        typed = (typed == "true").astype(float).where(typed.notna())
    if "sum" in functions and (blank := int(typed.isna().sum())):
        notes.append(
            f"The sums of {name!r} pass over {count(blank, 'missing value')}, and so may be too low."
        )
    if typed.dtype.kind == "f" and not _are_long(values):
        return {f: pd.Series(found) for f, found in summarise(typed.to_numpy(), functions).items()}, notes
    results = {}
    if typed.dtype.kind == "f":
        results = {f: pd.Series(found) for f, found in summarise(typed.to_numpy(), computed).items()}
        functions, typed = [f for f in functions if f not in computed], values
    elif wrong := [f for f in computed if column.kind != "datetime" or f not in ("min", "max")]:
        raise BasefitError(
            f"The {wrong[0]} of {name!r} needs numbers, and it holds {listing(values.dropna().unique(), 3)}. "
            "Use first, last, count or nunique, or name its spellings of missing in dataset.na_values."
        )
    # Labels, dates and long ids are worked on by their ranks.
    ranks, distinct = typed.factorize(sort=column.kind == "datetime")
    present = np.flatnonzero(ranks >= 0)
    shown = np.empty(len(distinct), np.int64)
    shown[ranks[present[::-1]]] = present[::-1]  # a label is shown as it is first written
    for function, found in summarise(np.where(ranks < 0, np.nan, ranks), functions).items():
        if function in ("count", "nunique"):
            results[function] = pd.Series(found)
            continue
        rows = np.append(shown, -1)[np.nan_to_num(found, nan=-1).astype(np.int64)]
        results[function] = (
            from_typed(picked(typed, rows)) if column.kind == "datetime" else picked(values, rows)
        )
    return results, notes


def _type_of(texts: pd.Series, must_compute: bool, options: Dataset) -> tuple[ColumnType, list[str]]:
    column, notes = (type_for_summing if must_compute else infer_type)(str(texts.name), texts, options)
    if must_compute and column.kind == "categorical" and not column.boolean:
        # Whole amounts with leading zeros, such as 0150, pass for codes.
        present = texts[~spelled_as(texts, column.missing)].dropna()
        if present.str.isdigit().all():
            return infer_type(str(texts.name), texts, options, role="number")
    if not must_compute and column.kind == "numeric" and apply_type(column, texts)[1]:
        # Invoice C536379 among 536365 and the like is no misprint, and counts.
        return ColumnType("categorical", missing=column.missing), []
    return column, notes


def _are_long(values: pd.Series) -> bool:
    return values.dtype == np.int64 and bool(max(values.max(), -values.min()) > EXACT_IN_A_FLOAT)
