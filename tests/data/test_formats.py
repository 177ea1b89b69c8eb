"""One table gives one result, whatever it is saved as and wherever."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from support import notes, quick, saved, setup_of, table

from basefit import BasefitError


def every_kind(seed, rows=150):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("2022-01-01")
    frame = pd.DataFrame(
        {
            "number": (random.normal(size=rows) * 10.0 ** (seed % 4)).round(2),
            "whole": random.integers(-5, 40, rows),
            "money": (random.normal(size=rows) * 3000).round(2) * (random.random(rows) > 0.2) + 0.0,
            "flag": random.random(rows) < 0.4,
            "label": random.choice(["süd", "nord", "NA", "east, far"], rows),
            "code": random.choice(["00731", "01844", "11870"], rows),
            "day": start + pd.to_timedelta(random.integers(700, size=rows), "D"),
            "moment": start + pd.to_timedelta(random.integers(10**6, size=rows), "min"),
            "clock": (start + pd.to_timedelta(random.integers(1440, size=rows), "min")).time,
            "took": pd.to_timedelta(random.integers(60, 300_000, rows), "s"),
            "text": [
                " ".join(random.choice(["late", "parcel", "fine", "was", "the", "box"], 7))
                for _ in range(rows)
            ],
        }
    )
    frame["zoned"] = frame.moment.dt.tz_localize("UTC").dt.tz_convert(
        ["Europe/Berlin", "America/Denver"][seed % 2]
    )
    for name in ("number", "label", "day", "took"):
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    return frame.assign(y=(frame.money / 1000 + frame.flag + random.normal(size=rows)).round(2))


def each(values, spelling):
    return values.map(spelling, na_action="ignore")


def american(frame):
    frame.assign(
        money=each(
            frame.money, lambda v: " $ -   " if not v else f" $ ({-v:,.2f})" if v < 0 else f" $   {v:,.2f} "
        ),
        number=each(frame.number, "{:,.2f}".format).fillna("#DIV/0!"),
        flag=frame.flag.map({True: "Yes", False: "No"}),
        day=frame.day.dt.strftime("%m/%d/%y"),
        moment=frame.moment.dt.strftime("%m/%d/%Y %I:%M %p"),
        clock=each(frame.clock, "{:%I:%M %p}".format),
        took=each(frame.took, lambda took: str(took.to_pytimedelta())),
    ).to_csv("t.csv", index=False)
    return "t.csv"


def german(frame):
    frame.assign(
        money=each(frame.money, lambda v: f"{v:,.2f} €".translate(str.maketrans(",.", ".,"))),
        flag=frame.flag.map({True: "WAHR", False: "FALSCH"}),
        day=frame.day.dt.strftime("%d.%m.%Y"),
        moment=frame.moment.dt.strftime("%d.%m.%Y %H:%M"),
        zoned=frame.zoned.dt.strftime("%d.%m.%Y %H:%M:%S %z"),
        took=each(frame.took, pd.Timedelta.isoformat),
    ).to_csv("t.csv", index=False, sep=";", decimal=",", na_rep="#NV")
    return "t.csv"


def french(frame):
    frame.assign(
        money=each(frame.money, lambda v: f"{v:,.2f}".replace(",", "\u202f").replace(".", ",")),
        flag=frame.flag.map({True: "oui", False: "non"}),
        day=frame.day.dt.strftime("%d/%m/%Y"),
        clock=each(frame.clock, "{:%Hh%M}".format),
    ).to_csv("t.tsv", index=False, sep="\t", decimal=",")
    return "t.tsv"


def excel(frame):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        looks = {"day": "yyyy-mm-dd", "moment": "yyyy-mm-dd hh:mm", "clock": "hh:mm", "took": "[h]:mm:ss"}
        for column, (name, values) in enumerate(frame.assign(zoned=frame.zoned.astype(str)).items()):
            look = book.add_format({"num_format": looks.get(name, "General")})
            sheet.write(0, column, name)
            for row, value in enumerate(values.tolist(), start=1):
                if pd.isna(value):
                    sheet.write_formula(row, column, "=1/0", value="#DIV/0!")
                else:
                    sheet.write(row, column, value / pd.Timedelta(days=1) if name == "took" else value, look)
    return "t.xlsx"


def json_lines(frame):
    plain = frame.assign(zoned=frame.zoned.astype(str))
    plain.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    return "t.jsonl"


def parquet(frame):
    frame.to_parquet("t.parquet")
    return "t.parquet"


def feather(frame):
    frame.to_feather("t.feather")
    return "t.feather"


def other_dtypes(frame):
    kinds = {"money": pd.SparseDtype(float, 0), "label": "category", "whole": "Int8", "flag": "boolean"}
    return frame.astype(kinds | {"number": "double[pyarrow]", "took": "duration[s][pyarrow]", "text": object})


def features(source):
    given = (source, ()) if isinstance(source, pd.DataFrame) else (None, [f"dataset.path={source}"])
    samples = setup_of(given[0], *given[1], "target.column=y").task.heads[0].samples
    return samples.X.assign(y=samples.y).reset_index(drop=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3])
def test_a_table_of_every_kind_gives_one_result_in_every_format_and_locale(seed):
    frame = every_kind(seed)
    run, expected = quick(frame, "splitter=holdout"), features(frame)
    assert "".join(kind[0] for kind in run.result["features"]["used"].values()) == "nnncccddnntd"
    predicted = run.predict(frame)
    for save in (saved, american, german, french, excel, json_lines, parquet, feather, other_dtypes):
        source = save(frame)
        pd.testing.assert_frame_equal(features(source), expected, obj=save.__name__)
        assert run.predict(source) == pytest.approx(predicted), save.__name__
        given = (source,) if isinstance(source, pd.DataFrame) else (None, f"dataset.path={source}")
        assert quick(*given, "splitter=holdout").result["scores"] == pytest.approx(run.result["scores"])


@pytest.mark.slow
def test_records_are_their_fields_in_every_format():
    frame = table("regression")
    points = [{"a": a, "more": {"b": b}} for a, b in zip(frame.a, frame.b, strict=True)]
    nested = pd.DataFrame({"p": [None, *points[1:]], "y": frame.y})
    flat = frame.assign(a=frame.a[1:], b=frame.b[1:])[["a", "b", "y"]].set_axis(
        ["p.a", "p.more.b", "y"], axis=1
    )
    Path("t.jsonl").write_text("\n".join(map(json.dumps, nested.to_dict("records"))))
    for source in (nested, parquet(nested), "t.jsonl"):
        pd.testing.assert_frame_equal(features(source), features(flat))


@pytest.mark.slow
def test_an_index_of_times_is_a_column_in_every_format():
    frame = table().set_axis(pd.date_range("2020", periods=300))
    frame.to_csv("t.csv")
    frame.to_excel("t.xlsx")
    for source in (frame, parquet(frame), "t.xlsx"):
        pd.testing.assert_frame_equal(features(source), features("t.csv"))
    assert features(frame).dtypes.iloc[0].kind == "M"


@pytest.mark.slow
def test_a_folder_of_parquet_files_is_one_table_with_its_partitions():
    frame = table().sort_values("kind", ignore_index=True)
    frame.to_parquet("folder", partition_cols=["kind"])
    Path("folder/_SUCCESS").touch()
    pd.testing.assert_frame_equal(features("folder"), features(frame))
    assert quick(frame).predict("folder").tolist() == quick(frame).predict(frame).tolist()


@pytest.mark.parametrize(
    ("name", "called"), [("t.arff", "ARFF"), ("t.txt", "ARFF"), ("t.dta", "Stata"), ("t.sav.gz", "SPSS")]
)
def test_a_format_that_is_not_read_is_named(name, called):
    Path(name).write_text(
        "@RELATION t\n@attribute x numeric\n@attribute y {a,b}\n@data\n" + "1,a\n2,b\n" * 20
    )
    with pytest.raises(BasefitError, match=f"is {called}, which basefit does not read"):
        features(name)


def test_merged_cells_hold_for_all_of_their_rows():
    frame = table().assign(
        site=np.repeat([f"s{n}" for n in range(30)], 10), ward=np.repeat(np.arange(60) % 2, 5)
    )
    frame.set_index(["site", "ward", "a"]).to_excel("t.xlsx", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(features("t.xlsx"), features(frame), check_like=True)


@pytest.mark.parametrize(
    "under",
    [
        ["kg,m2,%,,EUR"],
        ["Your weight?,Your room?,Your share?,Your colour?,Your rent?", "{QID1},{QID2},{QID3},{QID4},{QID5}"],
        ["float,float,float,text,float", "kg,m,s,,g", "measured,measured,derived,given,measured"],
    ],
)
def test_more_header_rows_are_left_out(under):
    frame = table("regression")
    header, *rows = frame.to_csv(index=False).splitlines()
    Path("t.csv").write_text("\n".join([header, *under, *rows]))
    pd.testing.assert_frame_equal(features("t.csv"), features(frame))


def test_a_header_of_two_levels_is_joined_as_in_a_dataframe():
    frame = table("regression")[["a", "b", "c", "y"]]
    frame.columns = pd.MultiIndex.from_tuples(
        [("old", "size"), ("old", "cost"), ("new", "size"), ("new", "cost")]
    )
    frame.to_excel("t.xlsx")
    expected = quick(frame, "target.column=new cost").result
    for path in (saved(frame), "t.xlsx"):
        found = quick(None, f"dataset.path={path}", "target.column=new cost").result
        assert (found["features"]["used"], found["folds"]) == (
            expected["features"]["used"],
            expected["folds"],
        )


@pytest.mark.parametrize("quoted_break", [False, True])
def test_rows_that_are_left_out_are_named_by_their_line(quoted_break):
    lines = ["Report", "", *table("regression").to_csv(index=False).splitlines()]
    lines[9:9] = ["", '1,2,3,"red\nred",4'] if quoted_break else ["", "1,2,3,red,4", "1,2,3,red,5"]
    text = "\n".join(lines).splitlines()
    text[19], text[29], text[39], text[49] = "1,2,3,red,", "1,2,3,red,oops", "a,b,c,kind,y", ",,,,"
    Path("t.csv").write_text("\n".join(text))
    said = notes(quick(None, "dataset.path=t.csv", "dataset.query=a > -1"))
    for part in ("no target left out (line 20)", "oops (line 30)", "header left out (line 40)"):
        assert part in said


def test_rows_of_a_sheet_and_of_a_frame_are_named_too():
    frame = table("regression")
    frame.loc[[4, 8], "y"] = np.nan
    frame.to_excel("t.xlsx", index=False, startrow=2)
    assert "(rows 8, 12)" in notes(quick(None, "dataset.path=t.xlsx"))
    assert "(positions 4, 8)" in notes(quick(frame))


@pytest.mark.parametrize("margin", ["total on top", "years", "numbered", "statistics"])
def test_rows_of_numbers_that_are_no_data_are_left_out(margin):
    frame = table("regression", 60)[["kind", "a", "b", "y"]].round(2)
    header, *rows = frame.to_csv(index=False).splitlines()
    total, mean, most = (
        ",".join(map(str, frame.iloc[:, 1:].agg(how).round(2))) for how in ("sum", "mean", "max")
    )
    above = {
        "total on top": [f"All kinds,{total}"],
        "years": [",2022,2023,2024"],
        "numbered": ["(1),(2),(3),(4)"],
    }
    below = [f"Total,{total}", f"Average,{mean}", f"Max,{most}"] * (margin == "statistics")
    Path("t.csv").write_text("\n".join([header, *above.get(margin, []), *rows, *below]))
    pd.testing.assert_frame_equal(features("t.csv"), features(frame))


def test_a_merged_header_cell_names_a_group_of_columns():
    frame = table("regression", 60)[["kind", "a", "b", "y"]]
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for cells, name in (("A1:A2", "kind"), ("B1:C1", "in"), ("D1:D2", "y")):
            sheet.merge_range(cells, name)
        sheet.write_row("B2", ["a", "b"])
        for row, values in enumerate(frame.itertuples(index=False), start=2):
            sheet.write_row(row, 0, values)
    pd.testing.assert_frame_equal(
        features("t.xlsx"), features(frame.rename(columns={"a": "in a", "b": "in b"}))
    )
