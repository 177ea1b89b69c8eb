"""What MLflow is told of the table."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import quick, table

import basefit
from basefit.pipeline.tracked import Reports
from basefit.runs.folder import RunFolder
from basefit.tracking.entries import run_entry, sweep_entry

MARK = "qzxjkv"


class Choking(Ridge):
    def fit(self, X, y, sample_weight=None):
        float(X["shop"].iloc[0])


def marked():
    frame = table("regression", 240).drop(columns="kind")
    frame = frame.assign(
        id=[f"{MARK}{n}" for n in range(240)], shop=np.repeat([f"{MARK}-x", f"{MARK}-z"], 120)
    )
    return frame.assign(
        c=frame.c.astype(str).mask(frame.index % 100 == 19, f"ask {MARK}"),
        day=np.tile(pd.date_range("2024-01-01", periods=120), 2),
        y=frame.y * np.repeat([1, 9], 120),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ("dataset.segment=shop", "model.per_segment=true", "splitter.stratify=[shop]", "evaluation=standard"),
        ("target=forecast", "dataset.time=day", "dataset.series=[shop]"),
    ],
)
def test_no_cell_is_sent(cli, overrides):
    run = quick(frame := marked(), "dataset.id=id", "splitter=holdout", *overrides)
    assert cli("report", run.path).status == 0
    assert MARK in json.dumps(run.result) and MARK in (run.path / "report.html").read_text(encoding="utf-8")
    sent = json.dumps(asdict(run_entry(RunFolder(run.path), "key", None, Reports())))
    assert MARK not in sent and "To repeat it" in sent and "Actual against predicted" not in sent
    assert not [value for value in (frame.y.min(), frame.y.max()) if str(value) in sent]


@pytest.mark.slow
def test_an_error_is_sent_without_the_cell_that_it_quotes():
    words = ("evaluation=quick", "splitter=holdout", "workers=1", "model.preprocessing=raw")
    with pytest.warns(UserWarning, match="failed"):
        swept = basefit.sweep(*words, data=marked(), target="y", model=["dummy", Choking()])
    jobs = [RunFolder(run.path) for run in swept.runs]
    assert MARK in jobs[1].record.error
    entries = [
        sweep_entry(swept.path, "key", jobs, "FINISHED", Reports()),
        *(run_entry(job, "key", None, Reports()) for job in jobs),
    ]
    sent = json.dumps(list(map(asdict, entries)))
    assert MARK not in sent and "could not convert" in sent and "test_shared.py" in sent
