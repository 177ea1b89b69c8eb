"""The rows that a model sees, and what it is asked to predict."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Protocol, Self

import numpy as np
import pandas as pd

from basefit.data.outcome import Outcome

FeatureKind = Literal["numeric", "categorical", "datetime", "text"]


def kind_of(column: pd.Series) -> FeatureKind:
    """A typed column's kind, which its dtype carries."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical"
    return {"f": "numeric", "M": "datetime"}.get(column.dtype.kind, "text")  # type: ignore[return-value]


class RowHistory(Protocol):
    """What each row's series had shown when the row was predicted, in a task that `needs_history`."""

    @property
    def series(self) -> np.ndarray:
        """The series of each row, as integer codes."""

    @property
    def naive_error(self) -> np.ndarray:
        """The mean error of the naive forecast so far; NaN where the series has not changed yet."""

    @property
    def error_unit(self) -> np.ndarray:
        """A positive size for each row, which makes the errors of different series comparable."""

    @property
    def interval_floor(self) -> np.ndarray | None:
        """The lowest value that each row's prediction interval may reach, if series have one."""

    @property
    def lowest_value(self) -> float:
        """The lowest value of any series."""

    def take(self, rows: np.ndarray, axis: int = 0) -> "RowHistory": ...

    def mapped(self, name: Hashable, on_scale: Callable[[np.ndarray], np.ndarray]) -> "RowHistory":
        """The same history on another scale, which is worked out once for each `name`."""


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """All that is known of some rows at prediction time."""

    X: pd.DataFrame  # float64, category (of text), datetime64 or str columns; the index means nothing
    segment: np.ndarray | None = None  # each row's segment, as text
    naive: np.ndarray | None = None  # forecasts: the last known value, then the seasonal one; no NaN
    origins: RowHistory | None = None  # forecasts

    def __len__(self) -> int:
        return len(self.X)

    @property
    def scale(self) -> np.ndarray | None:
        """Forecasts: what MASE divides each row's error by."""
        return None if self.origins is None else self.origins.naive_error

    @property
    def has_past(self) -> bool:
        """Whether each row comes with the earlier values of its series."""
        return self.origins is not None

    def past_on_scale(
        self, name: str, forward: Callable[[np.ndarray], np.ndarray], undefined_to: float, stand_in: float
    ) -> Self:
        """With the target's earlier values under the transform `name`, where the rows have any.

        `stand_in` replaces those at or below `undefined_to`, which `forward` cannot take.
        """
        if self.origins is None or self.naive is None:
            return self

        def transformed(values: np.ndarray) -> np.ndarray:
            return np.asarray(forward(np.where(values <= undefined_to, stand_in, values)))

        key = (name, stand_in if self.origins.lowest_value <= undefined_to else None)
        return replace(self, naive=transformed(self.naive), origins=self.origins.mapped(key, transformed))

    def take(self, positions: np.ndarray) -> Self:
        def picked(values: Any) -> Any:
            return None if values is None else values.take(positions, axis=0)

        return replace(self, **{entry.name: picked(getattr(self, entry.name)) for entry in fields(self)})


@dataclass(frozen=True, kw_only=True)
class Samples(Inputs):
    """Labelled rows, with the roles that every split of them must respect."""

    row: np.ndarray  # positions in the table
    y: np.ndarray  # a number in its own units, or an index into `Outcome.classes`
    weight: np.ndarray | None = None
    group: np.ndarray | None = None  # integer codes
    time: np.ndarray | None = None  # integer steps: the calendar's in a forecast, else dense ranks
    copy: np.ndarray | None = None  # integer codes, equal among copies that stay together

    @property
    def inputs(self) -> Inputs:
        return Inputs(X=self.X, segment=self.segment, naive=self.naive, origins=self.origins)

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """Where these table rows stand here. A row with no label for this head is passed over."""
        return np.flatnonzero(np.isin(self.row, rows))

    def at(self, rows: np.ndarray) -> Self:
        return self.take(self.positions(rows))


@dataclass(frozen=True)
class Head:
    """One thing to predict: the target, one of several outputs, or one step of a forecast."""

    name: str  # the column, or the step from "1"
    outcome: Outcome
    samples: Samples
