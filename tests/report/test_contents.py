import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, quick, saved, table

from basefit.errors import BasefitError
from basefit.report.run import run_report
from basefit.runs.folder import RunFolder


def text_of(page):
    page = page.read_text() if isinstance(page, Path) else page
    return " ".join(re.sub(r"<[^>]*>", " ", page).replace("&#39;", "'").split())


@pytest.mark.slow
def test_named_slices_reach_the_report_with_the_share_acted_on_and_both_error_rates(cli):
    frame = table(rows=600).assign(sex=lambda rows: np.where(rows.a + rows.c > 0, "f", "m"))
    run = quick(frame, "dataset.drop=[sex]", "evaluation.slices=[Sex]")
    rows = run.oof[frame.sex[run.oof.row].to_numpy() == "f"]
    acted, missed = rows.prediction.mean(), 1 - rows.prediction[rows.y == 1].mean()
    assert [found["value"] for found in sorted(run.result["slices"]["slices"], key=str)] == ["f", "m"]
    assert f"y = 1 is predicted for {acted:.0%} of the rows with sex = f" in cli("show", run.path).text
    cli("report", run.path)
    stored = (run.path / "result.json").read_bytes()
    cli("slice", run.path, "kind", "--metric", "log_loss")
    text = text_of(run.path / "report.html")
    rates = rf"sex = f {acted:.1%} \S+ {missed:.1%} \S+ {rows.prediction[rows.y == 0].mean():.1%}"
    assert re.search(rates, text) and "kind = red" in text
    assert "share acted on false-negative rate false-positive rate" in text
    assert (run.path / "result.json").read_bytes() == stored


def test_slices_of_no_column_are_refused_before_the_fit():
    with pytest.raises(BasefitError, match=r"evaluation\.slices names 'knd'.*Did you mean 'kind'"):
        quick(table(), "evaluation.slices=knd")
    assert not list(Path().glob("outputs/*/result.json"))


@pytest.mark.slow
def test_costs_are_worded_with_the_classes_and_a_reversed_class_is_pointed_out(cli):
    frame = table().assign(y=lambda rows: np.where(rows.a > 0.6, "bad", "good"))
    run = quick(frame, "evaluation.costs={fp:1,fn:5}", "target.positive=bad")
    text = text_of(run_report(RunFolder(run.path)))
    assert "Predicting 'good' for a row that is 'bad' (a false negative) costs 5." in text
    assert "over acting on everyone" in text and "act on everyone: always 'bad'" in text
    assert "commoner" not in text
    reversed_ = quick(frame, "evaluation.costs={fp:1,fn:5}", "target.positive=good")
    assert "if the dear miss is a 'bad', set target.positive=bad" in cli("show", reversed_.path).text


@pytest.mark.slow
def test_a_forecasts_test_score_stands_beside_the_naive_ones_of_the_same_rows(cli):
    y = np.arange(200.0) ** 2 / 100
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "y": y})
    words = ("target=forecast", "dataset.time=day", "target.steps=2", "splitter=holdout")
    run = quick(frame, *words, "evaluation.metric=mae").test()
    rows = np.flatnonzero(run.splits.fold_0 == "test")
    last = [np.mean(y[rows] - y[rows - step]) for step in (1, 2)]
    assert run.result["naive_test"]["last known value"] == pytest.approx(last)
    for text in (text_of(run_report(RunFolder(run.path))), cli("show", run.path).text):
        assert f"on test: last known value {np.mean(last):.3f}" in text
        assert "on val: last known value" in text


@pytest.mark.slow
def test_a_sweep_writes_its_report_and_a_look_reaches_every_report_of_the_table(cli):
    data = (*FAST, f"dataset.path={saved(table())}", "target.column=y", "splitter=holdout")
    alone = Path(cli("run", *data, "--json").json["run"])
    cli("report", alone)
    first, second = (Path(cli("run", "-m", *data, "seed=1,2", "--json").json[0]["run"]).parent for _ in "ab")
    pages = [folder / "report.html" for folder in (alone, first, first / "0", first / "1")]
    assert not any("earlier look" in text_of(page) for page in pages)
    cli("test", second)
    assert "look 1" in text_of(second / "report.html")
    assert all("1 earlier look" in text_of(page) for page in pages)
    cli("finalize", second)
    assert "A final run was fitted" in text_of(pages[0])
    assert text_of(pages[0]) == text_of(run_report(RunFolder(alone)))
    cli("run", *data, "evaluation=final")
    assert all("2 earlier looks" in text_of(page) for page in pages)


@pytest.mark.slow
def test_the_confusion_table_counts_every_repeat():
    run = quick(table(), "splitter=repeated_kfold")
    counts = pd.crosstab(run.oof.y, run.oof.prediction).to_numpy()
    text = text_of(run_report(RunFolder(run.path)))
    assert "0 {} {} 1 {} {}".format(*counts.ravel()) in text
    assert f"{len(run.oof)} predictions of {run.oof.row.nunique()} rows" in text
