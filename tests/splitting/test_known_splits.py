import numpy as np
import pandas as pd
import pytest
from support import case, checks, prepared, quick, table

from basefit import BasefitError


def parts(frame, *overrides):
    split = prepared(frame, *overrides).split
    return split.folds[0].train, split.folds[0].val, split.test


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize(("rows", "sizes"), [(100, [70, 15, 15]), (10, [7, 1, 2])])
def test_holdout_sizes(task, rows, sizes):
    metric = "evaluation.metric=" + ("log_loss" if task == "binary" else "rmse")  # one val row has no AUC
    assert list(map(len, parts(table(task, rows), "target.column=y", "splitter=holdout", metric))) == sizes


def test_each_stratum_is_split_evenly():
    frame = case("types")
    found = parts(frame, "target.column=target", "splitter=holdout", "splitter.stratify=[type]")
    assert [set(frame.type[rows].value_counts()) for rows in found] == [{14}, {3}, {3}]


def test_nested_strata_keep_the_totals_exact():
    frame = case("types")
    found = parts(frame, "target.column=target", "splitter=holdout", "splitter.stratify=[type,target]")
    assert list(map(len, found)) == [70, 15, 15]
    sizes = [frame.iloc[rows].groupby(["type", "target"]).size() for rows in found]
    assert [len(own) for own in sizes] == [10, 10, 10]
    assert [set(own) for own in sizes] == [{7}, {1, 2}, {1, 2}]


