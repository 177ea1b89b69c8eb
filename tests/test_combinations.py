"""A few of the draws of benchmarks/combinations.py."""

import runpy

import pytest
from support import ROOT

COMBINATIONS = runpy.run_path(str(ROOT / "benchmarks" / "combinations.py"))


# The last draws a val set of one class.
@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 32])
def test_a_run_finishes_or_is_refused_at_once_and_its_advice_is_accepted(seed):
    trial = COMBINATIONS["attempt"](seed)
    assert not trial.faults, trial.overrides
    assert trial.status == 2 or trial.followed


def test_advice_is_told_from_the_setting_that_a_message_blames():
    message = (
        "splitter=kfold would train on the future. Use splitter=time_series, or 'dataset.drop=[a b]'. "
        "If it is a number, set target=regression."
    )
    assert COMBINATIONS["offered"](message, ["splitter=kfold"]) == [
        "splitter=time_series",
        "dataset.drop=[a b]",
    ]
