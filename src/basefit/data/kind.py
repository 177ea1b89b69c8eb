"""Task kinds: classes, numbers, several outputs, and any that a feature adds.

Code that must differ by kind asks for a trait, never for the name. This module imports no pandas, so that
a stored result can be asked for its kind at no cost.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from basefit.config.schema import Config
from basefit.errors import BasefitError
from basefit.extensions import ExtensionPoint

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from basefit.data.column_type import ColumnType
    from basefit.data.period_totals import PeriodTotals
    from basefit.data.plan import SamplePlan
    from basefit.data.table import Table


@dataclass(frozen=True)
class TaskKind:
    """What sort of prediction a run makes. As it stands, one in which each row is predicted from itself."""

    name: str  # as in `target.task`, and in a result's `task`
    # Features come from earlier rows of the same series, and the heads are successive steps of one target.
    needs_history: bool = False
    needs_numbers: bool = False  # the target is read as a number, however few values it has
    head_noun: str | None = None  # what one of its several heads is called; None if it always has one
    dummy_noun: str | None = None  # what its dummy is called, if that is more than a constant
    simple_references: tuple[str, ...] = ("linear",)  # the simple models that a run is measured against
    extra_metrics: tuple[str, ...] = ()  # reported beside those that its outcome always gets
    defining_keys: tuple[str, ...] = ()  # config keys in which runs must agree for their scores to compare

    def metric_season(self, metric: str, parts: Mapping[str, object]) -> int | None:
        """The season over which this metric took its scale in a result with these `parts`, if it has one."""
        return None

    def head_label(self, config: Config, name: str) -> str:
        """A head's name as the user sees it."""
        return name

    def gap(self, config: Config) -> int:
        """The time steps to leave out between train rows and any later part."""
        return config.splitter.gap

    def check_config(self, config: Config) -> None:
        """Refuses settings that do not suit the kind."""
        target = config.target
        if (target.horizon, target.steps, target.delay, target.floor) != (1, 1, 0, "auto"):
            raise BasefitError(
                "target.horizon, steps, delay and floor are for forecasts. Add target=forecast."
            )

    def check_timed_join(self, config: Config, name: str, added: Collection[str], times: np.ndarray) -> None:
        """Refuses a join that gives rows at these times the `added` columns sooner than they are known."""

    def target_totals(self, totals: PeriodTotals, values: pd.Series | None) -> pd.DataFrame:
        """The rows to keep where the target is a total of these `values`, which new rows may lack."""
        return totals.without(totals.partial_rows(totals.source_times))

    def make_plan(
        self, table: Table, time_type: ColumnType, times: pd.Series, series: np.ndarray
    ) -> tuple[SamplePlan | None, list[str]]:
        """The plan for a table with these times and series, and notes. None: each row is a sample."""
        return None, []

    def read_plan(self, stored: dict[str, Any]) -> SamplePlan | None:
        """A plan that `make_plan` made, from its JSON."""
        return None


TABLE_KINDS = (
    TaskKind("auto"),  # until the target has been read
    TaskKind("binary"),
    TaskKind("multiclass"),
    TaskKind("regression", needs_numbers=True),
    TaskKind("multioutput", head_noun="output"),
)
KINDS = ExtensionPoint[TaskKind]("kind", "KINDS")


def kind_named(name: str) -> TaskKind:
    kinds = {kind.name: kind for kind in (*TABLE_KINDS, *KINDS.entries)}
    if name not in kinds:
        raise BasefitError(
            f"target.task={name} is not part of this installation of basefit. "
            f"Choose from: {', '.join(kinds)}."
        )
    return kinds[name]


def declared_kind(config: Config) -> TaskKind:
    """The kind that `target.task` names. It is all that is known before the target has been read."""
    return kind_named(config.target.task)
