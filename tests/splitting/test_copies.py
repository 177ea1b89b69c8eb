import numpy as np
import pandas as pd
import pytest
from support import prepared, saved, table

from basefit.splitting.seal import seal_test_set


def with_blocks(task, blocks, size, rows=2000, labels=None):
    """The first rows stand in blocks of equal features, each row with a label drawn anew."""
    frame = table(task, rows)
    frame.loc[: blocks * size - 1, ["a", "b", "c"]] = (
        -9.0 - np.arange(blocks * size)[:, None] // size + [0, 0, 0]
    )
    frame.loc[: blocks * size - 1, "kind"] = "red"
    if labels:
        frame.loc[: blocks * size - 1, "y"] = np.random.default_rng(1).choice(labels, blocks * size)
    return frame


def prepare(frame, *overrides):
    return prepared(frame, "target.column=y", "splitter=kfold", *overrides)


def sides(split, rows):
    side = np.full(rows, -1)
    for number, fold in enumerate(split.folds):
        side[fold.val] = number
    return side


@pytest.mark.parametrize(("blocks", "size"), [(1, 150), (3, 60), (12, 25), (40, 8), (100, 3)])
@pytest.mark.parametrize(
    ("task", "labels"), [("binary", None), ("multiclass", None), ("regression", [0.0, 0.0, 5.0, 9.0])]
)
def test_a_label_has_no_say_in_where_the_rows_of_a_block_go(task, labels, blocks, size):
    frame = with_blocks(task, blocks, size, labels=labels)
    frame = pd.concat([frame, frame[-400:]], ignore_index=True)
    made = prepare(frame)
    side = sides(made.split, len(frame))
    assert (side[1600:2000] == side[2000:]).all()
    rows = pd.DataFrame({"block": frame.a, "y": frame.y, "side": side})[: blocks * size].reset_index()
    pairs = rows.merge(rows, on="block").query("index_x < index_y")
    together = (pairs.side_x == pairs.side_y).groupby(pairs.y_x == pairs.y_y).mean()
    assert together[True] == pytest.approx(together[False], abs=0.15)
    # The inner splits go by these codes.
    codes = pd.Series(made.seal.roles.copy[: blocks * size]).groupby(rows.block).nunique()
    assert set(codes) <= {1, size}


def test_a_block_of_one_label_that_dwarfs_all_others_is_a_common_case():
    side = sides(prepare(with_blocks("binary", 1, 80, labels=[1])).split, 2000)
    assert len(set(side[:80])) == 6


def test_an_oversampled_class_stays_together_beside_a_mixed_block():
    frame = with_blocks("binary", 1, 100)
    rare = frame[100:].query("y == 1")[:8]
    frame = pd.concat([frame, rare.loc[rare.index.repeat(30)]], ignore_index=True)
    side = pd.Series(sides(prepare(frame).split, len(frame)))
    assert side[:100].nunique() == 6
    assert (side[2000:].groupby(frame.a[2000:]).nunique() == 1).all()


def test_a_few_copies_that_disagree_stay_together_and_leave_the_test_rows_as_they_were():
    frame = table(rows=2000)
    frame = pd.concat([frame, frame[:200], frame[200:203].eval("y = 1 - y")], ignore_index=True)
    made = prepare(frame)
    assert np.array_equal(made.seal.test, seal_test_set(made.table, by_label=True).test)
    assert np.array_equal(made.seal.roles.copy[200:203], made.seal.roles.copy[2200:])


def test_copies_of_a_lone_text_column_stay_together():
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in random.integers(500, size=9)) for _ in range(200)]
    once = pd.DataFrame({"text": texts, "y": random.integers(2, size=200)})
    side = sides(prepare(pd.concat([once] * 2, ignore_index=True)).split, 400)
    assert (side[:200] == side[200:]).all()


def test_no_row_to_fit_on_is_a_copy_of_a_hashed_test_row():
    frame = pd.concat([table()] * 2, ignore_index=True).assign(id=range(600))
    seal = prepare(frame, "dataset.id=id", "splitter.test.method=hash").seal
    assert set(frame.a[seal.rows]) == set(frame.a) - set(frame.a[seal.test])


