"""New rows that hold a column on another scale, such as 0.35 for 35%, or grams for kilograms."""

import numpy as np
import pandas as pd

from basefit.data.values.labels import as_text
from basefit.errors import BasefitError

# A size is the absolute value of a number that is not 0.
Sizes = dict[str, tuple[float, float, float]]
Extremes = dict[str, tuple[float, float]]
FACTOR = 30  # by which a column's median size must be off, to be on another scale
# Chance alone makes a value or two very small or very large.
MIN_VALUES = 4
MAX_ROWS = 5_000


def usual_sizes(typed: pd.DataFrame) -> Sizes:
    """The 5th, 50th and 95th percentile of each numeric column's sizes."""
    sample = typed.iloc[:: max(1, len(typed) // MAX_ROWS)]
    found = {name: np.sort(_sizes(values)) for name, values in sample.items() if values.dtype.kind == "f"}
    return {
        name: (
            float(sizes[len(sizes) // 20]),
            float(sizes[len(sizes) // 2]),
            float(sizes[-1 - len(sizes) // 20]),
        )
        for name, sizes in found.items()
        if len(sizes)
    }


def extreme_sizes(typed: pd.DataFrame) -> Extremes:
    """The smallest and the largest size of each numeric column."""
    found = ((name, _sizes(values)) for name, values in typed.items() if values.dtype.kind == "f")
    return {name: (float(sizes.min()), float(sizes.max())) for name, sizes in found if len(sizes)}


def rescaled(usual: Sizes, typed: pd.DataFrame, percents: set[str]) -> dict[str, int]:
    """The columns whose values are mostly far larger or smaller than usual, with their number of values.

    `percents` had a percent sign in training, and have none now.
    """
    found = {}
    for name, (small, middle, large) in usual.items():
        if name in typed and len(sizes := _sizes(typed[name])):
            median = np.median(sizes)
            # Where usual values keep well away from 0, even one that small is no chance.
            proven = len(sizes) >= MIN_VALUES or small > middle / 4 or (name in percents and median <= 1)
            if median > FACTOR * large or (proven and median < min(small, middle / FACTOR)):
                found[name] = len(sizes)
    return found


def refuse_other_units(usual: Sizes, extremes: Extremes, typed: pd.DataFrame) -> None:
    """Refuses a column in which most of several values are `rescaled`, and past all that training saw."""
    for name, values in rescaled(usual, typed, set()).items():
        if values < MIN_VALUES or name not in extremes:
            continue
        (smallest, largest), sizes = extremes[name], _sizes(typed[name])
        if ((sizes < smallest) | (sizes > largest)).mean() > 0.5:
            raise BasefitError(
                f"{name!r} is on another scale than in training: typically {np.median(sizes):.4g}, where it "
                f"was {usual[name][1]:.4g}. Check its unit and decimal mark, and write it as the training "
                "table does. If these values are right, run again on a table that has such rows."
            )


def as_percentages(raw: pd.Series, typed: pd.Series, usual: Sizes, extremes: Extremes) -> pd.Series:
    """The values of a column that had percentages in training, with a spreadsheet's 0.35 as 35."""
    name = str(raw.name)
    (smallest, largest), bare = extremes[name], typed.notna() & ~as_text(raw).str.contains("%")
    if bare.sum() <= typed.count() / 2:  # a few among percentages are judged one by one
        bare &= (typed.abs() < smallest / 2) & (100 * typed.abs() <= 1.5 * largest)
    elif not _are_fractions(name, typed[bare], usual[name], largest):
        return typed
    return typed.mask(bare, (100 * typed).round(10))


def _are_fractions(name: str, bare: pd.Series, usual: tuple[float, float, float], largest: float) -> bool:
    """Whether numbers without a sign, in a column of percentages, are 0.35 for 35% as in a spreadsheet."""
    sizes, (small, middle, _) = _sizes(bare), usual
    if not len(sizes) or 100 * np.median(sizes) > 1.5 * largest or 100 * sizes.max() > 10 * largest:
        return False
    median = np.median(sizes)
    if len(sizes) >= 2 * MIN_VALUES and not middle / FACTOR < median < middle / 3:
        return bool(median <= middle / FACTOR)
    if median < small / 2 and (sizes % 1).any():
        return True
    raise BasefitError(
        f"{name!r} had percentages in training, and {median:.4g} could mean {median:.4g}% or "
        f"{100 * median:.4g}%. Write its values with the % sign."
    )


def _sizes(values: pd.Series) -> np.ndarray:
    sizes = np.abs(values.to_numpy())
    return np.asarray(sizes[sizes > 0])
