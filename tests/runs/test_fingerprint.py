from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import table

from basefit.runs.test_set.fingerprint import LabelledRows


def same(earlier, now):
    rows = replace(LabelledRows.of(now, ["y"]), copy=lambda: now.groupby(list(now)).ngroup().to_numpy())
    return rows.are(LabelledRows.of(earlier, ["y"]).fingerprint)


def coarse(seed, rows=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(3, size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=(frame.a + random.integers(3, size=rows) > 2).astype(int))


def survey(seed, rows=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((rows, 12)) < 0.3, columns=list("abcdefghijkl")).astype(int)
    return frame.assign(y=frame.a | frame.b)


def numbered(seed):
    """Any two have the same row numbers and days, and a rare class."""
    frame = table(rows=100, seed=seed)[["a", "b"]].assign(id=range(100))
    days = pd.date_range("2024-01-01", periods=100).astype("str")
    return frame.assign(day=days, y=(frame.a.rank() > 95).astype(int))


KINDS = {
    "binary": lambda seed: table("binary", 45, seed),
    "multiclass": lambda seed: table("multiclass", 45, seed),
    "regression": lambda seed: table("regression", 45, seed).round(1),
    "long": lambda seed: table("binary", 2500, seed),
    "coarse": coarse,
    "survey": survey,
    "numbered": numbered,
}
CHANGES = {
    "order": lambda frame: frame.sample(frac=1, random_state=0),
    "dropped": lambda frame: frame.drop(columns="b"),
    "added": lambda frame: frame.assign(ratio=frame.a * frame.b, region="north"),
    "changed": lambda frame: frame.assign(a=frame.a.to_numpy()[::-1]),
    "renamed": lambda frame: frame.rename(columns={"a": "age", "b": "bill"}),
    "text": lambda frame: frame.astype("str"),
    "single precision": lambda frame: frame.assign(a=frame.a.astype("float32").astype(float)),
    "labels": lambda frame: frame.assign(
        y=frame.y.map("${:.2f}".format if frame.y.dtype == float else "class {}".format)
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_known_again_after_a_change(kind):
    frame = KINDS[kind](0)
    assert [name for name, change in CHANGES.items() if not same(frame, change(frame))] == []


@pytest.mark.parametrize("kind", KINDS)
def test_other_rows_of_the_same_kind_are_not_taken_for_them(kind):
    assert not any(same(KINDS[kind](seed), KINDS[kind](seed + 1)) for seed in range(3))


def test_many_rows_that_all_have_copies_are_known_by_their_counts():
    frame = pd.concat([table(rows=1200)] * 2, ignore_index=True)
    assert same(frame, frame[::-1])


def test_one_row_with_many_copies_does_not_decide_which_class_is_which():
    frame = table(rows=60)
    common = pd.concat([frame[:1].assign(y=1 - frame.y[0])] * 100)
    assert same(frame, pd.concat([frame, common], ignore_index=True))


def test_equal_labels_and_row_numbers_do_not_make_rows_the_same():
    first, second = (table(rows=60, seed=seed).assign(id=range(60)) for seed in (0, 1))
    assert not same(first, second.assign(y=first.y))


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_another_target_of_the_same_rows_is_another_test_set(task):
    assert not same(table(task, 60), table(task, 60).assign(y=table(task, 60, seed=1).y))


def test_a_part_of_the_rows_is_known_and_a_slight_overlap_is_not():
    frame = table(rows=200)
    assert same(frame[:100], frame[:30]) and same(frame[:30], frame[:100])
    assert not same(frame[:100], frame[90:])


def measurements(seed, task="regression", rows=400):
    """Columns of very different sizes, with all their digits."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        random.lognormal(size=(rows, 6)) * [1, 30, 30, 500, 9000, 0.2], columns=list("abcdef")
    )
    y = frame.b + 10 * random.normal(size=rows)
    return frame.assign(y=y if task == "regression" else (y > 30).astype(int))


def printed(frame, digits):
    return frame.map(lambda value: float(digits % value))


ROUNDINGS = {
    **{f"{places} places": lambda frame, places=places: frame.round(places) for places in (6, 4, 2, 1, 0)},
    "3 digits": lambda frame: printed(frame, "%.3g"),
    "single precision": lambda frame: frame.astype("float32").astype(float),
    "half of the rows": lambda frame: pd.concat([frame[::2].round(1), frame[1::2]]),
    "each column its own": lambda frame: frame.round({"a": 3, "b": 0, "d": -1, "e": -2, "y": 1}),
    "and more": lambda frame: (
        frame.round(2)[::-1].drop(columns="c").rename(columns=str.upper).rename(columns={"Y": "y"})
    ),
}


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_hides_no_rows_and_joins_no_others(task, rounding):
    frame, other = measurements(0, task), measurements(1, task)
    rounded = ROUNDINGS[rounding](frame)
    assert same(frame, rounded) and same(rounded, frame) and same(frame.round(3), rounded)
    assert same(frame, pd.concat([rounded, other[rounded.columns.intersection(other.columns)]]))
    assert not same(other, rounded) and not same(rounded, other)


@pytest.mark.slow
def test_unrelated_tables_of_small_whole_numbers_are_not_the_same():
    def ratings(seed, name):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.integers(1, 6, (600, 1 + seed % 5))).add_prefix(name)
        return frame.assign(y=random.integers(2 + seed % 3, size=600))

    assert not any(same(ratings(seed, "q"), ratings(seed + 15, name)) for seed in range(15) for name in "qr")


def test_a_fingerprint_shows_no_value():
    frame = measurements(0).assign(mail=[f"user{n}@example.org" for n in range(400)])
    stored = LabelledRows.of(frame, ["y"]).fingerprint.cells
    assert b"example" not in stored and not np.isin(np.frombuffer(stored), frame.b).any()