def answers(seed, rows):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        (random.normal(size=(rows, 1)) + random.normal(size=(rows, 7)) / 2).round().clip(-2, 2)
    )
    return frame.add_prefix("q").assign(y=(frame.sum(axis=1) + random.logistic(size=rows) / 2 > 0) * 1)


@pytest.mark.parametrize(
    ("train", "test", "copied"),
    [
        (table(), pd.concat([table()[:30].round(2), table(seed=1)]), "30 test rows"),
        (pd.concat([table()] * 2)[:500], table()[200:], "100 test rows"),
        (answers(0, 1200), answers(1, 400), None),
        (answers(0, 1200), answers(0, 1200)[:400], "test rows"),
    ],
    ids=["rounded", "oversampled before the split", "coarse and fresh", "coarse and copied"],
)
def test_a_given_test_set_is_an_error_only_if_it_holds_train_rows(train, test, copied):
    findings = prepare(train, f"dataset.test_path={saved(test)}").seal.findings
    errors = [finding.message for finding in findings if finding.level == "error"]
    assert copied in errors[0] if copied else not errors


@pytest.mark.parametrize(("labels", "kept"), [([0] * 99 + [1], True), ([0, 1], False)])
def test_other_rows_are_sealed_only_if_a_block_was_parted_to_some_effect(labels, kept):
    frame = with_blocks("binary", 1, 700 if kept else 150, labels=labels)
    made = prepare(pd.concat([frame, frame[-20:]], ignore_index=True))
    assert np.array_equal(made.seal.test, seal_test_set(made.table, by_label=True).test) == kept


ONCE = table(rows=250)
DISGUISES = {
    "a date": (ONCE.assign(on="2024-01-01"), ONCE.assign(on="2024-02-01"), ()),
    "a dropped source": (ONCE.assign(by="app"), ONCE.assign(by="web"), ("dataset.drop=[by]",)),
    "a weight": (ONCE.assign(w=ONCE.a.abs()), ONCE.assign(w=ONCE.b.abs()), ("dataset.weight=w",)),
    "a group": (ONCE.assign(g=range(250)), ONCE.assign(g=range(250, 500)), ("dataset.group=g",)),
    "rounding": (ONCE, ONCE.round(2), ()),
    "spelling and a source": (ONCE.assign(by="app"), ONCE.assign(by="web", kind=ONCE.kind.str.upper()), ()),
}


@pytest.mark.parametrize("way", DISGUISES)
def test_copies_from_a_second_export_stay_with_their_originals(way):
    *exports, overrides = DISGUISES[way]
    side = sides(prepare(pd.concat(exports, ignore_index=True), *overrides).split, 500)
    assert (side[:250] == side[250:]).all()


@pytest.mark.parametrize("way", ["a dropped source", "a weight", "a group"])
def test_a_given_test_set_cannot_hide_train_rows_behind_a_column_that_no_model_reads(way):
    train, test, overrides = DISGUISES[way]
    findings = prepare(train, f"dataset.test_path={saved(test[:60])}", *overrides).seal.findings
    assert [f.message[:12] for f in findings if f.level == "error"] == ["60 test rows"]


def test_rows_that_differ_in_one_column_by_design_are_no_copies():
    grid = pd.MultiIndex.from_product([range(4)] * 5, names=list("abcde")).to_frame(index=False)
    repeated = pd.concat([ONCE.assign(dose=1), ONCE.assign(dose=2, y=table(rows=250, seed=1).y)])
    for frame in (grid.assign(y=(grid.a + grid.b > 3) * 1), repeated.reset_index(drop=True), answers(0, 900)):
        assert not any("differ only" in note for note in prepare(frame).seal.notes)


def test_the_classes_of_a_case_in_a_table_of_counts_stay_together():
    rows = pd.DataFrame(np.random.default_rng(0).integers(4, size=(2000, 5)), columns=list("abcdy"))
    counts = rows.assign(y=rows.y % 2).value_counts().reset_index()
    side = pd.Series(sides(prepare(counts, "dataset.weight=count").split, len(counts)))
    assert (side.groupby([counts[name] for name in "abcd"]).nunique() == 1).all()
