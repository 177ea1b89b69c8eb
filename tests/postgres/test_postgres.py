import os
import subprocess
from pathlib import Path

import optuna
import pandas as pd
import pytest
from support import BASEFIT, FAST, process, quick, saved, table

from basefit.config.schema import Dataset
from basefit.data.reading.named import SqlQuery
from basefit.data.reading.source import read_rows, row_blocks
from basefit.data.reading.sql import database as reader
from basefit.errors import BasefitError

pytestmark = pytest.mark.slow
FRAME = table().rename_axis("id").reset_index()


def run_sql(database, sql):
    with database.connect() as connection:
        result = connection.exec_driver_sql(sql)
        return result.fetchall() if result.returns_rows else None


def test_a_query_gives_the_run_of_its_rows_wherever_the_server_keeps_them(database, url):
    FRAME.to_sql("t", database, index=False)
    given = ("dataset.sql=select * from t where kind not like 'x%'", f"dataset.url={url}")
    first, expected = quick(None, *given).result, quick(FRAME).result
    run_sql(database, "update t set a = a where id < 100")
    assert run_sql(database, "select id from t")[0] != (0,)
    assert first["scores"] == quick(None, *given).result["scores"] == expected["scores"]
    assert first["table"]["hash"] == expected["table"]["hash"]


def test_the_servers_types_are_read_as_a_files_would_be(url):
    sql = """select 2.000::numeric as fee, 12345678901234567891::numeric as long, true as paid, null as blank,
        date '2024-02-01' as day, interval '90 minutes' as took, '{"x": 1}'::jsonb as point, '007' as code;"""
    row = read_rows(SqlQuery(sql, url), Dataset(), []).frame.fillna("").iloc[0]
    assert row.tolist() == [
        2.0,
        "12345678901234567891",
        "True",
        "",
        "2024-02-01",
        "0 days 01:30:00",
        "1",
        "007",
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "delete from t returning *",
        "with gone as (delete from t returning *) select * from gone",
        "select * into other from t",
        "select nextval('counter')",
        "select emptied()",
        "select 1; commit; delete from t",
        "select $$'$$; commit; delete from t; commit; select $$'$$",
        "copy t to '{data}/written.csv'",
    ],
)
def test_a_query_cannot_write(database, url, sql):
    FRAME.to_sql("t", database, index=False)
    run_sql(database, "create sequence counter")
    run_sql(database, "create function emptied() returns int language sql as 'delete from t; select 1'")
    ((data,),) = run_sql(database, "show data_directory")
    with pytest.raises(BasefitError, match="SELECT"):
        read_rows(SqlQuery(sql.format(data=data), url), Dataset(), [])
    assert run_sql(database, "select count(*), nextval('counter'), to_regclass('other') from t") == [
        (300, 1, None)
    ]
    assert not Path(data, "written.csv").exists()


def test_rows_stay_on_the_server_until_they_are_needed(url, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CELLS", 100)
    blocks = row_blocks(
        SqlQuery("select 1 / (5000 - n) as a from generate_series(1, 5000) n", url), Dataset(), []
    )
    assert len(next(blocks).frame) == 100
    with pytest.raises(BasefitError, match="division by zero"):
        list(blocks)


def test_the_password_is_in_no_file_and_no_message(database, url):
    FRAME.drop(columns="b").to_sql("t", database, index=False)
    FRAME[["id", "b"]].to_sql("more", database, index=False)
    given = ("dataset.sql=select * from t", f"dataset.url={url}", "target.column=y", *FAST)
    given += ("dataset.join.more.sql=select id, b from more", "dataset.join.more.by=id")
    launched = (
        "-m",
        "seed=1,2",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
        "hydra.output_subdir=.hydra",
    )
    said = [process("run", *given, *launched)]
    predict = ("predict", "latest", "--sql", "select * from t order by id", "-o", "out.csv")
    said.append(refused := process(*predict))
    said.append(known := process(*predict, env=os.environ | {"DATABASE_URL": url}))
    assert [done.status for done in said] == [0, 2, 0], said
    assert "set DATABASE_URL" in refused.err and "run's copy" not in known.err
    assert len(pd.read_csv("out.csv")) == 300
    password = database.url.password
    assert not any(password in done.out + done.err for done in said)
    assert not [
        file for file in Path().rglob("*") if file.is_file() and password.encode() in file.read_bytes()
    ]


def test_a_wrong_password_is_refused_without_it(database):
    wrong = database.url.set(password="hunter2").render_as_string(hide_password=False)
    with pytest.raises(BasefitError, match="password authentication failed") as refusal:
        read_rows(SqlQuery("select 1", wrong), Dataset(), [])
    assert "hunter2" not in str(refusal.value)


def test_four_processes_on_one_study_lose_no_trial(url):
    words = (f"dataset.path={saved(table())}", "target.column=y", *FAST, "model=tree", "tuning=optuna")
    command = [*BASEFIT, "run", *words, "tuning.trials=5", f"tuning.storage={url}"]
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    trials = optuna.load_study(study_name=None, storage=url).trials
    assert [trial.state.name in ("COMPLETE", "PRUNED") for trial in trials] == [True] * 20
    assert sorted(trial.number for trial in trials) == list(range(20))
