"""Numbers: left raw for trees, else filled and scaled."""

import numpy as np

# Trees work in 32 bits. A value that they cannot hold is missing for every model alike.
LARGEST = float(np.finfo(np.float32).max)
# A column whose range is below this share of its size would lose its digits in 32 bits.
NARROW = 1e-4


def _usable(values: np.ndarray) -> np.ndarray:
    too_large = (values > LARGEST) | (values < -LARGEST)
    return np.where(too_large, np.nan, values) if too_large.any() else values


class RawNumbers:
    """Keeps values and blanks as they are, but stretches a column too narrow for 32 bits."""

    def __init__(self, values: np.ndarray) -> None:
        values = _usable(values)
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        span = high - low
        self.narrow = np.flatnonzero((span > 0) & (span < NARROW * np.maximum(np.abs(high), 1)))
        self.low, self.span = low[self.narrow], span[self.narrow]
        self.flagged = np.zeros(0, int)

    def transform(self, values: np.ndarray) -> np.ndarray:
        if len(self.narrow):
            values = values.copy()
            values[:, self.narrow] = (values[:, self.narrow] - self.low) / self.span
        return _usable(values)


class FilledNumbers:
    """Blanks become the median; with `flags`, columns that had blanks in train gain an indicator."""

    def __init__(self, values: np.ndarray, flags: bool = False) -> None:
        values = _usable(values)
        blank = np.isnan(values)
        self.empty = blank.all(axis=0)
        self.flagged = np.flatnonzero(blank.any(axis=0) & ~self.empty & flags)
        self.median = np.median(values, axis=0)
        for column in np.flatnonzero(np.isnan(self.median)):
            known = values[~blank[:, column], column]
            self.median[column] = np.median(known) if len(known) else 0

    def transform(self, values: np.ndarray) -> np.ndarray:
        # Nothing was learned about a column that was empty, so its later values count for nothing.
        blank = np.isnan(_usable(values)) | self.empty
        filled = np.where(blank, self.median, values)
        return np.hstack([filled, blank[:, self.flagged]]) if len(self.flagged) else filled


class ScaledNumbers:
    """As scikit-learn's median imputer with indicators, then its standard scaler."""

    def __init__(self, values: np.ndarray) -> None:
        self.filler = FilledNumbers(values, flags=True)
        self.flagged = self.filler.flagged
        filled = self.filler.transform(values)
        self.mean = filled.mean(axis=0)
        self.scale = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return (self.filler.transform(values) - self.mean) / self.scale


class RobustNumbers(ScaledNumbers):
    """Scaled, held to the train range, and with long tails drawn in."""

    SOFT_LIMIT = 3.0

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values)
        filled = self.filler.transform(values)
        self.low, self.high = filled.min(axis=0), filled.max(axis=0)
        inner = np.clip(filled, *np.quantile(filled, [0.02, 0.98], axis=0))
        varies = np.ptp(inner, axis=0) > 0
        self.mean, self.scale = inner.mean(axis=0), np.where(varies, inner.std(axis=0), self.scale)

    def transform(self, values: np.ndarray) -> np.ndarray:
        held = np.clip(self.filler.transform(values), self.low, self.high)
        scaled = (held - self.mean) / self.scale
        return scaled / np.sqrt(1 + (scaled / self.SOFT_LIMIT) ** 2)
