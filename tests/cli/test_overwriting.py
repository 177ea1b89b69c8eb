import os
import shutil
from pathlib import Path

import pytest
from support import quick, saved, table

from basefit import BasefitError
from basefit.runs.overwriting import OutputFile


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
def test_no_export_replaces_an_input_a_table_or_what_runs_keep(cli):
    frame = table(rows=100)
    other = quick(
        None,
        f"dataset.path={saved(frame[:80], 'train.csv')}",
        f"dataset.test_path={saved(frame[80:], 'held.csv')}",
        f"dataset.predict_path={saved(frame, 'new.csv')}",
        *("tuning=optuna", "tuning.trials=2", "tuning.storage=shared.log", "splitter=holdout"),
    ).test()
    run = quick(frame, "splitter=holdout")
    os.symlink("train.csv", "soft.csv")
    os.link("train.csv", "hard.csv")
    os.symlink(other.path, "folder")
    os.symlink(other.path / "result.json", "page.html")
    frame.to_parquet("unused.parquet")
    frame.to_excel("unused.xlsx")
    targets = [
        *("train.csv", "held.csv", "new.csv", "soft.csv", "hard.csv", "absent/../train.csv", "shared.log"),
        *(saved(frame, "unused.csv"), "unused.parquet", "unused.xlsx", "page.html", "outputs"),
        *("folder/oof.parquet", "folder/report.html", "folder/predictions.csv", run.path / "test.parquet"),
        *Path("outputs").glob("tables/*"),
        *Path("outputs").glob("ledger/*/*"),
    ]
    before = contents()
    for target in targets:
        for words in (["compare", "--csv"], ["compare", "--markdown"], ["report", "-o"]):
            assert cli(words[0], run.path, words[1], target).status == 2, (words, target)
        assert cli("predict", run.path, "unused.csv", "-o", target).status == 2, target
    mine = {"unused.parquet", "unused.xlsx"}
    for target in (target for target in targets if target not in mine):
        ran = cli("predict", other.path, "unused.csv", "-o", target, "--force")
        assert ran.status == 2 and "even with --force" in ran.err, target
    assert cli("compare", "--csv", "both", "--markdown", "./both").status == 2
    assert contents() == before


def test_an_input_is_known_from_another_working_directory(cli, monkeypatch):
    frame = table(rows=60).rename(columns={"a": "step"})[["step", "y"]]
    quick(None, f"dataset.path={saved(frame)}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "is an input" in cli("compare", "../outputs", "--csv", "../table.csv").err


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_an_earlier_export_is_written_over(cli, suffix):
    frame = table(rows=60).assign(**{"=id, key": range(60)})
    run = quick(frame, "dataset.id='=id, key'", "splitter=holdout")
    for more in (["--proba"], [], ["--proba"]):
        assert cli("predict", "latest", saved(frame), "-o", run.path / f"out.{suffix}", *more).status == 0
        assert cli("compare", "--csv", f"runs.{suffix}", "--markdown", "runs.txt").status == 0


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (("predict", "latest", "table.csv", "-o", "out.csv"), "out.csv"),
        (("report", "latest", "-o", "out.html"), "out.html"),
        (("report", "outputs"), "outputs/report.html"),
        (("compare", "--csv", "out.csv"), "out.csv"),
        (("compare", "--markdown", "out.md"), "out.md"),
    ],
)
def test_an_edited_output_is_the_users_until_it_is_forced(cli, words, name):
    quick(frame := table(rows=60), "splitter=holdout")
    saved(frame)
    assert cli(*words).status == cli(*words).status == 0
    written = Path(name).read_bytes()
    Path(name).write_bytes(written + b"\n")
    ran = cli(*words)
    assert ran.status == 2 and name in ran.err and "with --force (" in ran.err
    assert Path(name).read_bytes() == written + b"\n"
    assert cli(*words, "--force").status == cli(*words).status == 0
    assert Path(name).read_bytes() == written


@pytest.mark.slow
def test_a_daily_job_rewrites_its_output_from_any_run_export_and_folder(cli, monkeypatch):
    rows, out = Path(saved(table(rows=20))).absolute(), Path("calls/today.csv").absolute()
    for seed in (1, 2):
        run = quick(table(rows=60, seed=seed), "splitter=holdout")
        assert cli("predict", run.path, rows, "-o", out).status == 0
    assert cli("export", run.path, "-o", "model").status == 0
    shutil.rmtree("outputs")
    out.chmod(0o600)
    monkeypatch.chdir("calls")
    assert cli("predict", "../model", rows, "-o", "today.csv", "--proba").status == 0
    assert os.listdir() == ["today.csv"] and out.stat().st_mode & 0o777 == 0o600
    assert "is an input" in cli("predict", "../model", out, "-o", out, "--force").err


@pytest.mark.parametrize("attributes", [True, False])
def test_a_receipt_is_for_one_content_at_one_place(monkeypatch, tmp_path, attributes):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    if not attributes:
        monkeypatch.delattr(os, "setxattr", raising=False)
    Path("empty").touch()
    for name in ("first", "first", "second", "third", "empty"):
        OutputFile(Path(name)).write_text("the same")
    shutil.copy2("first", "copy")
    os.rename("second", "moved")
    Path("third").write_text("the sane")
    for name in ("copy", "moved", "third"):
        with pytest.raises(BasefitError, match="--force"):
            OutputFile(Path(name))
    late = OutputFile(Path("late"))
    Path("late").write_text("made during the work")
    with pytest.raises(BasefitError, match="--force"):
        late.write_text("ours")


def test_a_run_in_a_chosen_folder_leaves_the_users_code_alone():
    Path("project/code").mkdir(parents=True)
    Path("project/code/mine.py").touch()
    with pytest.raises(BasefitError, match="holds code already"):
        quick(table(rows=60), "splitter=holdout", "hydra.run.dir=project")
    assert os.listdir("project/code") == ["mine.py"]


@pytest.mark.slow
def test_a_chart_and_an_edited_report_are_the_users_too(cli):
    run = quick(table(rows=60), "splitter=holdout")
    chart = next(iter(run.charts.values()))
    Path("logo.html").write_text("mine")
    with pytest.raises(BasefitError, match="force=True"):
        chart.save("logo.html")
    assert chart.save("logo.html", force=True) == chart.save("logo.html")
    assert cli("report", "outputs").status == 0
    edited = Path("outputs/report.html").read_bytes() + b"<p>My remarks.</p>"
    Path("outputs/report.html").write_bytes(edited)
    run.test()
    assert Path("outputs/report.html").read_bytes() == edited
