import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from support import config_of, quick, saved, table

from basefit.config.compose import Request, plan
from basefit.config.passwords import with_password
from basefit.config.schema import Dataset
from basefit.data.loading import load_table
from basefit.data.reading.named import SqlQuery
from basefit.data.reading.source import read_rows
from basefit.data.reading.sql.order import order_by
from basefit.errors import BasefitError
from basefit.runs.session import Session

FRAME = table(rows=120).rename_axis("id").reset_index()
URL = "sqlite:///shop.db"


def store(**tables):
    with closing(sqlite3.connect("shop.db")) as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False, if_exists="replace")


def rows_of(sql, url=None, **keys):
    return read_rows(SqlQuery(sql, url), Dataset(**keys), ["y"]).frame


def hash_of(*overrides, frame=None):
    return load_table(config_of("target.column=y", *overrides), frame).hash


@pytest.mark.slow
def test_each_engine_gives_the_table_that_pandas_does():
    store(t=FRAME), saved(FRAME), FRAME.to_parquet("t.parquet")
    expected = hash_of(frame=FRAME.loc[FRAME.a > 0, ["id", "kind", "a", "y"]])
    for source, url in (("t", URL), ("'table.csv'", "null"), ("'*.parquet'", "duckdb://")):
        sql = f"with kept as (select id, kind, a, y from {source} where a > 0) select * from kept; -- all"
        assert hash_of(f"dataset.sql={sql}", f"dataset.url={url}") == expected


@pytest.mark.parametrize(
    "sql", ["select * from t", "select a, kind, y from t", "select * from t order by y desc"]
)
def test_the_same_rows_come_in_one_order_however_the_database_keeps_them(sql):
    store(t=FRAME)
    first = rows_of(sql, URL)
    store(t=FRAME.sample(frac=1, random_state=0))
    assert rows_of(sql, URL).equals(first)
    assert first.y.is_monotonic_decreasing == ("order by" in sql) and not first.a.is_monotonic_increasing


def test_only_the_querys_own_order_by_counts():
    assert order_by('select * from t ORDER BY t.day DESC, "Shop id", 2 limit 5') == ["day", "Shop id", "2"]
    assert order_by("select rank() over (order by a) from t where b = 'order by c' -- order by d") == []
    store(t=FRAME)
    assert rows_of("select id from t order by a", URL).id.tolist() == FRAME.sort_values("a").id.tolist()
    with pytest.raises(BasefitError, match="needs an ORDER BY"):
        rows_of("select * from t", URL, ordered=True)


@pytest.mark.parametrize(
    ("sql", "url"),
    [
        ("delete from t returning *", URL),
        ("select 1; drop table t", URL),
        ("pragma user_version = 3", URL),
        ("vacuum into 'copy.db'", URL),
        ("attach 'other.db' as other", URL),
        ("select * from t", "sqlite:///typo.db"),
        ("copy (select 1) to 'table.csv'", None),
        ("with done as (copy (from 'table.csv' limit 1) to 'table.csv') select 1", None),
        ("select 1; copy (select 1) to 'other.csv'", None),
        ("from enable_logging(storage='file', storage_path='logs')", None),
        ("attach 'other.duckdb'", None),
    ],
)
def test_a_query_writes_nothing(sql, url):
    store(t=FRAME), saved(FRAME)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with pytest.raises(BasefitError):
        rows_of(sql, url)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_duckdb_may_fetch_no_extension_and_open_nothing_else():
    names = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
    settings = rows_of("select " + ", ".join(f"current_setting('{name}')" for name in names))
    assert settings.iloc[0].tolist() == ["False"] * 3


def test_duckdb_rounds_no_late_fraction_and_drops_no_column():
    Path("late.csv").write_text("a,y\n" + "1,0\n" * 30_000 + "1.5,1\n")
    assert rows_of("select sum(a) as a from 'late.csv'").a[0] == 30_001.5
    Path("logs").mkdir()
    pd.DataFrame({"a": [1]}).to_parquet("logs/1.parquet")
    pd.DataFrame({"a": [1.5]}).to_parquet("logs/2.parquet")
    assert rows_of("from 'logs'").a.tolist() == rows_of("from 'logs/*.parquet'").a.tolist() == [1, 1.5]
    with pytest.raises(BasefitError, match=r"another type in logs/2\.parquet"):
        rows_of("from read_parquet('logs/*.parquet')")
    pd.DataFrame({"a": [2], "b": [3]}).to_parquet("logs/3.parquet")
    with pytest.raises(BasefitError, match=r"logs/3\.parquet has 'b'"):
        rows_of("from 'logs/*.parquet'")
    assert rows_of("from read_parquet('logs/*.parquet', union_by_name=true)").shape == (3, 2)


def test_duckdb_keeps_the_labels_of_a_text_file_and_knows_its_dates():
    Path("t.csv").write_text("day,paid,y\n2024-02-01,true,yes\n2024-03-01,false,no\n")
    assert rows_of("select month(day), y from 't.csv' where paid").to_numpy().tolist() == [[2, "yes"]]


