import numpy as np
import pandas as pd
import pytest
from support import quick

from basefit.diagnosis import attempts, racing

TREE = ("target.column=y", "model=tree", "splitter=kfold")


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, 300)
    return pd.DataFrame({"x": x, "y": np.sin(3 * x) + random.normal(0, 0.1, 300)})


def raced(frame, monkeypatch, *words):
    """What a standard run tried, and how many folds its races fitted."""
    fitted, cross_validate = [], racing.cross_validate

    def counted(setup, **more):
        fitted.append(len(setup.folds))
        return cross_validate(setup, **more)

    monkeypatch.setattr(racing, "cross_validate", counted)
    changes = [
        ("simpler_model", ("model.params.max_depth=1",)),
        ("richer_model", ("model.params.max_depth=6",)),
    ]
    monkeypatch.setattr(attempts, "_with_turned_knobs", lambda *_: changes)
    run = quick(frame, *TREE, "model.params.max_depth=3", "evaluation=standard", *words)
    tried = {each["overrides"][0]: each["val"] for each in run.result["diagnosis"]["tried"]}
    return [tried[overrides[0]] for _, overrides in changes], sum(fitted)


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "folds"), [(1, 2 + 5), (3, 3 + 5)])
def test_a_change_that_trails_is_given_up_and_one_that_leads_scores_as_its_run(
    frame, monkeypatch, workers, folds
):
    (behind, ahead), fitted = raced(frame, monkeypatch, f"workers={workers}")
    assert behind is None and fitted == folds
    assert ahead == quick(frame, *TREE, "model.params.max_depth=6").scores.val
