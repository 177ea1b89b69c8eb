from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import config_of, quick, saved, table

from basefit.config.schema import Dataset
from basefit.data.loading import load_table
from basefit.data.reading.source import read_rows
from basefit.errors import BasefitError

FRAME = table(rows=90)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def write(parts, suffix="csv"):
    for name, frame in parts.items():
        (path := Path(f"logs/{name}.{suffix}")).parent.mkdir(parents=True, exist_ok=True)
        WRITERS[suffix](frame, path)


def loaded(source, *overrides):
    if isinstance(source, pd.DataFrame):
        return load_table(config_of("target.column=y", *overrides), source)
    return load_table(config_of(f"dataset.path={source}", "target.column=y", *overrides))


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_folder_and_a_glob_are_the_table_of_their_files_in_name_order(suffix):
    write({"c": FRAME[60:], "a": FRAME[:30], "b": FRAME[30:60].iloc[:, ::-1], "_draft": FRAME[["a"]]}, suffix)
    assert loaded("logs").hash == loaded(f"logs/*.{suffix}").hash == loaded(FRAME).hash


def test_folders_such_as_year_2024_are_columns():
    write({"year=2023/town=A%20B/x": FRAME[:30], "year=2024/town=C/x": FRAME[30:]})
    frame = loaded("logs/**/*.csv").frame
    assert frame.year.tolist() == [2023] * 30 + [2024] * 60 and set(frame.town) == {"A B", "C"}
    assert set(loaded("logs/year=2024/*/*.csv").frame.year) == {2024}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_with_other_columns_is_refused_by_name_until_they_are_renamed(suffix):
    write({"1": FRAME[:30], "2": FRAME[30:].rename(columns={"a": "amount"})}, suffix)
    with pytest.raises(BasefitError, match=rf"2\.{suffix} lacks 'a' and has 'amount', unlike 1\.{suffix}"):
        loaded("logs")
    assert loaded("logs", "dataset.rename={amount:a}").hash == loaded(FRAME).hash


def test_a_column_keeps_its_values_where_files_store_it_in_other_types():
    columns = {"1": [1, 2], "2": [2.5, np.nan], "3": [None, None], "4": pd.array([7, None])}
    write({name: pd.DataFrame({"a": a, "y": [0, 1]}) for name, a in columns.items()}, "parquet")
    assert loaded("logs").frame.a.fillna(0).tolist() == [1, 2, 2.5, 0, 0, 0, 7, 0]
    write({"5": pd.DataFrame({"a": ["1,5", "x"], "y": [0, 1]})}, "parquet")
    with pytest.raises(BasefitError, match=r"'a' is text in 5\.parquet, but not in 1\.parquet"):
        loaded("logs")


def test_each_files_title_and_total_are_left_out_with_few_notes():
    Path("logs").mkdir()
    for day in range(9):
        rows = FRAME[day * 10 : day * 10 + 10][["kind", "a", "b", "y"]]
        total = pd.DataFrame([["Total", *rows[["a", "b", "y"]].sum()]], columns=rows.columns)
        Path(f"logs/{day}.csv").write_text(f"Day {day}\n" + pd.concat([rows, total]).to_csv(index=False))
    found = loaded("logs")
    assert found.frame.a.tolist() == FRAME.a.tolist()
    assert len(found.notes) == 6 and found.notes[0].startswith("In 0.csv: Skipped above the header")


def test_refusals_name_the_files():
    with pytest.raises(BasefitError, match=r"no file that matches logs/\*"):
        loaded("logs/*.csv")
    write({"2": FRAME, "10": FRAME})
    with pytest.raises(BasefitError, match=r"10\.csv comes before 2\.csv"):
        loaded("logs", "dataset.ordered=true")
    Path("logs/3.csv").write_text("a,b,c,kind,y\n" + "1,2,3,red,1\n" * 5 + "1,2\n" + "1,2,3,red,0\n")
    with pytest.raises(BasefitError, match=r"3\.csv"):
        loaded("logs")
    write({"4": FRAME}, "parquet")
    with pytest.raises(BasefitError, match="several formats"):
        loaded("logs")


def test_a_file_whose_name_looks_like_a_glob_is_that_file():
    assert len(read_rows(saved(FRAME, "t[1].csv"), Dataset(), ["y"]).frame) == 90


@pytest.mark.slow
def test_new_rows_and_a_joined_table_may_be_globs(cli):
    frame = FRAME.assign(id=range(90))
    write({"1": frame[["id", "a"]][:40], "2": frame[["id", "a"]][40:]})
    rest = frame.drop(columns="a")
    run = quick(rest, "dataset.join.more={path:logs/*.csv,by:[id]}")
    saved(rest[:50], "new1.csv"), saved(rest[50:], "new2.csv")
    done = cli("predict", "latest", "new?.csv", "-o", "out.csv", "--proba")
    assert (done.status, done.err) == (0, "")
    assert (
        pd.read_csv("out.csv").y.tolist()
        == run.predict(rest).tolist()
        == quick(FRAME).predict(FRAME).tolist()
    )
    assert "is an input" in cli("predict", run.path, "new?.csv", "-o", "new2.csv", "--force").err
