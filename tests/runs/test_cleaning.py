import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from support import FAST, quick, saved, table

from basefit.runs.activity import AT_WORK, LOCK, at_work


def files(folder="."):
    return {path for path in Path(folder).rglob("*") if path.is_file()}


def with_status(path, status):
    record = path / "result.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": status}))


def statuses(cli):
    return [json.loads(line)["status"] for line in cli("list", "--json").out.splitlines()]


@pytest.mark.slow
def test_clean_keeps_what_a_remaining_run_needs(cli):
    Path("kinds.csv").write_text("kind,size\nred,1\ngreen,2\nblue,4\n")
    join, frame = "dataset.join.k={path:kinds.csv,by:[kind]}", table(rows=80)
    kept, gone = quick(frame, join), quick(table(rows=80, seed=1), join, "name=old").test()
    failed = quick(table(rows=80, seed=2))
    with_status(failed.path, "failed")
    (gone.path / "notes.txt").write_text("mine")
    Path("outputs/tables/mine.parquet").write_text("mine")
    assert statuses(cli) == ["ok", "ok", "failed"] and f"{kept.scores.val:.3f}" in cli("list").out

    before, planned = files(), cli("clean", "old", "--dry-run", "--json").json
    assert files() == before and planned["snapshots"]
    done = cli("clean", "old", "--json").json
    assert all(done[key] == planned[key] for key in ("runs", "snapshots", "bytes"))
    assert files(gone.path) == {gone.path / "notes.txt"} and failed.path.exists()
    assert "Removed 1 run, 1 snapshot" in cli("clean").out and not failed.path.exists()
    Path("kinds.csv").unlink()
    assert (
        cli("predict", kept.path, saved(frame), "-o", "out.csv").status == cli("test", kept.path).status == 0
    )
    assert cli("run", "--config-dir", kept.path, "--config-name", "config", "~dataset.join").status == 0
    assert cli("clean", kept.path, "latest").status == 0
    assert files("outputs/tables") == {Path("outputs/tables/mine.parquet")}
    assert {path for path in before if "ledger" in path.parts} <= files()


def test_clean_spares_a_run_at_work_and_whatever_is_no_run_of_this_project(cli):
    run = quick(table(rows=60), "name=twice")
    assert not (run.path / AT_WORK).exists()
    twin = shutil.copytree(run.path, run.path.with_name(f"{run.path.name}0"))
    shutil.copytree(run.path, "elsewhere")
    Path("outputs/link").symlink_to("../elsewhere")
    with_status(run.path, "running")
    with at_work(run.path):
        before = files()
        for name in (run.path, "twice", "outputs", "outputs/tables", "elsewhere", "link", ".", ""):
            assert cli("clean", twin, name).status == 2
        assert cli("clean").status == 0 and files() == before
    assert cli("clean", run.path).status == 2  # nothing proves that it has stopped
    (run.path / AT_WORK).touch()
    assert sorted(statuses(cli)) == ["killed", "ok"]
    (twin / "result.json").write_text("{")
    Path("outputs/link").unlink()
    assert "Kept every snapshot" in cli("clean", run.path).out and files("outputs/tables")
    assert statuses(cli) == ["unreadable"]


@pytest.mark.slow
def test_a_sweep_loses_its_failed_jobs_once_it_has_ended(cli):
    words = *FAST, f"dataset.path={saved(table(rows=60))}", "target.column=y", "model.params.C=1,-1"
    assert cli("run", "-m", *words, "hydra.sweep.dir=mine").status == 1
    with FileLock(Path("mine", LOCK)):
        assert "still running" in cli("clean").out and cli("clean", "mine").status == 2
    assert cli("clean", "--json").json["runs"] == ["mine/1"]
    assert cli("show", "mine").status == cli("test", "mine").status == 0
    assert cli("clean", "mine").status == 0 and not Path("mine").exists() and not files("outputs/tables")


@pytest.mark.slow
def test_a_run_outlasts_those_that_it_came_from(cli):
    frame = table(rows=200)

    def run_on(rows):
        return quick(None, f"dataset.path={saved(frame[:rows])}")

    def sealed(run):
        return set(run.splits.query("fold_0 == 'test'")["row"])

    first, second = run_on(100), run_on(150)
    assert second.result["config"]["splitter"]["test"]["extends"]
    before = sealed(first)
    assert cli("clean", first.path).status == 0 and len(files("outputs/tables")) == 1
    assert cli("test", second.path).status == 0
    assert cli("run", "--config-dir", second.path, "--config-name", "config").status == 0
    third = run_on(200)
    assert {row for row in sealed(third) if row < 100} == before
    final = third.finalize()
    assert cli("clean", second.path, third.path).status == 0
    for words in (
        ("show",),
        ("report",),
        ("predict", "table.csv", "-o", "out.csv"),
        ("export", "-o", "model"),
    ):
        assert cli(words[0], final.path, *words[1:]).status == 0
