"""Files whose rows are not all what the header says, and rows that hold nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import prepared, saved, table

from basefit import BasefitError
from basefit.config.schema import Dataset
from basefit.data.reading.source import read_rows, row_blocks

FRAME = table("regression", 40)
TEXT = FRAME.to_csv(index=False)


def rows_of(text, encoding="utf-8"):
    Path("t.csv").write_text(text, encoding)
    return read_rows("t.csv", Dataset(), ["y"]).frame


@pytest.mark.parametrize(
    ("below", "line"),
    [
        (FRAME[["b", "a", "c", "kind", "y"]].to_csv(index=False), 42),
        ("\nCosts,,,,\nyear,staff,rent,site,cost\n2021,30,5,here,1000\n2022,35,6,here,1200\n", 44),
    ],
)
def test_rows_under_another_header_are_refused(below, line):
    with pytest.raises(BasefitError, match=f"Line {line} is the header of another table"):
        rows_of(TEXT + below)


def test_a_gap_a_repeated_header_and_a_row_of_words_start_no_table():
    row = "1,2,3,red,4\n"
    assert len(rows_of(f"{TEXT}\n{TEXT}\nn/a,?,NA,red,-\n{row}lost,refused,,red,\n{row}")) == 84


def test_utf_16_is_known_by_its_mark():
    assert rows_of(TEXT.replace(",", "\t"), "utf-16").equals(rows_of(TEXT))


@pytest.mark.parametrize("text", ["a\n1\n\n3\n\n", "a,b\n1,2\n,\n3,4\nSource: a survey\n,\n"])
def test_a_blank_row_to_predict_keeps_its_place(text):
    Path("new.csv").write_text(text)
    assert next(row_blocks("new.csv", Dataset(), ["a"])).frame.a.fillna("").tolist() == ["1", "", "3"]


@pytest.mark.slow
def test_dates_long_codes_and_footnoted_numbers_are_the_same_in_json_and_in_text():
    frame = FRAME.assign(day=pd.date_range("2021-01-01", periods=40), card=10**17 + np.arange(40) % 4)
    frame.assign(day=frame.day.dt.as_unit("ms").astype(int)).to_json("t.jsonl", orient="records", lines=True)
    marks = np.resize(["", "*", "", "[2]"], 40)
    for path in ("t.jsonl", saved(frame.assign(a=frame.a.map("{:f}".format) + marks))):
        setup = prepared(None, f"dataset.path={path}", "target.column=y", "splitter.test.size=0").setup
        X = setup.task.heads[0].samples.X
        assert X.day.tolist() == frame.day.tolist() and X.a.tolist() == pytest.approx(frame.a.tolist())
        assert X.card.tolist() == frame.card.astype(str).tolist()
