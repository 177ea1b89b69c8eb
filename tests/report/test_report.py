import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, quick, saved, table

import basefit
from basefit.config.words import override
from basefit.report.run import write_run_report
from basefit.runs.folder import RunFolder

MARKUP = "<img src=x onerror=alert(1)><b>房价$x$"
A4_TEXT_WIDTH = 718  # pixels: 210 mm less margins of 10 mm
TEXT_OUTSIDE_ITS_PICTURE = """[...document.querySelectorAll("figure svg text, figure p, figure p span")]
.filter(text => {
  const own = text.getBoundingClientRect(), frame = text.closest("svg, figure").getBoundingClientRect();
  return own.left < frame.left - 1 || own.right > frame.right + 1
    || own.top < frame.top - 1 || own.bottom > frame.bottom + 1;
}).map(text => text.textContent)"""
WIDER_THAN_ITS_PLACE = """[...document.querySelectorAll("html, .scroll, td, th, pre, dd")]
  .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent.slice(0, 80))"""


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
        assert not page.evaluate(TEXT_OUTSIDE_ITS_PICTURE)
        page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
        page.emulate_media(media="print")
        assert not page.evaluate(TEXT_OUTSIDE_ITS_PICTURE)
        assert not page.evaluate(WIDER_THAN_ITS_PLACE)
        text = page.locator("main").text_content()
        page.close()
        return text

    return read


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_leak_stands_above_the_score(opened):
    text = opened(quick(table().eval("leak = y"), "evaluation=standard").path / "report.html")
    assert (
        text.index("Do not trust")
        < text.index("dataset.drop=[leak]")
        < text.index("Dummy")
        < text.index("Verdict")
    )
    assert "Threshold" in text


@pytest.mark.slow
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


@pytest.mark.slow
def test_long_names_stay_whole_and_classes_that_are_left_out_are_counted(opened):
    long = "客户满意度调查 customer_satisfaction_survey_response_" * 2
    frame = table("regression").rename(columns=lambda name: long + name)
    frame[f"{long}y"] = pd.qcut(frame[f"{long}y"], 14, labels=[f"{long}{n:02}" for n in range(14)]).astype(
        str
    )
    run = quick(frame, override("target.column", f"{long}y"), "splitter=holdout")
    write_run_report(RunFolder(run.path), Path("out.html"))
    text = opened(Path("out.html"))
    assert text.count("The 10 largest of 14 classes are drawn; 4 left out.") == 3 and "(2 more)" in text
    legend = re.findall(r'<p class="legend">.*?</p>', Path("out.html").read_text(), re.DOTALL)[1]
    assert len(set(re.findall(rf"{long}\d\d", legend))) == 10


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "shift"), [(-3e5, 0), (1e-4, 1000)])
def test_long_numbers_stay_inside_their_chart(opened, scale, shift):
    run = quick(table("regression").eval(f"y = y * {scale} + {shift}"), "splitter=holdout")
    write_run_report(RunFolder(run.path), Path("out.html"))
    assert "Residuals" in opened(Path("out.html"))


def test_the_worst_row_is_named_by_its_line_in_the_file(cli):
    frame = table("regression", rows=60)
    frame.loc[41, "y"] = 5000
    Path("t.csv").write_text(frame.to_csv(index=False))
    quick(None, "dataset.path=t.csv", "dataset.query=c > -1 or y > 99", "splitter.test.size=0")
    cli("report", "-o", "out.html")
    worst = Path("out.html").read_text().partition("line in the file")[2]
    assert re.findall(r"<td>(.*?)</td>", worst)[:2] == ["43", "5000"]


@pytest.mark.slow
def test_a_forecast_names_its_naive_rivals_and_each_steps_distance(opened, cli):
    # On a line of slope 1, the last known value is off by the distance.
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "y": np.arange(200.0)})
    forecast = (
        "target=forecast",
        "dataset.time=day",
        "target.horizon=3",
        "target.steps=2",
        "splitter=time_series",
    )
    quick(frame, *forecast, "evaluation.metric=mae")
    cli("report", "-o", "out.html")
    page = opened(Path("out.html"))
    for text in (page, cli("show").text):
        assert "last known value 3.500, seasonal value 7.000" in text
        assert "3 ahead" in text and "4 ahead" in text and "1 ahead" not in text
    assert "Over time" in page and "mae by step ahead" in page


