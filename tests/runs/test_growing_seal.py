"""A table that has grown extends the test set of the run that it grew from."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, checks, notes, prepared, quick, saved, table

import basefit
from basefit.errors import BasefitError
from basefit.runs.folder import RunFolder
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.earlier_rows import TodaysRows
from basefit.splitting.growth import LEARNED, SEALED, extended_draw


def rows(task="binary", size=600, seed=0):
    """The index names each row for the tests, and basefit never sees it."""
    return table(task, size, seed)


def sealed(run, frame):
    return set(frame.index[(run.splits["fold_0"] == "test").to_numpy()])


def next_seal(frame, *overrides):
    """The test rows, and the run that they extend, without fitting anything."""
    job = prepared(frame.reset_index(drop=True), "target.column=y", "model=linear", *overrides)
    return set(frame.index[job.seal.test]), job.table.config.splitter.test.extends


def run_on(frame, *overrides):
    return quick(frame.reset_index(drop=True), "splitter.folds=2", *overrides)


def named(run):
    return f"outputs/{run.path.name}"


def extends(run):
    return run.result["config"]["splitter"]["test"]["extends"]


def shuffled(frame, share=1.0):
    return frame.sample(frac=share, random_state=1)


def edited(frame):
    frame = frame.copy()
    frame.loc[:60, "a"] += 0.25
    frame.loc[61:90, "y"] = frame.y[:30].to_numpy()
    return shuffled(frame)


CHANGES = {
    "appended": lambda frame: frame,
    "reordered": shuffled,
    "removed": lambda frame: shuffled(frame, 0.8),
    "edited": edited,
    "renamed": lambda frame: shuffled(frame).rename(columns={"a": "first"}),
    "other columns": lambda frame: shuffled(frame).drop(columns="b").assign(d=lambda rows: rows.c**2),
}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_no_row_changes_side_however_the_table_has_changed(task):
    whole = rows(task)
    first = run_on(whole[:400])
    before = sealed(first, whole[:400])
    for name, change in CHANGES.items():
        now = change(whole)
        after, run = next_seal(now)
        assert run == named(first), name
        assert {row for row in after if row < 400} == before & set(now.index), name
        assert len(after) == pytest.approx(0.15 * len(now), abs=1), name
    assert len(next_seal(whole, "splitter.test.extends=none")[0] & before) < len(before) / 2


@pytest.mark.slow
def test_the_seal_and_the_looks_hold_over_a_chain_whose_first_runs_are_deleted(cli):
    whole, before, seen, last = rows(size=900), set(), 0, None
    for week, size in enumerate((400, 500, 700, 900), 1):
        now = shuffled(whole[:size])
        run = quick(saved(now), "splitter.folds=2")
        assert extends(run) == (last and named(last))
        assert {row for row in sealed(run, now) if row < seen} == before
        if last:
            Path(f"outputs/tables/{last.result['table']['hash']}.parquet").unlink()
            shutil.rmtree(last.path)
        stored = StoredRun(RunFolder(run.path))
        assert np.array_equal(stored.seal.test, stored.test_rows)
        assert cli("test", run.path, "--json").json["test_looks"] == week
        before, seen, last = sealed(run, now), size, basefit.load(run.path)
    again = cli("run", "--config-dir", last.path, "--config-name", "config", "--json").json
    assert (again["table"]["test_hash"], again["scores"]["val"]) == (
        last.result["table"]["test_hash"],
        last.result["scores"]["val"],
    )
    assert cli("finalize", last.path, "--json").json["final"]["test_rows"] == len(before)
    refused = cli("run", "--config-dir", last.path, "--config-name", "config", "outputs=elsewhere")
    assert refused.status == 2 and "splitter.test.extends=none" in refused.err


@pytest.mark.slow
def test_the_same_table_an_unrelated_one_and_another_seed_are_sealed_as_without_earlier_runs():
    whole = rows()
    run_on(whole[:400])
    for frame, overrides in (
        (whole[:400], ()),
        (whole[:400].assign(d=1.5), ()),
        (whole[:400], ("dataset.query=a > -1",)),
        (rows(seed=1), ()),
        (whole, ("splitter.test.seed=1",)),
    ):
        assert next_seal(frame, *overrides) == (next_seal(frame, *overrides, "outputs=empty")[0], None)


@pytest.mark.slow
def test_new_rows_follow_their_group_and_their_copies():
    whole = rows().assign(shop=np.r_[np.arange(400) % 80, np.arange(200) % 120])
    before = sealed(run_on(whole[:400], "dataset.group=shop"), whole[:400])
    after = next_seal(shuffled(whole), "dataset.group=shop")[0]
    assert {row for row in after if row < 400} == before
    assert whole.index.isin(after).astype(int).tolist() == whole.shop.isin(whole.shop[list(after)]).tolist()

    whole = rows(seed=2)
    before = sealed(run_on(whole[:400]), whole[:400])
    after = next_seal(pd.concat([whole, whole[:100].set_axis(range(600, 700))]))[0]
    assert {row - 600 for row in after if row >= 600} == {row for row in before if row < 100}


def test_an_id_keeps_a_rewritten_row_on_its_side_unless_it_was_renumbered():
    whole = rows().assign(id=[f"c{row}" for row in range(600)])
    before = sealed(run_on(whole[:400], "dataset.id=id"), whole[:400])
    rewritten = whole.copy()
    rewritten.loc[:99, ["a", "b", "c"]] += 0.5
    for now in (shuffled(rewritten), shuffled(whole).assign(id=whole.id.to_numpy())):
        assert {row for row in next_seal(now, "dataset.id=id")[0] if row < 400} == before


@pytest.mark.slow
@pytest.mark.parametrize("first_sample", [300, 450])
def test_a_row_that_a_run_lacks_returns_to_its_side(cli, first_sample):
    whole, sides = rows(size=700).assign(id=range(700)), {}
    for size, most in ((450, first_sample), (600, 300), (700, 700)):
        run = quick(saved(whole[:size]), "splitter.folds=2", "dataset.id=id", f"dataset.max_rows={most}")
        ids = StoredRun(RunFolder(run.path)).table.frame["id"].astype(int)
        now = dict(zip(ids, run.splits["fold_0"] == "test", strict=True))
        assert [row for row in now if sides.get(row, now[row]) != now[row]] == []
        sides |= now
    assert sum(sides.values()) == pytest.approx(105, abs=1)
    again = cli("run", "--config-dir", run.path, "--config-name", "config", "--json").json
    assert again["table"]["test_hash"] == run.result["table"]["test_hash"]


@pytest.mark.slow
def test_no_other_run_of_the_chain_is_compared_while_no_row_is_missing(monkeypatch):
    whole, compared, in_run = rows("regression"), [], TodaysRows.in_run
    whole.loc[:9, "y"] = np.nan
    last = [run_on(shuffled(whole[:size])) for size in (300, 400, 500)][-1]

    def counted(self, folder, screened):
        compared.append(folder.path.name)
        return in_run(self, folder, screened)

    monkeypatch.setattr(TodaysRows, "in_run", counted)
    next_seal(whole)
    assert compared == [last.path.name]


@pytest.mark.slow
def test_with_a_time_the_test_set_moves_on_but_never_back():
    whole = rows().assign(day=pd.date_range("2020-01-01", periods=600).astype(str))
    first = run_on(whole[100:500], "dataset.time=day", "splitter=time_series")
    run = run_on(whole[100:530], "dataset.time=day", "splitter=time_series")
    assert sealed(run, whole[100:530]) == set(range(465, 530))
    assert f"{named(first)} sealed, 35 are still sealed, and 25 can now be learned from" in notes(run)
    assert next_seal(whole[:530], "dataset.time=day")[0] == set(range(465, 530))


@pytest.mark.slow
def test_a_sweep_on_a_grown_table_shares_one_seal_that_its_steps_keep():
    whole = rows()
    before = sealed(run_on(whole[:400]), whole[:400])
    overrides = (*FAST, "splitter.folds=2", "dataset.derive.d=a * 2,a * b")
    sweep = basefit.sweep(*overrides, data=whole, target="y")
    first, second = (sealed(run, whole) for run in sweep.runs)
    assert first == second and {row for row in first if row < 400} == before


def test_without_the_snapshot_appended_rows_are_still_known_and_anything_else_warns():
    whole = rows()
    first = quick(saved(whole[:400]), "splitter.folds=2")
    shutil.rmtree("outputs/tables")
    assert next_seal(whole)[0] >= sealed(first, whole[:400])
    assert "seal_lost" in checks(quick(saved(shuffled(whole)), "splitter.folds=2"), "warning")


def test_a_named_run_must_share_rows():
    first = run_on(rows())
    with pytest.raises(BasefitError, match="none of this table's rows"):
        next_seal(rows(seed=1), f"splitter.test.extends={first.path}")


@pytest.mark.parametrize("seed", range(20))
def test_an_extended_draw_moves_no_row_and_splits_no_unit(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(5, 200))
    origin = random.choice(3, size, p=random.dirichlet([1, 3, 1]))
    units = random.integers(size, size=size)
    learned, held = extended_draw(origin, size // 6 + 1, [random.integers(3, size=size)], units, [seed])
    assert held[origin == SEALED].all() and not held[origin == LEARNED].any()
    assert set(units[learned]).isdisjoint(units[held])
