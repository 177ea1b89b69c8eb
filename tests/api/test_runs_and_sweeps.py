"""Frames, sweeps, and what a notebook shows."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from support import table

import basefit
from basefit.data.frames import frame_or_path

QUICK = {"evaluation": "quick", "splitter": "holdout", "workers": 1}
TARGET = "<b>$y$, ${seed}"
FRAME = table("regression", 200).rename(columns={"y": TARGET})


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    config = QUICK | {"outputs": tmp_path_factory.mktemp("outputs")}
    return {"data": FRAME, "target": TARGET, "model": ["dummy", Ridge(), "linear"], "config": config}


@pytest.fixture(scope="module")
def swept(arguments):
    return basefit.sweep(**arguments)


def test_a_sweep_ranks_options_and_instances(swept):
    dummy, ridge, linear = swept.runs
    assert ridge.scores.val == linear.scores.val < dummy.scores.val
    assert list(swept.compare().val) == sorted(run.scores.val for run in swept.runs)
    assert swept.recommended.path == basefit.load(swept).path == linear.path
    assert len(basefit.compare(swept)) == 3
    assert linear.metrics[linear.metric].val == linear.result["scores"]["val"]
    assert linear.interval[0] < linear.scores.val < linear.interval[1]


def test_a_resumed_sweep_skips_its_finished_jobs(swept, arguments):
    before = [run.result for run in swept.runs]
    again = basefit.sweep(**arguments, resume=True)
    assert (again.path, [run.result for run in again.runs]) == (swept.path, before)


@pytest.mark.slow
def test_a_grid_gives_a_validation_curve_and_a_launcher_gets_the_frame():
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=1")
    grid = {"model.params.alpha": np.array([1, 100, 10_000])}
    made = basefit.sweep(*launcher, data=FRAME, target=TARGET, model=Ridge(), config=QUICK, grid=grid)
    assert list(made.compare()["model.params.alpha"]) == [1, 100, 10_000]
    assert list(made.charts) == ["ranking", "validation_curve"]


def test_a_failed_job_warns_and_stops_no_other():
    with pytest.warns(UserWarning, match="(?s)1 of 2 jobs failed.*is no regressor"):
        made = basefit.sweep(data=FRAME, target=TARGET, model=[LogisticRegression(), "linear"], config=QUICK)
    assert [run.status for run in made.runs] == ["failed", "ok"]


def test_polars_gives_what_pandas_gives(swept):
    frame, linear = pl.from_pandas(FRAME), swept.runs[2]
    made = basefit.run(data=frame.lazy(), target=[TARGET], model="linear", config=QUICK)
    assert made.scores.val == linear.scores.val
    np.testing.assert_array_equal(made.predict(frame), linear.predict(FRAME))
    assert made.predictions(frame.lazy()).equals(linear.predictions(FRAME))


def test_long_ids_beside_a_blank_stay_apart():
    assert frame_or_path(pl.DataFrame({"id": [2**60, 2**60 + 1, None]}), "data=").id.nunique() == 2


def test_a_notebook_shows_the_summary_and_keeps_names_as_text(swept):
    for shown, words in ((swept, "Ranking by val"), (swept.recommended, "linear predicts")):
        page = shown._repr_html_()
        assert words in page
        assert "<html" not in page
        assert TARGET not in page


@pytest.mark.slow
def test_charts_show_and_save(swept):
    charts = swept.recommended.charts
    assert {"train_val_and_test", "residuals", "actual_against_predicted"} <= set(charts)
    assert "<svg" in charts["residuals"]._repr_html_()
    assert charts["residuals"].save("residuals.png").read_bytes().startswith(b"\x89PNG")
    texts = set(ElementTree.parse(swept.charts["ranking"].save("ranking.svg")).getroot().itertext())
    assert {"Ranking", "Ridge", "dummy", "rmse (lower is better)"} <= texts
    with pytest.raises(basefit.BasefitError, match=r"\.png"):
        charts["residuals"].save("residuals.txt")


def test_importing_loads_no_heavy_library():
    script = (
        "import sys, basefit; print({'numpy', 'pandas', 'polars', 'hydra', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
