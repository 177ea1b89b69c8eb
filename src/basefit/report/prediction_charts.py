"""Charts of the val predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from basefit.errors import figure
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.views.chart import BLUE, GUIDE, INK, LINES, Chart, Style, chart

MAX_POINTS, MAX_CLASSES, MAX_ROWS = 400, 12, 20_000
Points = Sequence[np.ndarray]  # the x values, and then the y values
Curve = Callable[[np.ndarray, np.ndarray], Points]  # from whether each row is of a class, and its probability


class ConfusionTable(NamedTuple):
    """How many rows of each actual class got each predicted one."""

    names: list[str]
    counts: list[list[int]]  # by actual class, and then by predicted
    predictions: int  # more than the rows, where folds are repeated


def class_charts(val: Predictions, threshold: float | None) -> list[Chart]:
    """The ROC, precision-recall and calibration curves, and for a binary target the threshold's."""
    from sklearn.metrics import precision_recall_curve, roc_curve

    val, positive = _sampled(val, MAX_ROWS), val.outcome.positive
    weight = np.ones(len(val.y)) if val.weight is None else val.weight
    sizes = np.bincount(val.y, weight, len(val.outcome.classes))
    if np.count_nonzero(sizes) < 2:
        return []
    largest = [label for label in np.argsort(-sizes, kind="stable")[: len(LINES)] if sizes[label]]
    shown, left_out = largest if positive is None else [positive], len(sizes) - len(largest)
    caveat = f" The {len(shown)} largest of {len(sizes)} classes are drawn; {left_out} left out." * bool(
        left_out
    )

    def curves(axes: Axes, points: Curve, guide: Points | None = None, **style: Any) -> None:
        if guide:
            axes.plot(*guide, **GUIDE)
        for label, line in zip(shown, LINES, strict=False):
            name = val.outcome.names[label] if positive is None else None
            axes.plot(
                *map(_thinned, points(val.y == label, val.values[:, label])), label=name, **line, **style
            )
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def roc(truth: np.ndarray, probability: np.ndarray) -> Points:
        return roc_curve(truth, probability, sample_weight=weight)[:2]

    def precision_recall(truth: np.ndarray, probability: np.ndarray) -> Points:
        return precision_recall_curve(truth, probability, sample_weight=weight)[1::-1]

    def calibration(truth: np.ndarray, probability: np.ndarray) -> Points:
        bins = np.searchsorted(np.unique(np.quantile(probability, np.linspace(0.1, 0.9, 9))), probability)
        totals = np.bincount(bins, weight)
        return [
            np.bincount(bins, weight * values)[totals > 0] / totals[totals > 0]
            for values in (probability, truth)
        ]

    ends = np.array([0, 1])
    diagonal = (ends, ends)
    base_rate = None if positive is None else (ends, np.full(2, sizes[positive] / sizes.sum()))
    charts = [
        chart(
            "ROC",
            f"The further above the dotted line, the better the ranking.{caveat}",
            lambda axes: curves(axes, roc, diagonal),
            "false positive rate",
            "true positive rate",
        ),
        chart(
            "Precision–recall",
            f"How many of the rows called are right, as more of the class is found.{caveat}",
            lambda axes: curves(axes, precision_recall, base_rate, drawstyle="steps-post"),
            "recall",
            "precision",
        ),
        chart(
            "Calibration",
            f"On the dotted line, a probability means what it says.{caveat}",
            lambda axes: curves(axes, calibration, diagonal, marker="o"),
            "predicted probability",
            "share in the class",
        ),
    ]
    # An estimator that picks its own class has no one threshold to draw.
    if positive is None or val.decision is not None:
        return charts
    return [*charts, _threshold_chart(val, 0.5 if threshold is None else threshold)]


