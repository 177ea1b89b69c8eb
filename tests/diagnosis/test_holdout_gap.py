from copy import deepcopy

import pytest
from support import CASES

from basefit.diagnosis.holdout_gap import holdout_gap
from basefit.runs.folder import RunFolder
from basefit.views.holdout_gap import describe_gap

AUC = (0.8, (0.77, 0.83), True)
STORED = RunFolder(next((CASES / "format-1").glob("*-sealed-*"))).finished


def judge_test_gap(val, test, interval, rivals, shifted):
    result = deepcopy(STORED)
    result.scores.val, result.interval, result.greater_is_better = val
    result.scores.test, result.test_interval = test, interval
    return describe_gap(holdout_gap(result, rivals, shifted))


@pytest.mark.parametrize(
    ("test", "rivals", "shifted", "cause"),
    [
        (0.751, 0, False, None),  # 0.03 and 0.04 add up to 0.05
        (0.749, 0, False, "shift"),
        (0.73, 50, False, "selection"),
        (0.73, 50, True, "shift"),
        (0.50, 50, False, "shift"),
        (0.86, 0, False, "more_rows"),
        (0.95, 0, False, "contamination"),
    ],
)
def test_a_gap_beyond_the_noise_of_both_sets_gets_its_likelier_cause(test, rivals, shifted, cause):
    judged, findings = judge_test_gap(AUC, test, (test - 0.04, test + 0.04), rivals, shifted)
    assert (judged.within_noise, judged.cause, len(findings)) == (
        cause is None,
        cause,
        cause is not None,
    )


def test_a_far_lower_error_warns_of_contamination():
    result = (10.0, (9, 11), False)
    _, (found,) = judge_test_gap(result, 2.0, (1.5, 2.5), 0, False)
    assert (found.level, "contamination" in found.message) == ("warning", True)


@pytest.mark.parametrize("interval", [None, (None, None), (float("nan"),) * 2])
def test_no_interval_gives_no_judgement(interval):
    assert judge_test_gap(AUC, 0.5, interval, 0, False)[0].within_noise is None