@pytest.mark.parametrize(
    ("stratify", "counts"),
    [
        ("false", [[11, 13, 6], [8, 12, 10], [10, 11, 9], [7, 9, 14], [12, 5, 13]]),
        ("auto", [[10, 10, 10]] * 5),
    ],
)
def test_random_splits_of_iris(stratify, counts):
    shuffle = ("splitter=shuffle", "splitter.val_size=0.2", "splitter.test.size=0", "splitter.copies=free")
    split = prepared(None, "dataset=iris", *shuffle, f"splitter.stratify={stratify}").split
    assert [np.bincount(fold.val // 50).tolist() for fold in split.folds] == counts


def test_repeated_folds_put_each_row_in_val_once_a_repeat():
    split = prepared(table(), "target.column=y", "splitter=repeated_kfold").split
    times = np.bincount(np.concatenate([fold.val for fold in split.folds]), minlength=300)
    assert len({tuple(fold.val) for fold in split.folds}) == 15
    assert set(np.delete(times, split.test)) == {3}
    assert not times[split.test].any()


def test_time_ordered_folds():
    frame = case("times")
    timed = ("target.column=sales", "dataset.time=time")
    split = prepared(frame, *timed, "splitter=time_series", "splitter.folds=3", "splitter.test.size=0").split
    assert [frame.time[fold.train].max() for fold in split.folds] == [24, 49, 74]
    assert [sorted(frame.time[f.val]) for f in split.folds] == [list(range(n, n + 25)) for n in (25, 50, 75)]
    spans = [(frame.time[r].min(), frame.time[r].max()) for r in parts(frame, *timed, "splitter=holdout")]
    assert spans == [(0, 69), (70, 84), (85, 99)]


def test_a_binned_number_is_a_stratum_and_no_feature(real_table):
    path, edges = real_table("california_housing"), [0, 1.5, 3, 4.5, 6, np.inf]
    made = prepared(
        None,
        f"dataset.path={path}",
        "target.column=median_house_value",
        "splitter.test.size=0.2",
        "splitter.stratify=[median_income]",
        "splitter.bins={median_income:[0,1.5,3,4.5,6,inf]}",
    )
    frame = pd.read_csv(path)
    shares = pd.cut(frame.median_income[made.split.test], edges).value_counts(normalize=True, sort=False)
    assert len(made.split.test) == 4128
    assert shares.to_numpy() == pytest.approx([0.0398, 0.3188, 0.3506, 0.1763, 0.1144], abs=0.0005)
    assert [row["test"] for row in made.split.strata] == pytest.approx(shares.tolist())
    assert set(made.setup.task.heads[0].samples.X) == set(frame) - {"median_house_value"}


@pytest.mark.slow
def test_no_row_changes_side_of_a_hash_split():
    whole = table(rows=4000).assign(id=[f"c{n}" for n in range(4000)])
    grown = whole.sample(frac=1, random_state=0, ignore_index=True)
    hashed = ("target.column=y", "dataset.id=id", "splitter.test.method=hash")
    before, after = (set(frame.id[parts(frame, *hashed)[2]]) for frame in (whole[:2000], grown))
    assert after & set(whole.id[:2000]) == before
    assert len(after - before) / 2000 == pytest.approx(0.15, abs=0.025)


@pytest.mark.slow
def test_the_test_rows_ignore_model_splitter_seed_and_features():
    changes = ["model=tree", "splitter=holdout", "splitter=shuffle", "seed=7", "dataset.drop=[a,b]"]
    expected = parts(table(), "target.column=y")[2]
    for change in changes:
        assert np.array_equal(parts(table(), "target.column=y", change)[2], expected)
    assert not np.array_equal(parts(table(), "target.column=y", "splitter.test.seed=1")[2], expected)


def test_a_class_of_one_row_is_refused_with_a_way_out():
    frame = table(rows=100).assign(y=["A"] * 60 + ["B"] * 39 + ["C"])
    with pytest.raises(BasefitError, match=r"only 1 row: C\..*dataset\.query"):
        quick(frame)
    assert quick(frame, "dataset.query=`y` not in ['C']").result["rows"]["total"] == 99


def test_too_few_groups_are_refused_with_both_numbers():
    frame = table().assign(shop=np.arange(300) % 3)
    with pytest.raises(BasefitError, match=r"3 'shop' groups .* 5 folds"):
        quick(frame, "dataset.group=shop", "splitter.test.size=0")


def test_group_with_time_counts_the_rows_that_it_costs():
    random = np.random.default_rng(0)
    frame = table(rows=600).assign(shop=random.integers(30, size=600), day=random.integers(60, size=600))
    run = quick(frame, "dataset.group=shop", "dataset.time=day", "splitter=holdout")
    counted = [int(note.split()[0]) for note in run.result["notes"] if "unused" in note]
    assert sum(counted) == (run.splits.fold_0 == "unused").sum() > 0
    assert "costly_split" in checks(run)


@pytest.mark.slow
def test_copies_stay_together_whatever_is_dropped():
    once = table(rows=150)
    frame = pd.concat([once, once[:50]], ignore_index=True).assign(id=range(200))
    splits = quick(frame, "dataset.drop=[a,b]").splits.drop(columns="row").to_numpy()
    assert (splits[:50] == splits[150:]).all()
    assert "copies" in checks(quick(frame, "splitter.copies=free"), "warning")


def test_rows_equal_by_chance_are_no_copies():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(2, size=(400, 4)), columns=[*"abc", "y"])
    run = quick(frame)
    assert "copies" not in checks(run)
    assert {fold["val_rows"] for fold in run.result["folds"]} == {68}


@pytest.mark.slow
def test_a_given_test_set_and_given_folds():
    frame = table()
    frame[200:].to_csv("test.csv", index=False)
    run = quick(frame[:200], "dataset.test_path=test.csv")
    assert run.splits.row[run.splits.fold_0 == "test"].tolist() == list(range(200, 300))
    given = frame.assign(part=np.resize(["0", "1", "2", "test"], 300))
    splits = quick(given, "splitter=predefined", "splitter.column=part").splits
    for fold in range(3):
        expected = given.part.map({str(fold): "val", "test": "test"}).fillna("train")
        assert splits[f"fold_{fold}"].tolist() == expected.tolist()


def test_copies_across_given_sets_are_an_error():
    frame = table()
    frame[180:].to_csv("test.csv", index=False)
    assert "copies" in checks(quick(frame[:200], "dataset.test_path=test.csv"), "error")
