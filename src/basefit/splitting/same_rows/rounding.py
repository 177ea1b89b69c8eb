"""The digits that two files both keep of a column, where some rows of one were rounded."""

from dataclasses import dataclass

import numpy as np

from basefit.splitting.same_rows.cells import is_number

DECIMALS = np.arange(-6, 10)
SIGNIFICANT = np.arange(1, len(DECIMALS) + 1)
# Further digits differ between formats.
MAX_SIGNIFICANT = 6
MAX_VALUES = 20_000
STANDARD_ERRORS = 4.0
# By chance, a tenth of the values that end at one digit end a digit sooner. Rounding gives far more.
MIN_EXCESS = 0.3


@dataclass(frozen=True)
class Rounding:
    """The steps to which values are rounded. Each field may hold one number, or one for each column."""

    step: np.ndarray  # 0 where neither side was rounded
    significant: np.ndarray

    def applied(self, cells: np.ndarray) -> np.ndarray:
        scale = 1 / self.width(cells)
        return np.where(is_number(cells), np.rint(cells * scale) / scale, cells)

    def width(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(self.step, 10.0 ** (_magnitude(cells) - self.significant)))

    def in_steps(self, cells: np.ndarray) -> np.ndarray:
        """On a scale where rounding moves a value by at most a half."""
        relative = 10.0 ** (1 - self.significant)
        return np.asarray(np.arcsinh(cells * relative / self.step) / relative)


def digit_counts(cells: np.ndarray) -> np.ndarray:
    """How many values end at each decimal or sooner, and at each significant digit; and last, all."""
    values = cells[:: len(cells) // MAX_VALUES + 1]
    values = values[is_number(values) & (values != 0)]
    rounded = np.array([values.round(places) for places in DECIMALS])
    fits = np.isclose(rounded, values, rtol=1e-13, atol=0) | (rounded.astype(np.float32) == values)
    ends = fits.any(axis=0)
    places = DECIMALS[fits.argmax(axis=0)][ends]
    digits = places + _magnitude(values[ends])
    counts = [(places[:, None] <= DECIMALS).sum(axis=0), (digits[:, None] <= SIGNIFICANT).sum(axis=0)]
    return np.c_[counts, [len(values)] * 2]


def shared_rounding(first: np.ndarray, second: np.ndarray) -> Rounding:
    """The coarsest rounding that one side has clearly more of, from the `digit_counts` of both."""
    sizes = [np.maximum(side[..., -1:], 1) for side in (first, second)]
    excess, share = abs(first / sizes[0] - second / sizes[1]), (first + second) / sum(sizes)
    error = np.sqrt(share * (1 - share) * (1 / sizes[0] + 1 / sizes[1]))
    has_numbers = np.minimum(first, 1)[..., -1:] * second[..., -1:] > 0
    clear = (excess > STANDARD_ERRORS * error)[..., :-1] & (excess[..., :-1] > MIN_EXCESS * excess[..., 1:])
    clear &= has_numbers
    level = clear.argmax(axis=-1)
    explained = np.take_along_axis(excess[..., :-1] * clear, level[..., None], -1)[..., 0]
    # A format such as %.3g keeps significant digits, where most keep decimals.
    by_digits = explained[..., 1] > explained[..., 0]
    step = np.where(by_digits, 10.0 ** -(DECIMALS[-1] + MAX_SIGNIFICANT), 10.0 ** -DECIMALS[level[..., 0]])
    significant = np.where(
        by_digits, np.minimum(SIGNIFICANT[level[..., 1]], MAX_SIGNIFICANT), MAX_SIGNIFICANT
    )
    return Rounding(step * explained.any(axis=-1), significant)


def _magnitude(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(np.log10(np.maximum(abs(values), 1e-30))) + 1)
