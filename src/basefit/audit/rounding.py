"""The same numbers, as two files keep them to different numbers of digits."""

from collections.abc import Callable

import numpy as np

VALUES_SAMPLED, MOST_DIGITS, TIE = 2000, 15, 1e-6
Rounding = Callable[[np.ndarray, np.ndarray], np.ndarray]


def shared_places(old: np.ndarray, new: np.ndarray) -> np.ndarray | None:
    """The decimals that both sides keep, for each value of one and then the other. None if they agree."""
    kept = [_digits(side) for side in (old, new)]
    if kept[0] == kept[1]:
        return None
    decimals, significant = np.min(kept, axis=0)
    places = np.clip(significant - _magnitude(np.r_[old, new]), 0, decimals)
    return places if max(kept)[0] else None


def _digits(values: np.ndarray) -> tuple[int, int]:
    """The most decimals that a value has, and the most significant digits."""
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values := values[:: max(1, len(values) // VALUES_SAMPLED)]):
        return 0, MOST_DIGITS
    fits = [values.round(n).astype(np.float32) == values.astype(np.float32) for n in range(MOST_DIGITS)]
    decimals = np.argmax([*fits, np.ones(len(values), bool)], axis=0)
    return int(decimals.max()), int((decimals + _magnitude(values)).max())


def _magnitude(values: np.ndarray) -> np.ndarray:
    sizes = np.where(np.isfinite(values) & (values != 0), abs(values), 1)
    return np.asarray(np.floor(np.log10(sizes)) + 1, int)


def _to_even(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(values * 10.0**places) / 10.0**places)


def _away_from_zero(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.asarray(np.trunc(values * 10.0**places + np.copysign(0.5 + TIE, values)) / 10.0**places)


def _as_printed(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    rounded, ties = _to_even(values, places), abs(values * 10.0**places % 1 - 0.5) < TIE
    rounded[ties] = list(map(round, values[ties].tolist(), places[ties].tolist()))
    return rounded


# Programs differ on a final 5: pandas, then spreadsheets and databases, then a format such as %.3f.
ROUNDINGS: tuple[Rounding, ...] = (_to_even, _away_from_zero, _as_printed)