def _threshold_chart(val: Predictions, used: float) -> Chart:
    thresholds = np.linspace(0.01, 0.99, 34)

    def draw(axes: Axes) -> None:
        for name, line in zip(("precision", "recall", "f1"), LINES, strict=False):
            metric = find_metric(name, val.outcome)
            axes.plot(
                thresholds,
                [metric.score(replace(val, threshold=threshold)) for threshold in thresholds],
                label=name,
                **line,
            )
        axes.axvline(used, **GUIDE)

    return chart(
        "Threshold", f"The dotted line is the threshold in use, {figure(used)}.", draw, "threshold", "score"
    )


def confusion_table(folds: Sequence[Predictions]) -> ConfusionTable:
    """The confusion table of all folds and repeats, for the largest classes, with the others pooled."""
    outcome = folds[0].outcome
    y, decided = np.concatenate([p.y for p in folds]), np.concatenate([p.decided for p in folds])
    sizes = np.bincount(y, minlength=len(outcome.classes))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
    others = len(sizes) - len(kept)
    names = [outcome.names[label] for label in kept] + [f"({others} more)"] * bool(others)
    place = np.full(len(sizes), len(kept))
    place[kept] = range(len(kept))
    counts = np.bincount(place[y] * len(names) + place[decided], minlength=len(names) ** 2)
    return ConfusionTable(names, counts.reshape(len(names), -1).tolist(), len(y))


def number_charts(val: Predictions, times: pd.Series | None) -> list[Chart]:
    """Actual against predicted and the residuals; then the values over time, or the residuals' spread."""
    sample, residuals = _sampled(val, MAX_POINTS), val.y - val.values
    dots: Style = {"linestyle": "", "marker": ".", "color": BLUE, "alpha": 0.5}
    caveat = f" A sample of {MAX_POINTS} rows." * (len(sample.y) < len(val.y))

    def against_truth(axes: Axes) -> None:
        axes.plot(sample.values, sample.y, **dots)
        axes.axline((sample.y.mean(), sample.y.mean()), slope=1, **GUIDE)

    def against_prediction(axes: Axes) -> None:
        axes.plot(sample.values, sample.y - sample.values, **dots)
        axes.axhline(0, **GUIDE)

    def spread(axes: Axes) -> None:
        ends = np.quantile(residuals, [0.005, 0.995]).astype(np.float32)
        low, high = map(float, ends if ends[0] < ends[1] else ends + np.array([-1, 1]))
        edges = np.linspace(low, high, 31)
        axes.stairs(*np.histogram(residuals, edges), fill=True, color=BLUE)
        axes.axvline(0, **GUIDE)

    charts = [
        chart(
            "Actual against predicted",
            f"Perfect is the dotted line.{caveat}",
            against_truth,
            "predicted",
            "actual",
        ),
        chart(
            "Residuals",
            f"A curve or a funnel shows what the model misses.{caveat}",
            against_prediction,
            "predicted",
            "actual − predicted",
        ),
    ]
    if times is not None:
        return [_over_time(val, times), *charts]
    return [
        *charts,
        chart("Spread of the residuals", "The middle 99%.", spread, "actual − predicted", "rows"),
    ]


def _over_time(val: Predictions, times: pd.Series) -> Chart:
    values = pd.DataFrame({"actual": val.y, "predicted": val.values}).groupby(times.to_numpy()).mean()
    latest = values.iloc[-MAX_POINTS // 2 :]
    caption = f"The latest {len(latest):,} val times" + ", as means over their rows" * (
        len(values) < len(val.y)
    )

    def draw(axes: Axes) -> None:
        axes.plot(latest.index, latest["actual"], label="actual", color=INK, linewidth=0.9)
        axes.plot(latest.index, latest["predicted"], label="predicted", linewidth=1.2, **LINES[1])

    return chart("Over time", f"{caption}.", draw, "", val.outcome.column, wide=True)


def _sampled(val: Predictions, limit: int) -> Predictions:
    return (
        val
        if len(val.y) <= limit
        else val.take(np.random.default_rng(0).choice(len(val.y), limit, replace=False))
    )


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.unique(np.linspace(0, len(values) - 1, MAX_POINTS).round().astype(int))]
