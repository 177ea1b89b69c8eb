"""Where in its series each row's forecast starts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from basefit.data.samples import Inputs
from basefit.forecasting.history import History
from basefit.forecasting.projections import projection_names, projections


@dataclass(frozen=True)
class Origins:
    """The forecast origin of each row, and what its series had shown by then."""

    history: History
    key: np.ndarray  # of the value that is forecast
    position: np.ndarray  # in the history, of the newest value that is known by then
    projections: np.ndarray
    lags: tuple[str, ...]  # the columns of X that are in the target's units
    covariates: bool  # whether X has more than the time, the series and the target's own past

    @classmethod
    def of(
        cls, history: History, key: np.ndarray, distance: int, lags: tuple[str, ...], covariates: bool
    ) -> "Origins":
        position = history.past.newest(key - distance)
        return cls(history, key, position, projections(history, key, position), lags, covariates)

    def take(self, rows: np.ndarray, axis: int = 0) -> "Origins":
        return replace(
            self, key=self.key[rows], position=self.position[rows], projections=self.projections[rows]
        )

    def mapped(self, name: Hashable, on_scale: Callable[[np.ndarray], np.ndarray]) -> "Origins":
        """In the same history on another scale, which is worked out once for each `name`."""
        return self.within(self.history.mapped(name, on_scale))

    @property
    def lowest_value(self) -> float:
        return float(np.fmin.reduce(self.history.past.values))

    def within(self, history: History) -> "Origins":
        """In the same history on another scale."""
        return replace(self, history=history, projections=projections(history, self.key, self.position))

    def clipped(self, values: np.ndarray) -> np.ndarray:
        """Columns of each row's earlier values, held to the range that models go by."""
        lowest, highest = (ends[self.position, None] for ends in self.history.clipped_range)
        return np.clip(values, lowest, highest)

    @property
    def built_names(self) -> tuple[str, ...]:
        """Of the features that a scaled model adds: the projections, and the series' size on its scale."""
        return *projection_names(self.history.target, self.history.season), f"{self.history.target}[size]"

    @property
    def series(self) -> np.ndarray:
        return self.history.past.series[self.position]

    @property
    def count(self) -> np.ndarray:
        return self.history.count[self.position]

    @property
    def unit(self) -> np.ndarray:
        """NaN where the series has not changed yet, like `naive_error`."""
        return self.history.unit[self.position]

    @property
    def size(self) -> np.ndarray:
        return self.history.size[self.position]

    @property
    def error_unit(self) -> np.ndarray:
        # A series that has not changed yet says no more of its errors than its size does.
        return np.where(self.unit > 0, self.unit, np.where(self.size > 0, self.size, 1))

    @property
    def interval_floor(self) -> np.ndarray | None:
        return self.floor if self.history.scaled else None

    @property
    def naive_error(self) -> np.ndarray:
        return self.history.naive_error[self.position]

    @property
    def floor(self) -> np.ndarray:
        """The lowest value to predict."""
        asked = self.history.floor
        if asked == "auto":
            return np.where(self.history.never_negative[self.position], 0.0, -np.inf)
        return np.full(len(self.key), -np.inf if asked is None else asked)


def origins_of(rows: Inputs) -> Origins:
    """The origins of rows that are known to be a forecast's."""
    assert isinstance(rows.origins, Origins)
    return rows.origins
