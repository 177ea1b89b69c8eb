"""The threshold with the lowest expected cost.

The lowest cost on the rows at hand is partly luck, so the threshold is read from a smooth curve of how often
rows are positive at each probability. The probabilities need not be calibrated.
"""

import numpy as np
from scipy import special

from basefit.decisions.candidates import ThresholdCounts
from basefit.evaluation.costs import Costs
from basefit.evaluation.quiet import quiet

# On the normal scores of the ranks: where the curve may bend, and how finely rows are pooled.
KNOTS, BIN_WIDTH = (-1.5, -0.75, 0.0, 0.75, 1.5), 0.002
# The prior standard deviations of a bend and of the slope on the log-odds, beside 1 for that on the ranks.
BEND_SD, LOG_ODDS_SD = 0.18, 3.0
# Standard errors by which the rows must prefer the threshold that is cheapest on them, which had many tries.
MIN_STANDARD_ERRORS = 3.0


def cheapest_threshold(candidates: ThresholdCounts, costs: Costs) -> float:
    """The cheapest threshold on the smooth curve, unless the rows clearly prefer another."""
    # Counted in rows, so that neither the unit of the weights nor repeats pass for evidence.
    scale = candidates.rows[0] / (candidates.tp[0] + candidates.fp[0])
    positives, rows, break_even = (
        candidates.fn * scale,
        (candidates.fn + candidates.tn) * scale,
        costs.break_even,
    )
    # Leaving a row alone costs its chance less the break-even, in units of the stake.
    observed_cost = positives - break_even * rows
    edges, chances = _smoothed(candidates.probabilities, positives, rows)
    smooth = edges[np.argmin(np.append(0, np.cumsum(np.diff(rows[edges]) * (chances - break_even))))]
    raw = np.argmin(observed_cost)
    noise = np.sqrt(abs(rows[smooth] - rows[raw]) * break_even * (1 - break_even))
    return float(
        candidates.thresholds[
            raw if observed_cost[smooth] - observed_cost[raw] > MIN_STANDARD_ERRORS * noise else smooth
        ]
    )


def _smoothed(
    probabilities: np.ndarray, positives: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The bin edges, and each bin's smoothed positive rate. The counts are of rows below a threshold."""
    from sklearn.linear_model import LogisticRegression

    ranks = special.ndtri(((rows[1:] + rows[:-1]) / 2 + 0.5) / (rows[-1] + 1))
    first = np.unique(np.round(ranks / BIN_WIDTH), return_index=True)[1]
    edges, ranks = np.append(first, len(probabilities)), ranks[first]
    hits, sizes = np.diff(positives[edges]), np.diff(rows[edges])
    inside = probabilities[(probabilities > 0) & (probabilities < 1)]
    # Forests and neighbours give exact zeros and ones, which are no surer than the next probability.
    low, high = (inside[0] / 2, (1 + inside[-1]) / 2) if len(inside) else (0.01, 0.99)
    odds = special.logit(np.clip(np.clip(probabilities[first].astype(float), low, high), 1e-6, 1 - 1e-6))
    X = np.column_stack([ranks, LOG_ODDS_SD * odds, *(BEND_SD * np.abs(ranks - knot) for knot in KNOTS)])
    with quiet():
        curve = LogisticRegression(solver="newton-cholesky").fit(
            np.vstack([X, X]), np.repeat([1, 0], len(X)), np.append(hits, np.maximum(sizes - hits, 0))
        )
    return edges, curve.predict_proba(X)[:, 1]
