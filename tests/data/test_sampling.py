import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import config_of, quick, saved, table

from basefit.data import limits
from basefit.data.loading import load_table
from basefit.data.reading import arrow, delimited
from basefit.data.reading.hashing import row_hashes
from basefit.data.reading.rows import Rows
from basefit.data.reading.sampling import RowSample
from basefit.data.source_table import read_table_rows
from basefit.errors import BasefitError

FRAME = table(rows=2000).assign(id=np.arange(2000), user=np.random.default_rng(1).integers(200, size=2000))


def drawn(source, *overrides, size=300):
    config = config_of("target.column=y", f"dataset.max_rows={size}", *overrides)
    return load_table(config, source) if isinstance(source, pd.DataFrame) else load_table(config)


def of_path(path, *overrides, size=300):
    return drawn(None, f"dataset.path={path}", *overrides, size=size).frame


@pytest.mark.slow
@pytest.mark.parametrize("role", ["dataset.id=id", "dataset.group=user"])
def test_every_source_gives_the_same_sample_whatever_its_blocks(role, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 20_000)
    monkeypatch.setattr(arrow, "BATCH_ROWS", 300)
    (
        saved(FRAME),
        FRAME.set_index("id").to_parquet("t.parquet", row_group_size=700),
        FRAME.to_feather("t.feather"),
    )
    FRAME.to_parquet("parts", partition_cols=["kind"], index=False)
    with closing(sqlite3.connect("t.db")) as connection:
        FRAME[::-1].to_sql("t", connection, index=False)
    sources = [(f"dataset.path={path}",) for path in ("table.csv", "t.parquet", "t.feather", "parts")]
    sources += [
        ("dataset.sql=from 'table.csv'",),
        ("dataset.sql=select * from t", "dataset.url=sqlite:///t.db"),
    ]
    ids = drawn(FRAME, role).frame.id
    assert 270 < len(ids) <= 300
    for source in sources:
        found = drawn(None, *source, role)
        frame = found.frame.sort_values("id", ignore_index=True)[list(FRAME)]
        assert frame.equals(FRAME[FRAME.id.isin(ids)].reset_index(drop=True)), source
        assert f"a sample of {len(ids)} of the 2,000 rows" in " ".join(found.notes)


def test_a_group_is_whole_in_every_spelling_and_rows_without_one_are_drawn_singly():
    spelled = np.where(FRAME.id % 2, "Äb ", "äB  ") + FRAME.user.astype(str)
    frame = FRAME.assign(name=pd.Series(spelled).mask(FRAME.user < 100))
    sample = drawn(frame, "dataset.group=name").frame
    named = sample[sample.name.notna()]
    assert named.id.tolist() == frame.id[frame.user.isin(named.user)].tolist()
    assert 100 < sample.name.isna().sum() < 220


def test_a_key_has_one_hash_as_a_number_and_as_text():
    forms = ([7, -3], [7.0, -3.0], ["7", "-3"], ["7.0", "-3.00"])
    assert len({tuple(row_hashes(pd.DataFrame({"key": form}))) for form in forms}) == 1
    blanks = (pd.Series([np.nan, 1]), pd.Series([None, "1"], dtype="str"))
    assert len({tuple(row_hashes(blank.to_frame())) for blank in blanks}) == 1


@settings(max_examples=40)
@given(st.lists(st.text("abé", min_size=1, max_size=30), unique=True))
def test_different_texts_have_different_hashes_whatever_stands_beside_them(texts):
    frame = pd.DataFrame({"key": texts}, dtype="str")
    hashes = row_hashes(frame).tolist()
    assert len(set(hashes)) == len(texts) and hashes[1:] == row_hashes(frame[:0:-1]).tolist()[::-1]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("role", [(), ("dataset.id=id",), ("dataset.group=user",)])
def test_as_a_folder_grows_no_old_row_comes_into_the_sample(suffix, role):
    def add(name, rows):
        getattr(rows, f"to_{suffix}")(f"logs/{name}.{suffix}", index=False)

    Path("logs").mkdir()
    add("b", FRAME[:800]), add("c", FRAME[800:1600])
    before = set(of_path("logs", *role).id)
    add("a", FRAME[1600:])
    after = set(of_path("logs", *role).id)
    assert after - set(FRAME.id[1600:]) < before and len(after & before) > 200


