"""The forecast as a task kind. What needs pandas is imported on first use, since `show` asks for traits."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from basefit.config.schema import Config
from basefit.data.kind import TaskKind
from basefit.errors import BasefitError
from basefit.forecasting.result import FORECAST_SCORES, ForecastScores

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from basefit.data.column_type import ColumnType
    from basefit.data.period_totals import PeriodTotals
    from basefit.data.table import Table
    from basefit.forecasting.plan import ForecastPlan


class ForecastKind(TaskKind):
    """Later values of one series or many, from their past."""

    def metric_season(self, metric: str, parts: Mapping[str, object]) -> int | None:
        scores = parts.get(FORECAST_SCORES.name)
        return scores.season if metric == "mase" and isinstance(scores, ForecastScores) else None

    def head_label(self, config: Config, name: str) -> str:
        """A step goes by its distance from today."""
        return f"{config.target.horizon + int(name) - 1} ahead"

    def gap(self, config: Config) -> int:
        """Every train label must be known by the time that the first later forecast is made."""
        target = config.target
        return max(config.splitter.gap, target.horizon + target.steps + target.delay - 2)

    def check_config(self, config: Config) -> None:
        name, *others = config.target_columns
        if not config.dataset.time:
            raise BasefitError("target=forecast needs the column that holds the time. Set dataset.time.")
        if others:
            raise BasefitError(
                "target=forecast predicts one column. Stack several into one with dataset.melt."
            )
        if name in config.dataset.known_ahead:
            raise BasefitError(f"{name!r} is what is forecast, so it cannot be in dataset.known_ahead.")

    def check_timed_join(self, config: Config, name: str, added: Collection[str], times: np.ndarray) -> None:
        from basefit.forecasting.joins import check_known_ahead

        check_known_ahead(config, name, added, times)

    def target_totals(self, totals: PeriodTotals, values: pd.Series | None) -> pd.DataFrame:
        from basefit.forecasting.totals import totals_as_history

        return totals.table if values is None else totals_as_history(totals, values)

    def make_plan(
        self, table: Table, time_type: ColumnType, times: pd.Series, series: np.ndarray
    ) -> tuple[ForecastPlan, list[str]]:
        from basefit.forecasting.plan import make_plan

        return make_plan(table, time_type, times, series)

    def read_plan(self, stored: dict[str, Any]) -> ForecastPlan:
        from basefit.forecasting.plan import ForecastPlan

        return ForecastPlan.from_json(stored)


FORECAST = ForecastKind(
    "forecast",
    needs_history=True,
    needs_numbers=True,
    head_noun="step",
    dummy_noun="naive forecast",
    simple_references=("ets", "theta"),
    extra_metrics=("mase", "wape"),
    defining_keys=("target.horizon", "target.steps", "target.delay", "dataset.series", "dataset.time"),
)
KINDS = (FORECAST,)
