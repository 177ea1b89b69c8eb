"""The plan of a forecast: its calendar, its season, and how far ahead each head looks."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.column_type import ColumnType, read_times
from basefit.data.outcome import Outcome
from basefit.data.plan import AppendedRows, HistoryPlan, NextRows
from basefit.data.roles import series_codes
from basefit.data.samples import Head, Inputs
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.errors import BasefitError, count, listing
from basefit.forecasting.calendar import Calendar, find_calendar, follows_other_clocks, refuse_unnamed_part
from basefit.forecasting.lags import affordable_growth, feature_sources, inputs_by_step
from basefit.forecasting.later_rows import append_rows
from basefit.forecasting.next_steps import next_rows, outlier_notes
from basefit.forecasting.past import keys_of

FALLBACK = "the seasonal value or the last known one"
# With fewer series, a loop over time in numpy is slower than statsmodels, and a run is quick anyway.
MANY_SERIES = 20


@dataclass(frozen=True)
class ForecastPlan(HistoryPlan):
    """Direct forecasting: each step ahead is a head, with its own model and lags of its own distance."""

    kind = "forecast"

    known_ahead: tuple[str, ...]  # with the time and the series
    calendar: Calendar
    season: int
    distances: tuple[int, ...]  # for each head, the steps from the newest known value to the one predicted
    scaled: bool  # whether models see each series on a scale of its own
    floor: float | Literal["auto"] | None
    assumes_usual: bool  # whether a column that is known ahead, but not given, gets its usual value
    many_series: bool  # whether they are fitted in the ways that save time on many

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def frozen(fields: dict[str, Any]) -> dict[str, Any]:
            return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}

        return cls(**frozen(stored | {"calendar": Calendar(**frozen(stored["calendar"]))}))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def windows(self) -> tuple[int, ...]:
        """The lengths of the rolling means, in steps."""
        return tuple(sorted({3, *((self.season, 4 * self.season) if self.season > 1 else (7, 28))}))

    @property
    def lookback(self) -> int:
        return self.windows[-1]

    @property
    def reads_whole_history(self) -> bool:
        return self.scaled

    def timeline(self, schema: Schema, frame: pd.DataFrame) -> tuple[pd.Series, np.ndarray, np.ndarray]:
        """Each row's time, its value of the target, and its key of series and step."""
        assert schema.time_type
        series = series_codes(frame, self.series)
        times = read_times(schema.time_type, frame[self.time], series)
        y = schema.targets[0].numbers(frame[self.target])
        return times, y, keys_of(series, self.calendar.steps(times))

    def time_steps(self, times: pd.Series) -> np.ndarray:
        return self.calendar.steps(times)

    def heads(self, outcomes: list[Outcome]) -> dict[str, Outcome]:
        return {str(step): outcomes[0] for step in range(1, len(self.distances) + 1)}

    def sources(self, features: list[str]) -> dict[str, str]:
        return feature_sources(self, features)

    def inputs(
        self, schema: Schema, frame: pd.DataFrame, typed: pd.DataFrame, wanted: np.ndarray
    ) -> list[Inputs]:
        _, y, key = self.timeline(schema, frame)
        inputs = inputs_by_step(self, typed, y, key, affordable_growth(key, wanted))
        return [inputs(wanted, distance) for distance in self.distances]

    def check_heads(self, heads: tuple[Head, ...], rows: int) -> list[str]:
        if not len(heads[-1].samples):
            raise BasefitError(
                f"No row has a value of {self.target!r} from {count(self.distances[-1], 'step')} before it. "
                "Lower target.horizon or target.steps."
            )
        season = f", a season is {self.season}" if self.season > 1 else ""
        return [
            f"A step is {self.calendar}{season}; "
            f"the newest {self.target!r} used is {count(self.distances[0], 'step')} old. "
            f"{count(rows - len(heads[0].samples), 'row')} with no past serve as history only.",
            *outlier_notes(heads[0].samples),
        ]

    def can_learn_from(self, frame: pd.DataFrame, time: np.ndarray) -> bool:
        times = pd.Series(time).groupby(series_codes(frame, self.series))
        return bool((times.max() - times.min()).max() >= self.distances[-1])

    def val_starts(self, last_head: Head, folds: int, gap: int) -> np.ndarray:
        """As many as there are times for. If it can be, the first fold has something to learn from."""
        time = last_head.samples.time
        assert time is not None
        later = time[time > time.min() + gap]
        if not len(later):
            later = time[time == time.max()]
        return np.unique(np.quantile(later, np.arange(1, folds + 1) / (folds + 1), method="lower"))

    def next_rows(
        self,
        schema: Schema,
        rows: pd.DataFrame,
        table: Callable[[], Table] | None,
        config: Config | None = None,
        joined: Mapping[str, pd.DataFrame] | None = None,
    ) -> NextRows:
        return next_rows(self, schema, rows, table, config, joined or {})

    def fallback_note(self, keys: pd.DataFrame) -> str:
        named = listing((" ".join(map(str, series)) for series in keys[list(self.series)].to_numpy()), 4)
        ending = f": {named}." if self.series else "."
        return f"{len(keys):,} series had too little to go on, and fell back to {FALLBACK}{ending}"

    def append_rows(self, schema: Schema, table: Table, rows: pd.DataFrame) -> AppendedRows:
        return append_rows(self, schema, table, rows)


def forecast_plan(schema: Schema) -> ForecastPlan:
    """The plan of a schema that is known to be a forecast's."""
    assert isinstance(schema.plan, ForecastPlan)
    return schema.plan


def make_plan(
    table: Table, time_type: ColumnType, times: pd.Series, series: np.ndarray
) -> tuple[ForecastPlan, list[str]]:
    """The plan for rows at these times, with notes. A stored run keeps the plan that it has."""
    plan = forecast_plan(table.stored) if table.stored else _new_plan(table.config, time_type, times, series)
    if not follows_other_clocks(times, series):
        return plan, []
    return plan, [
        f"The time of day of {plan.time!r} moves by an hour with the seasons, so it seems to be kept in "
        "another zone. Name that zone in dataset.timezone, or forecasts may be stamped an hour off."
    ]


def _new_plan(config: Config, time_type: ColumnType, times: pd.Series, series: np.ndarray) -> ForecastPlan:
    dataset, target = config.dataset, config.target
    time, first = str(dataset.time), target.horizon + target.delay
    refuse_unnamed_part(dataset, time_type, times)
    calendar = find_calendar(time, times, series)
    return ForecastPlan(
        target=config.target_columns[0],
        time=time,
        series=dataset.series,
        known_ahead=tuple(dict.fromkeys((time, *dataset.series, *dataset.known_ahead))),
        calendar=calendar,
        season=target.season or calendar.season,
        distances=tuple(range(first, first + target.steps)),
        scaled=True,
        floor=target.floor,
        assumes_usual=True,
        many_series=len(np.unique(series)) >= MANY_SERIES,
    )
