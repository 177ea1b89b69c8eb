"""Costs and constraints: the threshold that they pick, against counts by hand and planted truths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_curve

from basefit.config.schema import Evaluation
from basefit.data.outcome import Outcome
from basefit.decisions.threshold import threshold_rule
from basefit.decisions.views.charts import gains_rows
from basefit.errors import BasefitError
from basefit.evaluation.intervals import score_interval
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions, pooled

BINARY = Outcome("y", "binary", (0, 1), 1, None)
COSTS = {"fp": 1, "fn": 5}


def scored(y, chance, weight=None, threshold=None):
    chance = np.asarray(chance, float)
    values = np.column_stack([1 - chance, chance])
    return Predictions(BINARY, np.arange(len(y)), np.asarray(y), values, weight, threshold)


def drawn(seed, rows=300, digits=9):
    random = np.random.default_rng(seed)
    chance = expit(1.5 * random.normal(size=rows) - 1)
    return (random.random(rows) < chance) * 1, chance.round(digits), random.integers(1, 4, rows) * 1.0


def picked(p, threshold=None, **asked):
    return threshold_rule(Evaluation(threshold=threshold, **asked), BINARY).pick(p)


@pytest.mark.parametrize("positive", [0, 1])
def test_cost_is_the_weighted_mean_of_the_confusion_matrix(positive):
    y, chance, weight = drawn(0)
    p = replace(scored(y, chance, weight, 0.3), outcome=replace(BINARY, positive=positive))
    called = p.values[:, positive] >= 0.3
    tn, fp, fn, tp = confusion_matrix(y == positive, called, sample_weight=weight).ravel()
    metric = find_metric("cost", p.outcome, costs={"fp": 2, "fn": 7, "tp": -3, "tn": 0.5})
    assert metric.score(p) == pytest.approx((2 * fp + 7 * fn - 3 * tp + 0.5 * tn) / weight.sum())
    assert not metric.greater_is_better


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (1, 2), (3, 0), (0.3, -1)])
def test_the_cheapest_cut_is_at_the_break_even_however_the_probabilities_are_bent(slope, shift):
    y, chance, _ = drawn(1, 20_000)
    threshold = picked(scored(y, expit(slope * logit(chance) + shift)), costs=COSTS)
    assert expit((logit(threshold) - shift) / slope) == pytest.approx(1 / 6, abs=0.015)


def test_smoothing_comes_nearer_the_break_even_than_the_cheapest_cut_of_the_sample():
    smooth, raw = [], []
    for seed in range(40):
        y, chance, _ = drawn(seed, 500)
        smooth.append(picked(scored(y, chance), costs=COSTS))
        raw.append(min(chance, key=lambda threshold: np.where(chance >= threshold, 1 - y, 5 * y).sum()))
    assert np.abs(np.subtract(smooth, 1 / 6)).mean() < 0.8 * np.abs(np.subtract(raw, 1 / 6)).mean()


@pytest.mark.parametrize("levels", [(0.0, 1.0), (0.48, 0.52)])
def test_classes_that_part_cleanly_cost_nothing(levels):
    y = np.arange(400) % 4 // 3
    assert levels[0] < picked(scored(y, np.take(levels, y)), costs={"fp": 1, "fn": 50}) <= levels[1]


def test_the_cheapest_cut_ignores_the_units_of_costs_and_weights():
    y, chance, weight = drawn(2)
    threshold = picked(scored(y, chance, weight), costs=COSTS)
    assert picked(scored(y, chance, 1e4 * weight), costs={"fp": 100, "fn": 500}) == threshold
    assert picked(scored(y, chance, weight), costs={"fp": 1, "tp": -5}) == threshold


def test_the_cut_for_a_mean_of_models_is_picked_on_the_mean_of_a_rows_repeats():
    y, chance, _ = drawn(3)
    nudge = np.minimum(chance, 1 - chance) * np.random.default_rng(0).uniform(-1, 1, len(y))
    both = replace(
        scored([*y, *y], [*(chance + nudge), *(chance - nudge)]), row=np.tile(np.arange(len(y)), 2)
    )
    assert picked(both, costs=COSTS) == pytest.approx(picked(scored(y, chance), costs=COSTS))
    assert picked(both, costs=COSTS, predictor="refit") != pytest.approx(picked(both, costs=COSTS))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 9]), st.floats(0.05, 0.65))
def test_a_constraint_gives_the_best_point_of_scikit_learns_curve(seed, digits, limit):
    y, chance, weight = drawn(seed, digits=digits)
    precisions, recalls, levels = precision_recall_curve(y, chance, sample_weight=weight)

    def reached(text):
        called = chance >= picked(scored(y, chance, weight), text)
        hits, size = (weight * y)[called].sum(), weight[called].sum()
        return hits / max(size, 1), hits / (weight * y).sum(), size / weight.sum()

    precision, recall, _ = reached(f"recall>={limit}")
    assert recall >= limit - 1e-9
    assert precision == pytest.approx(precisions[recalls >= limit - 1e-9].max())
    enough = np.array([(chance >= level).sum() >= 10 for level in levels])
    precision, recall, _ = reached(f"precision>={limit}")
    if (kept := enough & (precisions[:-1] >= limit - 1e-9)).any():
        assert precision >= limit - 1e-9
        assert recall == pytest.approx(recalls[:-1][kept].max())
    else:
        assert precision == pytest.approx(precisions[:-1][enough].max())
    shares = np.array([0, *(weight[chance >= level].sum() / weight.sum() for level in levels)])
    assert reached(f"top={limit}")[2] == pytest.approx(shares[shares <= limit + 1e-9].max())


def test_a_constraint_may_be_spelt_with_spaces_or_a_percent_sign():
    p = scored(*drawn(4)[:2])
    assert picked(p, "precision >= 60 %") == picked(p, "precision>=0.6")
    assert (p.values[:, 1] >= picked(p, "top=5%")).sum() == 15


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"threshold": "precision>0.6"}, "no known constraint"),
        ({"threshold": "f1>=0.6"}, "no known constraint"),
        ({"threshold": "top"}, "no known constraint"),
        ({"threshold": "top=5"}, "needs a share"),
        ({"threshold": "top=1"}, "needs a share"),
        ({"threshold": "recall>=nan"}, "needs a share"),
        ({"threshold": "cost"}, "evaluation.costs="),
        ({"costs": {"fp": 1, "fm": 5}}, "no outcome"),
        ({"costs": {"fn": 5}}, "Set fp above tn"),
        ({"costs": {"fp": 1, "fn": 5, "tp": 9}}, "Set fn above tp"),
        ({"costs": {"fp": 1, "fn": "amount"}}, "one finite number"),
        ({"costs": {"fp": True, "fn": 2}}, "one finite number"),
        ({"costs": {"fp": 1, "fn": float("inf")}}, "one finite number"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cause(asked, cause):
    with pytest.raises(BasefitError, match=cause):
        threshold_rule(Evaluation(**asked), BINARY)


def test_folds_that_agree_by_stratification_still_give_cost_an_interval():
    """Acting on no one costs the same in each fold, but new rows hold another number of positives."""
    whole = scored(np.arange(500) % 10 // 9, np.zeros(500), threshold=0.5)
    folds = [[whole.take(rows)] for rows in np.split(np.arange(500), 5)]
    low, high = score_interval(find_metric("cost", BINARY, costs=COSTS), folds, 0.25)
    exact = binomtest(50, 500).proportion_ci()
    assert (low, high) == pytest.approx((5 * exact.low, 5 * exact.high), abs=0.01)


def test_pooled_rows_keep_their_own_folds_threshold():
    first = scored([1], [0.4], threshold=0.3)
    assert pooled([first, replace(first, row=np.array([1]), threshold=0.6)]).decided.tolist() == [1, 0]


def test_the_gains_table_by_hand():
    costs = find_metric("cost", BINARY, costs=COSTS).costs
    _, *rows = gains_rows(scored([1, 1, 0, 1, 0, 0, 0, 0, 1, 0], [0.9, 0.8, 0.7, 0.7, *[0.1] * 6]), costs)
    assert rows[0] == ("10%", "1", "0.900", "100.0%", "25.0%", "2.50", "1.500")
    # Half of each of the two rows that tie.
    assert rows[2] == ("30%", "3", "0.700", "83.3%", "62.5%", "2.08", "0.800")
    assert rows[-1] == ("100%", "10", "0.100", "40.0%", "100.0%", "1.00", "0.600")
