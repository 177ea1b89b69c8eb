"""A screen agrees with itself. benchmarks/consistency.py states what that means."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from support import CASES, ROOT
from support import table as plain_table

from basefit.comparison.entries import MemberRun, entry_of
from basefit.comparison.ranking import rank
from basefit.comparison.verdicts import revised_verdicts
from basefit.comparison.views.table import brief
from basefit.evaluation.metrics import FOR_NUMBERS
from basefit.runs.folder import RunFolder
from basefit.runs.result import Scores

CONSISTENCY = runpy.run_path(str(ROOT / "benchmarks" / "consistency.py"))
STORED = entry_of(RunFolder(next((CASES / "format-1").glob("*-sealed-*"))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "noise", "leak", "standard"),
    [
        ("regression", 1, False, "small_tree"),
        ("binary", 2, True, "linear"),
        ("multiclass", 0.2, False, "knn"),
    ],
)
def test_no_screen_contradicts_itself(task, noise, leak, standard):
    frame = plain_table(task, noise=noise)
    frame = frame.assign(**({"after": frame.y} if leak else {}), z=frame.c.to_numpy()[::-1])
    words = ("target.column=y", "splitter=kfold", "workers=1")
    assert not list(CONSISTENCY["contradictions"](frame, words, standard))


@pytest.mark.slow
def test_a_gain_is_a_fault_as_soon_as_its_interval_clears_the_margin(diagnosed, table):
    frame = table(lambda x: x[:, 0] + 0.35 * x[:, 1] ** 2, rows=1000, noise=1)
    suggestions = diagnosed(frame, "model=linear").suggestions
    edge = max(max(each.interval[0], each.gain / 2) for each in suggestions)
    below, above = (
        diagnosed(frame, "model=linear", f"evaluation.margin={edge + step}") for step in (-0.002, 0.002)
    )
    assert (below.verdict, above.verdict, suggestions[0].level) == ("underfit", "good", 0.8)
    assert "clearly better" not in above.explanation


def entry(verdict, val, train, wobble=0.0):
    result = structs.replace(
        STORED.result, verdict=verdict, metric="rmse", scores=Scores(train, val, None, 20)
    )
    folds = val + wobble * np.array([-2.0, -1, 0, 1, 2])
    made = replace(STORED, members=(MemberRun(STORED.members[0].folder, result),), errors=())
    made = replace(made, metric_name="rmse", sign=-1, folds=folds, val=val, train=train, val_over_train=0.25)
    vars(made)["metric"] = next(metric for metric in FOR_NUMBERS if metric.name == "rmse")
    return made


@pytest.mark.parametrize(
    ("leader", "other", "verdict"),
    [
        ("good", ("good", 12, 11.9, 0.01), "underfit"),
        ("good", ("no_signal", 20, 1, 0.01), "overfit"),
        ("good", ("good", 10.1, 10, 0.01), None),
        ("good", ("good", 12, 11.9, 5), None),
        ("overfit", ("good", 10.1, 10, 1), "inconclusive"),
        ("no_signal", ("no_signal", 20, 1, 0.01), None),
    ],
)
def test_a_verdict_gives_way_to_the_ranking(leader, other, verdict):
    entries = [entry(leader, 10, 9), entry(*other)]
    assert revised_verdicts(rank(entries)) == ({entries[1]: verdict} if verdict else {})


@pytest.mark.slow
def test_a_wild_rival_does_not_set_the_winners_luck_or_stretch_its_interval(cli):
    words = ("dataset=wine", "model=linear,tree", "splitter=holdout", "evaluation=quick", "workers=1")
    screen = cli("run", "-m", *words).out
    (found,) = cli("compare", "--json").json["tables"]
    best = found["runs"][0]
    assert best["val"] <= found["selection_corrected"] < best["interval"][1]
    assert not list(CONSISTENCY["in_ranking"](found, screen))


def test_what_rounding_leaves_is_shown_as_zero():
    assert (brief(4e-16, 1.0), brief(4e-16, 1e-15)) == ("0.000", "4e-16")