@pytest.mark.slow
def test_a_sweeps_report_links_to_its_runs_and_follows_a_test(opened, cli):
    long = "很长的名字_a_column_with_a_long_name_" * 3
    data = (
        f"dataset.path={saved(table().rename(columns={'b': long + 'b', 'c': long + 'c'}))}",
        "target.column=y",
    )
    cli("run", "-m", *FAST, *data, "splitter=holdout", f"dataset.drop={long}b,{long}c")
    Path("report.html").write_text("the user's own")
    report = Path(cli("report", "--json").json["report"])
    cli("report", "outputs")
    before = opened(report)
    assert "sealed" in before and f"{long}b" in before and f"{long}c" in before
    links = re.findall(r'<a href="(.*?)"', report.read_text())
    assert sorted(links) == ["0/report.html", "1/report.html"]
    assert all("linear predicts y" in (report.parent / link).read_text() for link in links)

    tested = cli("test", "latest", "--json").json
    for text in (opened(report), Path("outputs/report.html").read_text()):
        assert "sealed" not in text and "look 1" in text and f"{tested['scores']['test']:.3f}" in text
    assert Path("report.html").read_text() == "the user's own"
    other = report.parent / str(1 - tested["job"])
    assert "1 earlier look" in cli("show", other).text
    assert "1 earlier look" in basefit.load(other)._repr_html_()


@pytest.mark.slow
def test_a_sweep_shows_its_ranking_curve_and_failures(opened, cli):
    cli("run", "-m", *FAST, "dataset=iris", "model=knn", "model.params.n_neighbors=0,1,5,9,90")
    cli("report", "latest", "-o", "out.html")
    text = opened(Path("out.html"))
    assert all(
        words in text for words in ("Recommended", "tie", "worse", "Validation curve", "luck", "Got 0")
    )
    for account in (text, cli("show").text):
        assert re.findall(r"Val is best at (\d+)|Recommended: knn n_neighbors=(\d+)", account) in (
            [("9", ""), ("", "9")],
            [("", "9"), ("9", "")],
        )
        assert "overfits at 1" in account and "A tie at 1 is no reason to pick it" in account
        assert not re.search("simpler|provisional|inconclusive|Verdict", account)


@pytest.mark.slow
def test_another_tools_run_has_a_report(opened, cli):
    run = quick(table())
    cli("score", run.path, saved(run.oof, "other.csv"))
    cli("report", "-o", "out.html")
    assert "not audited" in opened(Path("out.html"))


@pytest.mark.slow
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


@pytest.mark.slow
def test_no_output_quotes_sealed_cells_before_the_test_set_is_opened(cli):
    frame = table(rows=400).astype({"a": str})
    frame.loc[350, "a"] = "secret"
    Path("held.csv").write_text("secret report\n\n" + frame[300:].to_csv(index=False))
    run = quick(frame[:300], "dataset.test_path=held.csv", "splitter=holdout")
    cli("report", "-o", "out.html")
    for text in (cli("show", "--full").text, Path("out.html").read_text()):
        assert "secret" not in text
        assert "1 value among the sealed rows" in text and "Skipped above the header." in text
    assert "secret" not in (run.path / "result.json").read_text()


@pytest.mark.slow
def test_a_wide_table_with_many_classes_stays_small(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 400))).add_prefix("a long name " * 20)
    quick(frame.assign(y=[f"class {n % 60}" for n in range(600)]), "model=dummy")
    cli("report", "-o", "out.html")
    assert Path("out.html").stat().st_size < 300_000


@pytest.mark.slow
def test_a_phone_shows_scores_and_verdicts_first_and_a_dark_system_gets_dark_charts(browser, cli):
    cli("run", "-m", *FAST, "dataset=iris", "model=tree", "model.params.min_samples_leaf=1,5,30")
    page = browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark")
    page.goto(next(Path("outputs").glob("*/report.html")).resolve().as_uri())
    for name in ("val", "verdict"):
        box = page.locator(".ranking").get_by_text(name, exact=True).bounding_box()
        assert box["x"] + box["width"] <= 375

    def brightness(selector, colour):
        style = page.locator(selector).first.evaluate(f"part => getComputedStyle(part).{colour}")
        return np.mean([int(number) for number in re.findall(r"\d+", style)[:3]])

    for behind in (("html", "backgroundColor"), ("main", "backgroundColor"), ("figure > svg path", "fill")):
        assert brightness(*behind) < 50
    assert min(brightness("h1", "color"), brightness("figure svg text", "fill")) > 200
    page.close()