@settings(max_examples=25)
@given(st.integers(1, 60), st.integers(1, 40), st.integers(0, 99))
def test_the_sample_is_the_lowest_hashes_in_any_blocks(size, block, seed):
    frame = pd.DataFrame({"id": np.random.default_rng(seed).permutation(1000)[:50]})
    blocks = (Rows(frame[start : start + block], "position") for start in range(0, 50, block))
    found = pd.concat(rows.frame for rows in RowSample(size, ("id",)).drawn(blocks))
    assert found.index.tolist() == sorted(np.argsort(row_hashes(frame))[:size])


@pytest.mark.parametrize("keys", [(), ("id",), ("name",)])
def test_the_sample_is_even_over_the_table_and_has_no_period(keys):
    frame = pd.DataFrame({"id": np.arange(100_000)}).assign(name=lambda rows: "user " + rows.id.astype(str))
    (rows,) = RowSample(5000, keys).drawn([Rows(frame, "position")])
    for bins in (rows.frame.id // 5000, rows.frame.id % 16, rows.frame.id % 7):
        assert stats.chisquare(np.bincount(bins)).pvalue > 0.001


def test_series_and_the_rows_of_an_aggregate_stay_whole():
    sums = drawn(FRAME, "dataset.aggregate={by:[user],functions:{y:sum}}").frame.astype(int)
    assert sums.y.tolist() == FRAME.groupby("user").y.sum()[sums.user].tolist()
    config = config_of(
        "target=forecast", "target.column=y", "dataset.series=[kind,user]", "dataset.max_rows=99"
    )
    sizes = read_table_rows(FRAME, config).frame.groupby(["kind", "user"]).size()
    assert sizes.equals(FRAME.groupby(["kind", "user"]).size()[sizes.index])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (("dataset.path=table.csv", "dataset.group=kind"), "fewer than the rows of one 'kind'"),
        (("dataset.path=table.csv", "dataset.group=g", "dataset.derive.g=user * 2"), "'g' is no column"),
        (("dataset.path=table.csv", "target=forecast"), "holes in the one series"),
        (("dataset.sql=select kind, user > 9 as old, y from 'table.csv'",), "many are equal"),
    ],
)
def test_a_sample_that_would_mislead_is_refused(overrides, message):
    saved(FRAME)
    with pytest.raises(BasefitError, match=message):
        drawn(None, *overrides)


def test_a_table_that_fits_is_whole():
    FRAME.to_parquet("t.parquet")
    found = drawn(None, "dataset.path=t.parquet", size=2000)
    assert found.frame.equals(FRAME) and not found.notes


def test_a_table_past_the_limit_is_refused_with_the_key_that_reads_it(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    FRAME.to_parquet("t.parquet")
    for source in ("dataset.path=t.parquet", "dataset.sql=from 't.parquet'"):
        with pytest.raises(BasefitError, match=r"dataset\.max_rows"):
            drawn(None, source, size="null")
        assert len(drawn(None, source).frame) == 300


def test_a_file_with_no_row_in_the_sample_must_still_agree():
    Path("logs").mkdir()
    FRAME.to_parquet("logs/1.parquet"), FRAME[:1].drop(columns="a").to_parquet("logs/2.parquet")
    with pytest.raises(BasefitError, match=r"2\.parquet lacks 'a'"):
        of_path("logs", size=10)


def test_the_rest_of_a_parquet_file_is_never_held(monkeypatch):
    pd.DataFrame(np.ones((200_000, 2)), columns=["a", "y"]).to_parquet("t.parquet", row_group_size=5000)
    batches, held, before = arrow.ArrowFile._batches, [], pa.total_allocated_bytes()

    def watched(self, columns=None):
        for batch in batches(self, columns):
            held.append(pa.total_allocated_bytes() - before)
            yield batch

    monkeypatch.setattr(arrow.ArrowFile, "_batches", watched)
    assert len(of_path("t.parquet")) == 300 and len(held) == 40 and max(held) < 200_000 * 16 / 4


@pytest.mark.slow
def test_a_run_on_a_sample_predicts_every_row_and_repeats_from_its_snapshot():
    run = quick(FRAME, "dataset.max_rows=300")
    assert run.result["rows"]["total"] == 300 and len(run.predict(FRAME)) == 2000
    snapshot = f"dataset.path=outputs/tables/{run.result['table']['hash']}.parquet"
    assert quick(None, snapshot, "dataset.max_rows=300").result["scores"] == run.result["scores"]
    assert quick(None, snapshot, "dataset.max_rows=200").result["rows"]["total"] == 200