def test_duckdb_guesses_no_date():
    Path("t.csv").write_text("day,y\n01/02/2024,1\n03/04/2024,0\n")
    with pytest.raises(BasefitError, match="dateformat="):
        rows_of("from 't.csv'")
    assert rows_of("from read_csv('t.csv', dateformat='%m/%d/%Y')").day[0] == "2024-01-02"


def test_duckdbs_types_are_read_as_a_files_would_be():
    row = rows_of("select 2.000 as fee, interval 90 minute as took, {'x': 1} as point, sum(7) as n").iloc[0]
    assert row.to_dict() == {"fee": 2.0, "took": "0 days 01:30:00", "point.x": "1", "n": "7"}


def test_a_duckdb_database_is_read():
    import duckdb

    with duckdb.connect("shop.duckdb") as engine:
        engine.execute("create table t as select 1 as a")
    assert rows_of("select * from t", "duckdb:///shop.duckdb").a.tolist() == [1]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (("dataset.sql=select 1", "dataset.path=table.csv"), "each name a table"),
        ((f"dataset.url={URL}",), "needs a query"),
        (("dataset.sql=select * from absent", f"dataset.url={URL}"), "no such table: absent"),
        (("dataset.sql=select a, a, y from t", f"dataset.url={URL}"), "gives 'a' twice"),
        (("dataset.sql=select * from t where 0", f"dataset.url={URL}"), "a query of shop.db has no rows"),
        (("dataset.sql=select 1", "dataset.url=shop.db"), "such as postgresql://"),
        (("dataset.sql=from 'tabel.csv'",), "Did you mean 'table.csv'"),
        (("dataset.sql=select z from 'table.csv'",), '"z" not found'),
        (("dataset.sql=from 'table.csv' where false",), "has no rows"),
        (("dataset.path=shop.db",), "dataset.url"),
    ],
)
def test_a_fault_is_named(overrides, message):
    store(t=FRAME), saved(FRAME)
    with pytest.raises(BasefitError, match=message):
        hash_of(*overrides)


def test_a_sweep_over_columns_picks_from_the_querys():
    store(t=FRAME)
    config = config_of("dataset.sql=select a, kind, y from t", f"dataset.url={URL}", "dataset.max_rows=9")
    assert Session().columns(config) == ["a", "kind", "y"]


def test_a_config_holds_no_password_and_a_sweep_keeps_a_querys_commas(monkeypatch):
    monkeypatch.setenv("SHOP", "postgresql://me:hunter3@db/other")
    words = ("dataset.sql=select a, b from t", "dataset.url=postgresql://me:hunter2@db/shop")
    (job,) = plan(Request((*words, "dataset.join.j.url=${oc.env:SHOP}"), multirun=True), lambda _: []).jobs
    dataset = job.config.dataset
    assert dataset.sql == "select a, b from t" and "hunter" not in repr((job.config, job.overrides))
    assert "hunter2" in with_password(dataset.url) and "hunter3" in with_password(dataset.join["j"].url)
    assert len(plan(Request(("dataset.sql='select a, b','select c'",), multirun=True)).jobs) == 2


@pytest.mark.slow
def test_a_run_on_a_database_predicts_from_it_and_outlives_it(cli):
    rest, more = FRAME.drop(columns="a"), FRAME[["id", "a"]]
    later = table(rows=60, seed=1).assign(id=range(200, 260))
    store(t=rest, more=more)
    source = ("dataset.sql=select * from t", f"dataset.url={URL}")
    run = quick(None, *source, "dataset.id=id", "dataset.join.more={sql:select * from more,by:[id]}")
    plain = quick(None, *source, "dataset.id=id")
    assert cli("export", run.path, "-o", "model", "--allow-rows").status == 0
    assert "shop.db" not in Path("model/export.json").read_text()

    store(t=later.drop(columns="a"), more=pd.concat([more, later[["id", "a"]]]))
    assert cli("predict", run.path, "--sql", "select * from t", "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv").y.tolist() == quick(FRAME, "dataset.id=id").predict(later).tolist()
    assert cli("evaluate", run.path, "--sql", "select * from t", "--json").json["scored_rows"] == 60
    assert "once" in cli("predict", run.path, "-o", "out.csv").err

    Path("shop.db").unlink()
    assert cli("test", run.path).status == 0
    done = cli("predict", run.path, "--sql", f"from '{saved(rest)}'", "--url", "duckdb://", "-o", "out.csv")
    assert done.status == 0 and "uses the run's copy" in done.err
    assert cli("predict", "model", "--sql", "from 'table.csv'", "-o", "exported.csv").status == 0
    assert Path("exported.csv").read_text() == Path("out.csv").read_text()
    snapshot = f"dataset.path=outputs/tables/{plain.result['table']['hash']}.parquet"
    assert quick(None, *source, "dataset.id=id", snapshot).result["scores"] == plain.result["scores"]
