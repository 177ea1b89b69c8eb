"""A forecast's mase and wape by step and by series, beside those of the naive forecasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from basefit.data.roles import series_codes
from basefit.data.table import Table
from basefit.data.writing import write_table
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.forecasting.by_series import largest_and_worst, series_errors
from basefit.forecasting.kind import FORECAST
from basefit.forecasting.models.naive import NAIVE_NAMES
from basefit.forecasting.plan import forecast_plan
from basefit.forecasting.result import SERIES_FILE, ForecastScores, ScaledErrors, SeriesScores, StepScores
from basefit.forecasting.traces import series_labels
from basefit.runs.folder import RunFolder

MAX_SERIES = 10  # of the largest and of the worst in result.json; the file has all
MODEL, METRICS = "prediction", FORECAST.extra_metrics
# The val predictions of the model and of each naive forecast, by fold and then by step.
Forecasts = dict[str, list[list[Predictions]]]


def forecast_scores(table: Table, setup: Setup, cv: CrossValidation, folder: RunFolder) -> ForecastScores:
    """The scores for `result.json`. Those of every series are written to a file of the folder."""
    plan = forecast_plan(setup.task.schema)
    val, by_name = _beside_naive(setup, cv)
    codes, first = np.unique(
        series := series_codes(table.frame, plan.series)[val["row"].to_numpy()], return_index=True
    )
    labels = series_labels(table.frame.iloc[val["row"].iloc[first]], plan.series).set_axis(codes)
    errors = {name: series_errors(val, series, name) for name in by_name}
    counts = val[["forecasts", "without_scale", "fallen_back"]].groupby(series).sum(min_count=1)
    _save(labels, counts, errors, folder)

    def of_series(code: int) -> SeriesScores:
        model, *naive = (ScaledErrors(*found.loc[code, list(METRICS)].tolist()) for found in errors.values())
        return SeriesScores(
            **_side_by_side(model, naive),
            series=tuple(labels.loc[code]),
            size=errors[MODEL]["size"][code].item(),
            **_whole_numbers(counts.loc[code]),
        )

    def of_steps(steps: slice) -> dict[str, Any]:
        model, *naive = (_over_folds([fold[steps] for fold in folds]) for folds in by_name.values())
        return _side_by_side(model, naive)

    largest, worst = largest_and_worst(errors[MODEL], MAX_SERIES)
    best_naive = np.minimum(*(errors[name]["mae"] for name in NAIVE_NAMES))
    return ForecastScores(
        **of_steps(slice(None)),
        season=plan.season,
        **_whole_numbers(counts.sum(min_count=1)),
        series=len(codes),
        beats_naive=int((errors[MODEL]["mae"] < best_naive).sum()),
        steps=tuple(StepScores(**of_steps(slice(i, i + 1)), step=i + 1) for i in range(len(plan.distances))),
        largest=tuple(map(of_series, largest)),
        worst=tuple(map(of_series, worst)),
    )


def _beside_naive(setup: Setup, cv: CrossValidation) -> tuple[pd.DataFrame, Forecasts]:
    """Every val forecast as a row of one table, and the same as predictions."""
    by_name: Forecasts = {name: [[] for _ in cv.folds] for name in (MODEL, *NAIVE_NAMES)}
    parts = []
    for number, fold in enumerate(cv.folds):
        for index, (head, p) in enumerate(zip(setup.task.heads, fold.val, strict=True)):
            rows = head.samples.at(p.row)
            assert rows.naive is not None and rows.scale is not None
            values = dict(zip(by_name, (p.values, *rows.naive.T), strict=True))
            for name, forecasts in values.items():
                by_name[name][number].append(replace(p, values=forecasts, scale=rows.scale))
            facts = {
                "weight": 1.0 if p.weight is None else p.weight,
                "forecasts": 1,
                "without_scale": ~(rows.scale > 0),
                "fallen_back": fold.models[index].falls_back(rows) if fold.models else np.nan,
            }
            parts.append(pd.DataFrame({"row": p.row, "y": p.y, "scale": rows.scale, **values, **facts}))
    return pd.concat(parts, ignore_index=True), by_name


def _over_folds(folds: Sequence[Sequence[Predictions]]) -> ScaledErrors:
    """As every val score is taken: the mean over folds of the mean over steps."""
    metrics = (find_metric(name, folds[0][0].outcome) for name in METRICS)
    return ScaledErrors(*(mean_defined([metric.over(steps) for steps in folds]) for metric in metrics))


def _side_by_side(model: ScaledErrors, naive: Sequence[ScaledErrors]) -> dict[str, Any]:
    return {"mase": model.mase, "wape": model.wape, "naive": dict(zip(NAIVE_NAMES, naive, strict=True))}


def _whole_numbers(counts: pd.Series) -> dict[str, Any]:
    return {name: None if np.isnan(number) else int(number) for name, number in counts.items()}


def _save(
    labels: pd.DataFrame, counts: pd.DataFrame, errors: dict[str, pd.DataFrame], folder: RunFolder
) -> None:
    def scores() -> Iterator[pd.Series]:
        for metric in METRICS:
            for name, found in errors.items():
                yield found[metric].rename(metric if name == MODEL else "_".join([metric, *name.split()]))

    numbers = pd.concat([errors[MODEL]["size"], *scores(), counts.astype("Int64")], axis=1)
    if labels.columns.isin(numbers.columns).any():
        labels = labels.add_prefix("series_")
    whole = pd.concat([labels, numbers], axis=1).sort_values("size", ascending=False, kind="stable")
    write_table([whole], folder.file(SERIES_FILE))
