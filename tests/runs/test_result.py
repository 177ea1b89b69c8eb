"""`result.json` as a type, and its published schema."""

import json
import runpy

import jsonschema
import numpy as np
import pandas as pd
import pytest
from support import CASES, ROOT, quick, saved, table

import basefit
from basefit import BasefitError
from basefit.runs.finding import find_runs
from basefit.runs.folder import RunFolder
from basefit.runs.result_json import record_to_json

SCHEMA = (ROOT / "docs/result.schema.json").read_text()
VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA))


def test_the_published_schema_is_current(capsys):
    runpy.run_path(ROOT / "docs/generate_schema.py")
    assert capsys.readouterr().out == SCHEMA


@pytest.mark.slow
def test_every_stored_result_keeps_each_field_through_the_type_and_fits_the_schema():
    stored = find_runs([CASES], CASES)
    assert len(stored) > 15
    for folder in (*stored, RunFolder(quick(table(), "evaluation=final").path)):
        assert record_to_json(folder.record) == folder.result
        VALIDATOR.validate(folder.result)


@pytest.mark.parametrize(
    ("change", "named"),
    [({"scores": {"val": 1}}, "train"), ({"folds": "5"}, "folds"), ({"interval": [1]}, "interval")],
)
def test_a_field_of_the_wrong_shape_is_refused_by_name(change, named):
    run = quick(table())
    (run.path / "result.json").write_text(json.dumps(damaged := run.result | change))
    assert not VALIDATOR.is_valid(damaged)
    with pytest.raises(BasefitError, match=f"damaged.*{named}"):
        basefit.load(run.path)


def test_each_row_keeps_its_line_through_a_query():
    frame = table()
    run = quick(None, f"dataset.path={saved(frame)}", "dataset.query=a > 0")
    assert RunFolder(run.path).lines().tolist() == (frame.index[frame.a > 0] + 2).tolist()


def test_a_forecast_scores_both_naive_forecasts_by_name():
    y = pd.Series(np.random.default_rng(0).normal(size=200).round(3))
    frame = pd.DataFrame({"t": pd.date_range("2023", periods=200), "y": y})
    run = quick(
        frame,
        "target=forecast",
        "dataset.time=t",
        "splitter=holdout",
        "target.horizon=2",
        "evaluation.metric=mae",
    )
    errors = {
        name: (y - y.shift(lag))[run.oof.row].abs().mean()
        for name, lag in (("last known value", 2), ("seasonal value", 7))
    }
    assert run.result["heads"][0]["naive"] == pytest.approx(errors)
