"""`predict --interval`, and the coverage that a run reports."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import CASES, quick, saved, setup_of, table

import basefit
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.report.run import run_report
from basefit.runs.folder import RunFolder
from basefit.uncertainty import COVERAGE
from basefit.uncertainty.coverage import measure_coverage

FORECAST = ("target=forecast", "dataset.time=day", "splitter=time_series")


def growing(rows, seed=0):
    frame = table("regression", rows, seed, noise=0).assign(x=np.random.default_rng(seed + 9).random(rows))
    return frame.assign(y=frame.y + (1 + 9 * frame.x) * np.random.default_rng(seed + 99).normal(size=rows))


def with_coverage(frame, *overrides):
    folder = RunFolder(quick(frame, *overrides).path)
    result = folder.finished
    setup = setup_of(frame, "model=linear", "target.column=y", *overrides)
    result.parts[COVERAGE.name] = measure_coverage(setup, cross_validate(setup, train=False))
    return folder.save(result)


def warnings_of(cli, path, rows, level):
    return cli("predict", path, saved(rows), "-o", "out.csv", "--interval", level, "--json").json["warnings"]


def test_each_third_of_growing_noise_is_covered(cli):
    run, fresh = quick(growing(1500)), growing(6000, seed=1)
    assert cli("predict", run.path, saved(fresh), "--interval", "0.9", "-o", "out.csv").status == 0
    found = pd.read_csv("out.csv")
    assert list(found) == ["y", "lower", "upper"]
    assert (
        fresh.y.between(found.lower, found.upper).groupby(fresh.x * 3 // 1).mean().between(0.85, 0.95).all()
    )
    pd.testing.assert_frame_equal(run.predictions(fresh[:1], interval=0.9), found[:1])


def test_repeats_and_rows_without_weight_are_no_evidence():
    frame = table("regression", 60).assign(w=[1, 0] * 30)
    run = quick(frame, "splitter=repeated_kfold", "splitter.test.size=0", "dataset.weight=w")
    with pytest.raises(
        BasefitError, match="needs the errors of 39 independent val rows, and this run has 30"
    ):
        run.predictions(frame, interval=0.95)


def test_each_output_has_its_own_ends():
    frame = table("regression", 400).assign(z=lambda rows: 100 * rows.y)
    found = quick(frame, "target.column=[y,z]").predictions(frame, interval=0.8)
    assert (found.upper_y - found.lower_y).mean() == pytest.approx(2 * 1.282, rel=0.15)
    assert (found.upper_z - found.lower_z).mean() == pytest.approx(200 * 1.282, rel=0.15)


def test_a_random_walks_interval_grows_with_the_root_of_the_step():
    frame = pd.DataFrame({"day": range(1500), "y": np.random.default_rng(0).normal(size=1500).cumsum()})
    run = quick(frame, *FORECAST, "splitter.test.size=0", "target.steps=4", "model=dummy")
    found = run.predictions(frame, interval=0.9)
    assert (found.upper - found.lower).tolist() == pytest.approx(3.29 * np.sqrt([1, 2, 3, 4]), rel=0.15)


def test_a_final_run_has_its_parents_widths_even_when_it_is_refitted(cli):
    frame = table("regression", 200)
    run = quick(frame)
    assert cli("finalize", run.path).status == 0
    final = basefit.load(max(run.path.parent.glob("2*")))
    parents, own = (each.predictions(frame, interval=0.9) for each in (run, final))
    assert not np.allclose(own.y, parents.y)
    np.testing.assert_allclose(own.upper - own.lower, parents.upper - parents.lower, rtol=0.02)
    (final.path / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        pd.testing.assert_frame_equal(basefit.load(final.path).predictions(frame, interval=0.9), own)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["transform", "segments", "series", "months"])
def test_a_run_of_an_earlier_release_has_intervals(name):
    stored = CASES / "format-1-models"
    entry = json.loads((stored / "expected" / "runs.json").read_text())[name]
    for folder in (entry["run"], "tables"):
        shutil.copytree(stored / "outputs" / folder, f"outputs/{folder}")
    run = basefit.load(f"outputs/{entry['run']}")
    found = run.predictions(stored / entry["rows"], interval=0.8)
    middle = found[run.result["heads"][0]["column"]]
    assert ((found.lower <= middle) & (middle <= found.upper) & (found.lower < found.upper)).all()


@pytest.mark.slow
def test_a_standard_run_reports_coverage_and_width(cli):
    run = quick(table("regression", 800, noise=2), "evaluation=standard")
    own = run.result["coverage"][1]
    assert (own["level"], own["rows"]) == (0.9, 680)
    assert own["interval"][0] < 0.9 < own["interval"][1]
    errors = run.oof.y - run.oof.prediction
    assert own["width"] == pytest.approx(errors.quantile(0.95) - errors.quantile(0.05), rel=0.05)
    assert not warnings_of(cli, run.path, table("regression", 5), 0.9)
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert f"<td>90%</td><td>680</td><td>{own['covered']:.1%}</td>" in page


@pytest.mark.slow
def test_coverage_is_tried_on_later_rows_and_shows_when_their_errors_have_grown(cli):
    frame = table("regression", 1200, noise=0).assign(day=range(1200))
    frame["y"] += np.exp(frame.day / 150) * np.random.default_rng(5).normal(size=1200)
    folder = with_coverage(frame, "dataset.time=day", "splitter=time_series")
    result = folder.finished
    assert all(own.falls_short for own in result[COVERAGE])
    assert "Later errors were unlike earlier ones" in run_report(folder)
    short = f"90% intervals held as few as {result[COVERAGE][1].covered:.0%}"
    assert cli("export", folder.path, "-o", "model").status == 0
    for path in (folder.path, "model"):
        assert sum(short in warning for warning in warnings_of(cli, path, frame[-5:], 0.88)) == 1
    with pytest.warns(UserWarning, match=short):
        basefit.load(folder.path).predictions(frame[-5:], interval=0.88)


@pytest.mark.slow
def test_the_report_names_the_steps_that_were_tried():
    frame = pd.DataFrame({"day": range(400), "y": np.random.default_rng(0).normal(size=400).cumsum()})
    folder = with_coverage(frame, *FORECAST, "target.steps=7", "model=dummy")
    result = folder.finished
    assert [own.head for own in result[COVERAGE] if own.level == 0.8] == ["1", "3", "5", "7"]
    page = run_report(folder)
    assert "7 ahead" in page
    assert "Not every step was tried" in page


@pytest.mark.slow
def test_a_small_table_and_classes_have_no_coverage():
    small = with_coverage(table("regression", 12), "splitter=kfold")
    assert "too few independent val rows" in run_report(small)
    classes = quick(table(rows=60), "splitter=kfold", "evaluation=standard")
    assert "Intervals for a prediction" not in run_report(RunFolder(classes.path))


def claims(random, rows, kind):
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    paid, amount = random.logistic(size=rows) < 1.5 * frame.a - 1.8, random.gamma(4, 10 * np.exp(frame.b / 3))
    y = {
        "amounts": paid * amount,
        "refunds too": paid * (amount - 35),
        "counts": random.poisson(np.exp(frame.a - 1.5)),
        "capped": 500 - paid * amount,
    }[kind]
    return frame.assign(y=np.round(y, 2))


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("amounts", "tree"),
        ("amounts", "lightgbm"),
        ("refunds too", "tree"),
        ("counts", "knn"),
        ("capped", "knn"),
    ],
)
def test_intervals_keep_their_level_where_most_targets_share_one_value(kind, model):
    random = np.random.default_rng(3)
    run = quick(claims(random, 1500, kind), f"model={model}", "target=regression")
    new = claims(random, 4000, kind)
    for level in (0.5, 0.8, 0.9):
        ends = run.predictions(new.drop(columns="y"), interval=level)
        assert new.y.between(ends.lower, ends.upper).mean() > level - 0.02
    assert new.y.between(ends.lower, ends.upper).mean() < 0.96
    assert (ends.upper - ends.lower).mean() < np.ptp(new.y.quantile([0.02, 0.98]))
