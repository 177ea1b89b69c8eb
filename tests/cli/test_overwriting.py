import os
from pathlib import Path

import pytest
from support import quick, saved, table


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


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
    assert cli("compare", "--csv", "both", "--markdown", "./both").status == 2
    assert contents() == before


def test_an_input_is_known_from_another_working_directory(cli, monkeypatch):
    frame = table(rows=60).rename(columns={"a": "step"})[["step", "y"]]
    quick(None, f"dataset.path={saved(frame)}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "is an input" in cli("compare", "../outputs", "--csv", "../table.csv").err


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_an_earlier_export_is_written_over(cli, suffix):
    frame = table(rows=60).assign(**{"=id, key": range(60)})
    run = quick(frame, "dataset.id='=id, key'", "splitter=holdout")
    for more in (["--proba"], [], ["--proba"]):
        assert cli("predict", "latest", saved(frame), "-o", run.path / f"out.{suffix}", *more).status == 0
        assert cli("compare", "--csv", f"runs.{suffix}", "--markdown", "runs.txt").status == 0
