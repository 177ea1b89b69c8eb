"""A value like 2.500 is read as the run's table was, whatever rows stand beside it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import basefit
from basefit.runs.folder import RunFolder
from basefit.runs.stored import StoredRun

EXACT = (
    *("model=custom", "model.estimator=sklearn.linear_model.LinearRegression", "model.preprocessing=plain"),
    *("evaluation=quick", "splitter=holdout", "workers=1"),
)
WHOLE = "p;q;n;w\n2.500;1,250;1.200;3,125\n"  # each value can be read two ways
TRUE = 2500 + 1000 * 1.25 + 1200 + 1000 * 3.125


def german(value, decimals=0):
    return f"{value:,.{decimals}f}".translate(str.maketrans(",.", ".,"))


def lines(rows, seed=0):
    """`p` has thousands, `q` three decimals and `n` no mark. Only `w` shows that the mark is a comma."""
    random = np.random.default_rng(seed)
    p, q, n, w = (random.integers(*ends, rows) for ends in ((1001, 9999), (1001, 9999), (1, 999), (11, 99)))
    cells = zip(p, q / 1000, n, w / 10, p + q + n + 100 * w, strict=True)
    return ["p;q;n;w;y", *(";".join(map(german, row, (0, 3, 0, 1, 0))) for row in cells)]


def written(text, name="new.csv"):
    Path(name).write_text(text if isinstance(text, str) else "\n".join(text) + "\n", encoding="utf-8")
    return name


def run_on(text, *overrides):
    return basefit.run(f"dataset.path={written(text, 'table.csv')}", "target.column=y", *EXACT, *overrides)


def predicted(run, text):
    return run.predict(written(text))[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*(is read as|another scale)")
def test_a_row_is_predicted_alike_whatever_is_beside_it(cli):
    run = run_on(lines(60))
    for beside in ("", "2.500;1,250;7;3,5\n", "1.250.000;1,5;7;3\n"):
        assert predicted(run, WHOLE + beside) == pytest.approx(TRUE)
    # A file from another locale proves itself.
    assert predicted(run, 'p,q,n,w\n"2,500",1.250,"1,200",3.125\n7,1.5,7,3\n') == pytest.approx(TRUE)
    numbers = pd.DataFrame({"p": [2500], "q": [1.25], "n": [1200], "w": [3.125]})
    assert run.predict(numbers)[0] == pytest.approx(TRUE)
    assert cli("export", run.path, "-o", "model").status == 0
    assert cli("predict", "model", written(WHOLE), "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv").y[0] == pytest.approx(TRUE)


@pytest.mark.slow
def test_a_step_and_a_unit_are_read_by_the_mark_too():
    table = [line.replace(";", " kg;", 1) if at else line for at, line in enumerate(lines(60))]
    run = run_on(table, "dataset.derive.sum=p + 1000 * w", "dataset.drop=[p,w]")
    assert predicted(run, WHOLE.replace("2.500", "2.500 kg")) == pytest.approx(TRUE)


@pytest.mark.slow
def test_a_column_of_points_does_not_turn_the_others():
    table = [line.replace(".", "").replace(",", ".", 1) for line in lines(60)]
    table[1] = "2500;1.25;200;3,0;6950"
    run = run_on(table)
    for row in ("2500;1.250;200;3,125", "2500;1.250;200;3,1250", "2500;1.25;200;3,125"):
        assert predicted(run, f"p;q;n;w\n{row}\n") == pytest.approx(TRUE - 1000)


@pytest.mark.slow
def test_evaluate_reads_labels_and_features_by_the_mark():
    rows = [f"{german(p)};1,250;200;3,125;{german(p + 4575)}" for p in range(2001, 2031)]
    assert run_on(lines(60)).evaluate(written(["p;q;n;w;y", *rows]))["score"] == pytest.approx(0, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["alone", "shown", "points"])
def test_a_given_test_set_is_read_as_its_table(form):
    rows = [f"{german(p)};1,250;200;3,125;{german(p + 4575)}" for p in range(2001, 2031)]
    rows += ["2.000;1,250;200;3,5;6.950"] * (form != "alone")
    rows = [row.translate(str.maketrans(",.", ".,")) for row in rows] if form == "points" else rows
    run = run_on(lines(60), f"dataset.test_path={written(['P;q;n;w;y', *rows], 'test.csv')}")
    assert run.test().result["scores"]["test"] == pytest.approx(0, abs=0.01)
    assert predicted(run.finalize(), WHOLE.replace("1.200", "200")) == pytest.approx(TRUE - 1000)


@pytest.mark.slow
@pytest.mark.parametrize("at", [0, 150, 300])
def test_one_block_of_a_long_file_shows_the_mark_for_all(monkeypatch, at):
    run = run_on([line.replace(".", "").replace(",", ".") for line in lines(60)])
    rows = ["2.500;1,250;200;3"] * 300
    rows.insert(at, "2.500;1,250;200;3,0")
    monkeypatch.setattr("basefit.data.reading.delimited.BLOCK", 1000)
    with pytest.warns(UserWarning, match="is read as") as said:
        assert run.predict(written(["p;q;n;w", *rows])) == pytest.approx([6950] * 301)
    assert "In 'p', 2.500 is read as 2500, since" in str(said[0].message)


def test_a_rare_thousand_is_found_in_a_long_table():
    table = lines(1000)
    table[2] = "2.500;1,250;1.200;3,0;7.950"
    assert StoredRun(RunFolder(run_on(table).path)).table.frame.n[1] == 1200


@pytest.mark.slow
def test_a_run_repeated_from_its_snapshot_keeps_the_marks():
    frame = pd.read_csv(written(lines(60)), sep=";", dtype=str)
    stem = basefit.run(*EXACT, data=frame, target="y").result["table"]["snapshot"]
    (path,) = Path("outputs").rglob(f"{stem}.parquet")
    again = basefit.run(f"dataset.path={path}", "target.column=y", *EXACT)
    assert predicted(again, WHOLE) == pytest.approx(TRUE)


@pytest.mark.filterwarnings("ignore:.*another scale")
def test_a_run_that_stored_no_marks_predicts_as_it_did():
    path = run_on(lines(60)).path
    stored = json.loads((path / "models.json").read_text(encoding="utf-8"))
    stored["schema"]["decimal_marks"] = {}
    stored["schema"]["reading"] |= {"keeps_decimal_marks": False, "checks_decimal_comma": False}
    written(json.dumps(stored), path / "models.json")
    assert predicted(basefit.load(path), "p;q;n;w\n2.500;1;7;3\n") == pytest.approx(2.5 + 1000 + 7 + 3000)


@pytest.mark.slow
@pytest.mark.parametrize("mark", [".", ","])
def test_what_a_column_showed_wins_over_the_other_columns(cli, mark):
    # Only every other amount has a comma, and a sample of the rows misses them all.
    random = np.random.default_rng(0)
    amounts, others = random.integers(1000, 9000, 400) + np.arange(400) % 2 / 2, random.integers(99, size=400)
    cells = [
        (german(a, 2 * (a % 1 > 0)), f"0{mark}{b:02}", str(int(2 * a + b)))
        for a, b in zip(amounts, others, strict=True)
    ]
    run = run_on(["amt;b;y", *map(";".join, cells)])
    assert json.loads((run.path / "models.json").read_bytes())["schema"]["decimal_marks"]["amt"] == ","
    assert cli("export", run.path, "-o", "model").status == 0
    for beside in ("", "1.100,50;0.2;0.37\n"):
        new = written(f"amt;b;unused\n5.250;0.37;0.37\n{beside}")
        for model in (run.path, "model"):
            said = cli("predict", model, new, "-o", "out.csv").err
            assert pd.read_csv("out.csv").y[0] == pytest.approx(10537)
            assert ("have changed their mark" in said) == (mark == "," and not beside)
    rows = [f"{german(a)};0.37;{2 * a + 37}" for a in range(2001, 2031)]
    assert cli("evaluate", run.path, written(["amt;b;y", *rows]), "--json").json["score"] < 0.01
    with pytest.warns(UserWarning, match="5.250 is read as 5.250, since its other values"):
        assert predicted(run, "amt;b\n5.250;0\n5000.5;0\n") == pytest.approx(10.5, abs=0.01)
