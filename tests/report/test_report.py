import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, quick, saved, table

import basefit
from basefit.config.words import override

MARKUP = "<img src=x onerror=alert(1)><b>房价$x$"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """The text of a report, once it has passed the checks that every report faces."""

    def read(path):
        page, faults, address = (
            browser.new_page(viewport={"width": 375, "height": 700}),
            [],
            path.resolve().as_uri(),
        )
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: faults.append(str(what)))
        page.goto(address)
        assert not faults
        assert not page.locator("img, script").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert path.stat().st_size < 2_000_000
        return page.locator("main").text_content()

    return read


def test_markup_in_names_labels_and_paths_shows_as_text(opened):
    frame = table("multiclass").rename(columns={"a": f"a{MARKUP}", "y": MARKUP})
    frame[MARKUP] = frame[MARKUP].replace("top", "_</svg><b>顶")
    path = saved(frame, f"{MARKUP}.csv")
    run = quick(
        None, override("dataset.path", path), override("target.column", MARKUP), "evaluation=standard"
    )
    text = opened(run.path / "report.html")
    assert all(words in text for words in (f"a{MARKUP}", path, "ROC", "Calibration", "Confusion"))
    assert text.count("_</svg><b>顶") >= 5
    assert MARKUP not in run._repr_html_()


def test_a_leak_stands_above_the_score(opened):
    text = opened(quick(table().eval("leak = y"), "evaluation=standard").path / "report.html")
    assert (
        text.index("Do not trust")
        < text.index("dataset.drop=[leak]")
        < text.index("Dummy")
        < text.index("Verdict")
    )
    assert "Threshold" in text


def test_a_thorough_tuned_run_shows_its_studies(opened):
    more = ("model=tree", "tuning=optuna", "tuning.trials=6", "dataset.segment=kind", "splitter=holdout")
    text = opened(quick(table("regression"), "evaluation=thorough", *more).path / "report.html")
    for part in (
        "Residuals",
        "Learning curve",
        "Bias and variance",
        "Tuning history",
        "Segments",
        "Permutation",
    ):
        assert part in text


def test_a_forecast_is_drawn_over_time(opened, cli):
    cli("run", "experiment=forecast", "evaluation=quick", "target.steps=2")
    cli("report", "-o", "out.html")
    assert "Over time" in opened(Path("out.html"))


def test_a_sweep_shows_its_ranking_curve_and_failures(opened, cli):
    cli("run", "-m", *FAST, "dataset=iris", "model=knn", "model.params.n_neighbors=0,1,5,9,90")
    cli("report", "latest", "-o", "out.html")
    text = opened(Path("out.html"))
    assert all(
        words in text for words in ("Recommended", "tie", "worse", "Validation curve", "luck", "Got 0")
    )


def test_another_tools_run_has_a_report(opened, cli):
    run = quick(table())
    cli("score", run.path, saved(run.oof, "other.csv"))
    cli("report", "-o", "out.html")
    assert "not audited" in opened(Path("out.html"))


def test_nothing_of_the_sealed_rows_appears():
    frame = table("regression").assign(id=[f"row{n}x" for n in range(300)])
    hashed = ("dataset.id=id", "splitter.test.method=hash")
    sealed = (quick(frame, *hashed).splits.fold_0 == "test").to_numpy()
    frame = frame.astype({"a": str})
    frame.loc[sealed, ["kind", "y"]] = "secret", 777_777
    frame.loc[np.flatnonzero(sealed)[0], "a"] = "secret"
    run = quick(frame, *hashed, "evaluation=standard")
    page = (run.path / "report.html").read_text()
    assert not [word for word in ("secret", "777777", "777,777", *frame.id[sealed]) if word in page]
    assert "look 1" in (basefit.load().test().path / "report.html").read_text()


def test_a_wide_table_with_many_classes_stays_small(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 400))).add_prefix("a long name " * 20)
    quick(frame.assign(y=[f"class {n % 60}" for n in range(600)]), "model=dummy")
    cli("report", "-o", "out.html")
    assert Path("out.html").stat().st_size < 300_000
