"""The rule behind `miscalibrated`, on probabilities whose truth is planted."""

import numpy as np
import pytest
from scipy.special import expit, logit

from basefit.data.outcome import Outcome
from basefit.decisions.reliability import miscalibration
from basefit.evaluation.predictions import Predictions

BINARY = Outcome("y", "binary", ("no", "yes"), 1)


def drawn(rows, offset=0.0, seed=0, spread=1.5):
    random = np.random.default_rng(seed)
    chance = expit(offset + spread * random.normal(size=rows))
    return chance, (random.random(rows) < chance).astype(int)


def binary(said, y, **roles):
    return Predictions(BINARY, np.arange(len(y)), y, np.column_stack([1 - said, said]), **roles)


def test_true_chances_raise_next_to_no_alarm():
    cases = [drawn([30, 200, 2000][seed % 3], [0, -2, -5, 4][seed % 4], seed) for seed in range(600)]
    assert sum(miscalibration([[binary(*case)]]) is not None for case in cases) <= 6


def test_it_gives_the_mean_probability_beside_the_rate():
    chance, y = drawn(2000, -3)
    predicted = expit(logit(chance) + 3)
    found = miscalibration([[binary(predicted, y)]])
    assert (found.label, found.rows, found.output) == ("yes", 2000, None)
    assert (found.predicted, found.observed) == pytest.approx((predicted.mean(), y.mean()))


@pytest.mark.parametrize("slope", [0.2, 8])
def test_too_much_or_too_little_confidence_is_found_although_the_mean_is_right(slope):
    chance, y = drawn(3000)
    assert miscalibration([[binary(expit(slope * logit(chance)), y)]])


def test_a_trifle_is_let_be_however_sure_it_is():
    chance, y = drawn(100_000)
    assert not miscalibration([[binary(expit(1.2 * logit(chance) + 0.1), y)]])


def test_repeats_of_the_same_rows_are_no_more_evidence():
    few = binary(np.full(12, 0.5), np.repeat([1, 0], [3, 9]))
    assert not miscalibration([[few]] * 30)
    assert miscalibration([[binary(np.full(360, 0.5), np.tile(few.y, 30))]])


def test_the_rows_of_a_group_count_as_one():
    group = np.arange(1200) // 100
    said, y = np.full(1200, 0.5), (group < 4).astype(int)
    assert miscalibration([[binary(said, y)]])
    assert not miscalibration([[binary(said, y, unit=group)]])


def test_probabilities_are_judged_under_the_row_weights():
    chance, y = drawn(4000, -3)
    weight = np.where(y, 10.0, 1.0)
    assert miscalibration([[binary(chance, y, weight=weight)]])
    assert not miscalibration([[binary(expit(logit(chance) + np.log(10)), y, weight=weight)]])


def test_it_names_the_output_and_the_class_that_are_furthest_off():
    y = np.random.default_rng(0).choice(3, 2000, p=[0.5, 0.45, 0.05])
    flat = Predictions(
        Outcome("z", "multiclass", ("a", "b", "c")), np.arange(2000), y, np.full((2000, 3), 1 / 3)
    )
    found = miscalibration([[binary(*drawn(2000)), flat]])
    assert (found.output, found.label) == ("z", "c")
