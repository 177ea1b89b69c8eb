"""What acting on a binary target's predictions would find, and cost."""

import numpy as np
from matplotlib.axes import Axes

from basefit.decisions.candidates import threshold_counts
from basefit.decisions.result import DECISION, DEFAULT_RULE
from basefit.decisions.threshold import DEFAULT_THRESHOLD
from basefit.errors import figure
from basefit.evaluation.costs import Costs, read_costs
from basefit.evaluation.predictions import Predictions
from basefit.runs.result import HeadScores, RunResult
from basefit.views.chart import GUIDE, LINES, Chart, chart
from basefit.views.wording import percent

TOP_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
CHART_POINTS = 200


def gains_rows(val: Predictions, costs: Costs | None) -> list[tuple[str, ...]]:
    """The gains table: a header, and a row for each top share of the rows by probability.

    Rows that tie at the edge of a share count by the part that fits.
    """
    if not (candidates := threshold_counts(val)).has_both_classes:
        return []
    rows = [("top", "rows", "threshold", "precision", "recall", "lift", *["cost"] * bool(costs))]
    for share in TOP_SHARES:
        tp, fp, fn, tn, size = (
            np.interp(-share, -candidates.share, counts) for counts in (*candidates.counts, candidates.rows)
        )
        if size >= 1:
            lowest = candidates.probabilities[np.flatnonzero(candidates.share >= share - 1e-9)[-1]]
            recall, cost = tp / (tp + fn), [figure(float(costs.of_counts(tp, fp, fn, tn)))] if costs else []
            rates = (percent(tp / (tp + fp)), percent(recall), f"{recall / share:.2f}")
            rows.append((f"{share:.0%}", f"{size:,.0f}", figure(float(lowest)), *rates, *cost))
    return rows


def costs_of(result: RunResult) -> Costs | None:
    """The run's `evaluation.costs`, if it has any."""
    given = result.config.evaluation.costs
    return read_costs(given) if given else None


def cost_charts(result: RunResult, head: HeadScores, val: Predictions) -> list[Chart]:
    """The chart of cost against threshold; none for a run without costs."""
    if not (costs := costs_of(result)):
        return []
    at_default = (decision := result[DECISION]) and decision.rule == DEFAULT_RULE
    drawn = _cost_chart(val, costs, DEFAULT_THRESHOLD if at_default else head.threshold)
    return [drawn] if drawn else []


def _cost_chart(val: Predictions, costs: Costs, used: float | None) -> Chart | None:
    if not (candidates := threshold_counts(val)).has_both_classes:
        return None
    cost = costs.of_counts(*candidates.counts)
    everyone, no_one = cost[0], cost[-1]
    # Far to the right of a rare class's threshold, nothing happens.
    right = min(1.0, max(4 * (used or 0.5), float(np.quantile(candidates.probabilities, 0.9))))
    thresholds = np.linspace(0, right, CHART_POINTS)
    # One blanket policy may cost a hundred times the other, which would flatten the part that matters.
    better = min(everyone, no_one)
    span = max(better - cost.min(), 0.1 * abs(better))
    top = better + 4 * span

    def draw(axes: Axes) -> None:
        axes.plot(
            thresholds,
            cost[np.searchsorted(candidates.probabilities, thresholds)],
            label="the model",
            **LINES[0],
        )
        for name, level, line in (("everyone", everyone, LINES[1]), ("no one", no_one, LINES[2])):
            axes.plot([0, right], [level, level], label=f"{name}, {figure(level)}", linewidth=1, **line)
        if used is not None:
            axes.axvline(used, **GUIDE)
        if span and cost.max() > top:
            axes.set_ylim(cost.min() - span / 5, top)

    in_use = "" if used is None else f" The dotted line is the threshold in use, {figure(used)}."
    caption = f"Beside acting on everyone and on no one. The lowest point is partly luck.{in_use}"
    return chart("Cost", caption, draw, "threshold", "cost for a row")
