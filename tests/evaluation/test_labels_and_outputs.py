from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_score, roc_auc_score
from support import quick, table

METRICS = """
import numpy as np

def score_of_label(y_true, y_proba):
    return np.mean(y_proba * (y_true == "bad"))

def score_of_code(y_true, y_proba):
    return np.mean(y_proba * y_true)

def misses_by_label(y_true, y_pred):
    return np.mean((y_true == "bad") & (y_pred == "good"))

def misses_by_code(y_true, y_pred):
    return np.mean((y_true == 1) & (y_pred == 0))
"""


def test_a_metric_gets_the_labels_or_the_codes_that_it_is_written_for():
    Path("spelt.py").write_text(METRICS)
    names = [f"spelt.{what}_{how}" for what in ("score_of", "misses_by") for how in ("label", "code")]
    frame = table(noise=3).assign(y=lambda rows: np.where(rows.y, "bad", "good"))
    run = quick(frame, "splitter=holdout", "target.positive=bad", f"evaluation.metrics=[{','.join(names)}]")
    bad = run.oof.y == "bad"
    expected = [(run.oof.proba_bad * bad).mean()] * 2 + [(bad & (run.oof.prediction == "good")).mean()] * 2
    assert min(expected) > 0
    assert [run.result["metrics"][name]["val"] for name in names] == pytest.approx(expected)


@pytest.mark.parametrize("splitter", ["holdout", "kfold"])
def test_an_output_without_a_score_is_left_out_and_named(splitter):
    frame = table().assign(seldom=(np.arange(300) % 20 == 0).astype(int))
    outputs = ("target=multioutput", "target.column=[y,seldom]", f"splitter={splitter}")
    run = quick(frame, *outputs, "evaluation.metric=precision")
    folds = run.oof[run.oof.output == "y"].groupby("fold")
    by_hand = np.mean([precision_score(rows.y, rows.prediction) for _, rows in folds])
    assert run.result["scores"]["val"] == pytest.approx(by_hand)
    assert run.result["interval"][0] < by_hand < run.result["interval"][1]
    assert [f["columns"] for f in run.result["findings"] if f["check"] == "undefined_output"] == [["seldom"]]
    assert run.result["metrics"]["roc_auc"]["val"] == pytest.approx(
        np.mean([roc_auc_score(rows.y, rows.proba_1) for _, rows in run.oof.groupby(["fold", "output"])])
    )
