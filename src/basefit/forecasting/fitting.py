"""How models are fitted to a forecast: on their series' scale, behind a guard, against a naive forecast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.data.task import Task
from basefit.errors import count
from basefit.forecasting.kind import FORECAST
from basefit.forecasting.models.classical import Classical
from basefit.forecasting.models.guard import fit_guarded
from basefit.forecasting.models.naive import NAIVE_NAMES, fit_naive
from basefit.forecasting.models.series_scale import fit_on_series_scale
from basefit.forecasting.origins import origins_of
from basefit.forecasting.plan import FALLBACK
from basefit.models.fitted import Fact, Facts, Fitted
from basefit.models.fitting import Fitting
from basefit.models.request import Fit, FitRequest
from basefit.models.statistic import TargetStatistic

# The facts whose distinct values are stored in `model_details`.
LISTED_FACTS = ("naive", "anchor", "series_scale")


class ForecastFitting(Fitting):
    """The fitting of `target=forecast`."""

    kind = FORECAST.name
    methods = ("ets", "theta")

    def fit_dummy(self, outcome: Outcome, train: Samples, statistic: TargetStatistic) -> Fitted:
        return fit_naive(train, statistic)

    def naive_predictions(self, rows: Samples) -> dict[str, np.ndarray]:
        assert rows.naive is not None
        return dict(zip(NAIVE_NAMES, rows.naive.T, strict=True))

    def fit_method(self, request: FitRequest) -> Fitted:
        return Classical(str(request.spec.method))

    def misplaced_method(self, spec: Model) -> str:
        return (
            f"The model {spec.name} forecasts a series from its own past. "
            "Add target=forecast and dataset.time, or choose another model."
        )

    def fit_member(self, request: FitRequest, fit: Fit) -> Fitted:
        return fit_guarded(request, fit)

    def fit_estimator(self, request: FitRequest, fit: Fit, given: pd.DataFrame) -> Fitted:
        return fit_on_series_scale(request, fit, given)

    def selectable(self, request: FitRequest) -> list[str]:
        """The target's own past is no column of the user's, and always stays."""
        return [name for name in request.train.X if not name.startswith(f"{request.outcome.column}[")]

    def needs_train_rows(self, train: Samples) -> bool:
        """The guard has a forecast for a step with no rows."""
        return not origins_of(train).history.scaled

    def learns_from_earlier_folds(self, task: Task) -> bool:
        """That spares an inner fit of every step."""
        return origins_of(task.heads[0].samples).history.scaled

    def val_facts(self, members: Sequence[Fitted], val: Samples) -> list[Fact]:
        fell_back = np.any([member.falls_back(val) for member in members], axis=0)
        return [("fallen_back", origins_of(val).series[fell_back])]

    def details(self, facts: Facts) -> dict[str, Any]:
        return {name: sorted(set(facts[name])) for name in LISTED_FACTS if name in facts}

    def notes(self, facts: Facts) -> list[str]:
        notes = []
        if "anchor" in facts:
            anchors = " or the ".join(sorted(set(facts["anchor"])))
            notes.append(f"The model predicts the change from the {anchors}.")
        if len(series := np.concatenate([[], *facts.get("fallen_back", ())])):
            notes.append(
                f"{count(len(series), 'val forecast')} of {len(np.unique(series)):,} series had too little "
                f"to go on, and fell back to {FALLBACK}."
            )
        if "drift" in facts:
            notes.append(
                "Where a step of a fold had too few train rows, it carried on each series' mean trend."
            )
        return notes


FITTINGS = (ForecastFitting(),)
