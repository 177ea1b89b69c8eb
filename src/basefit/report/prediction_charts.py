"""Charts of the val predictions."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from basefit.errors import figure
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.views.chart import BLUE, GUIDE, INK, LINES, Chart, chart

MAX_POINTS, MAX_CLASSES, MAX_ROWS = 400, 12, 20_000


class ConfusionTable(NamedTuple):
    """How many rows of each actual class got each predicted one."""

    names: list[str]
    counts: list[list[int]]  # by actual class, and then by predicted


def class_charts(p: Predictions, threshold: float | None) -> list[Chart]:
    from sklearn.metrics import precision_recall_curve, roc_curve

    p, positive = _sampled(p, MAX_ROWS), p.outcome.positive
    weight = np.ones(len(p.y)) if p.weight is None else p.weight
    sizes = np.bincount(p.y, weight, len(p.outcome.classes))
    if np.count_nonzero(sizes) < 2:
        return []
    largest = [label for label in np.argsort(-sizes, kind="stable")[: len(LINES)] if sizes[label]]
    shown, left_out = largest if positive is None else [positive], len(sizes) - len(largest)
    some = f" The {len(shown)} largest of {len(sizes)} classes are drawn; {left_out} left out." * bool(
        left_out
    )

    def curves(axes: Any, points: Any, guide: Any = None, **style: Any) -> None:
        if guide:
            axes.plot(*guide, **GUIDE)
        for label, line in zip(shown, LINES, strict=False):
            name = p.outcome.names[label] if positive is None else None
            axes.plot(*map(_thinned, points(p.y == label, p.values[:, label])), label=name, **line, **style)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def roc(truth: np.ndarray, chance: np.ndarray) -> Any:
        return roc_curve(truth, chance, sample_weight=weight)[:2]

    def precision_recall(truth: np.ndarray, chance: np.ndarray) -> Any:
        return precision_recall_curve(truth, chance, sample_weight=weight)[1::-1]

    def calibration(truth: np.ndarray, chance: np.ndarray) -> Any:
        bins = np.searchsorted(np.unique(np.quantile(chance, np.linspace(0.1, 0.9, 9))), chance)
        totals = np.bincount(bins, weight)
        return [
            np.bincount(bins, weight * values)[totals > 0] / totals[totals > 0] for values in (chance, truth)
        ]

    diagonal = ([0, 1], [0, 1])
    base_rate = None if positive is None else ([0, 1], [sizes[positive] / sizes.sum()] * 2)
    charts = [
        chart(
            "ROC",
            f"The further above the dotted line, the better the ranking.{some}",
            lambda axes: curves(axes, roc, diagonal),
            "false positive rate",
            "true positive rate",
        ),
        chart(
            "Precision–recall",
            f"How many of the rows called are right, as more of the class is found.{some}",
            lambda axes: curves(axes, precision_recall, base_rate, drawstyle="steps-post"),
            "recall",
            "precision",
        ),
        chart(
            "Calibration",
            f"On the dotted line, a probability means what it says.{some}",
            lambda axes: curves(axes, calibration, diagonal, marker="o"),
            "predicted probability",
            "share in the class",
        ),
    ]
    # An estimator that picks its own class has no one cut to draw.
    if positive is None or p.decision is not None:
        return charts
    return [*charts, _threshold_chart(p, 0.5 if threshold is None else threshold)]


def _threshold_chart(p: Predictions, used: float) -> Chart:
    cuts = np.linspace(0.01, 0.99, 34)

    def draw(axes: Any) -> None:
        for name, line in zip(("precision", "recall", "f1"), LINES, strict=False):
            metric = find_metric(name, p.outcome)
            axes.plot(cuts, [metric.score(replace(p, threshold=cut)) for cut in cuts], label=name, **line)
        axes.axvline(used, **GUIDE)

    return chart(
        "Threshold", f"The dotted line is the cut in use, {figure(used)}.", draw, "threshold", "score"
    )


def confusion_table(p: Predictions) -> ConfusionTable:
    """Counts of the largest classes, with the others pooled."""
    sizes = np.bincount(p.y, minlength=len(p.outcome.classes))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
    others = len(sizes) - len(kept)
    names = [p.outcome.names[label] for label in kept] + [f"({others} more)"] * bool(others)
    place = np.full(len(sizes), len(kept))
    place[kept] = range(len(kept))
    counts = np.bincount(place[p.y] * len(names) + place[p.decided], minlength=len(names) ** 2)
    return ConfusionTable(names, counts.reshape(len(names), -1).tolist())


def number_charts(p: Predictions, times: pd.Series | None) -> list[Chart]:
    few, residuals = _sampled(p, MAX_POINTS), p.y - p.values
    dots = {"linestyle": "", "marker": ".", "color": BLUE, "alpha": 0.5}
    some = f" A sample of {MAX_POINTS} rows." * (len(few.y) < len(p.y))

    def against_truth(axes: Any) -> None:
        axes.plot(few.values, few.y, **dots)
        axes.axline((few.y.mean(), few.y.mean()), slope=1, **GUIDE)

    def against_prediction(axes: Any) -> None:
        axes.plot(few.values, few.y - few.values, **dots)
        axes.axhline(0, **GUIDE)

    def spread(axes: Any) -> None:
        ends = np.quantile(residuals, [0.005, 0.995]).astype(np.float32)
        low, high = map(float, ends if ends[0] < ends[1] else ends + np.array([-1, 1]))
        edges = np.linspace(low, high, 31)
        axes.stairs(*np.histogram(residuals, edges), fill=True, color=BLUE)
        axes.axvline(0, **GUIDE)

    charts = [
        chart(
            "Actual against predicted",
            f"Perfect is the dotted line.{some}",
            against_truth,
            "predicted",
            "actual",
        ),
        chart(
            "Residuals",
            f"A curve or a funnel shows what the model misses.{some}",
            against_prediction,
            "predicted",
            "actual − predicted",
        ),
    ]
    if times is not None:
        return [_over_time(p, times), *charts]
    return [
        *charts,
        chart("Spread of the residuals", "The middle 99%.", spread, "actual − predicted", "rows"),
    ]


def _over_time(p: Predictions, times: pd.Series) -> Chart:
    values = pd.DataFrame({"actual": p.y, "predicted": p.values}).groupby(times.to_numpy()).mean()
    latest = values.iloc[-MAX_POINTS // 2 :]
    caption = f"The latest {len(latest):,} val times" + ", as means over their rows" * (
        len(values) < len(p.y)
    )

    def draw(axes: Any) -> None:
        axes.plot(latest.index, latest["actual"], label="actual", color=INK, linewidth=0.9)
        axes.plot(latest.index, latest["predicted"], label="predicted", linewidth=1.2, **LINES[1])

    return chart("Over time", f"{caption}.", draw, "", p.outcome.column, wide=True)


def _sampled(p: Predictions, most: int) -> Predictions:
    return p if len(p.y) <= most else p.take(np.random.default_rng(0).choice(len(p.y), most, replace=False))


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.unique(np.linspace(0, len(values) - 1, MAX_POINTS).round().astype(int))]
