import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import notes, quick, saved, setup_of, table

from basefit import BasefitError


@pytest.fixture(scope="module")
def clean():
    random = np.random.default_rng(0)
    frame = table("multiclass", 120)[["a", "kind", "y"]]
    return frame.assign(
        a=frame.a.round(2).mask(frame.a > 1.5),
        price=random.integers(50_000, 900_000, 120) / 100,
        day=pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(365, size=120), "D"),
        member=random.random(120) < 0.5,
    )


def read(path, *overrides):
    """What a model would be given, and the labels."""
    head = setup_of(None, f"dataset.path={path}", "target.column=y", *overrides).task.heads[0]
    y = np.array(head.outcome.classes)[head.samples.y] if head.outcome.classes else head.samples.y
    return head.samples.X.assign(y=y).reset_index(drop=True)


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def written(frame, name, spelling):
    return text(frame.assign(**{name: frame[name].map(spelling, na_action="ignore")}))


AS_SAVED = {
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "byte-order mark": lambda f: "\ufeff" + text(f),
    "Windows line ends": lambda f: text(f, lineterminator="\r\n"),
    "old Mac line ends": lambda f: text(f, lineterminator="\r"),
    "title": lambda f: "Sales report\nMade in May, by shop\n\n" + text(f),
    "empty rows": lambda f: text(f).replace("\n", "\n,,,,,\n\n", 5),
    "empty end columns": lambda f: text(f).replace("\n", ",,\n"),
    "spaces": lambda f: text(f).replace(",", " , "),
    "all quoted": lambda f: text(f, quoting=1),
    "thousands and currency": lambda f: written(f, "price", "${:,.2f}".format),
    "a unit": lambda f: written(f, "price", "{} min".format),
    "percent": lambda f: written(f, "a", "{}%".format),
    "missing as words": lambda f: text(f, na_rep="N/A"),
    "missing as a mark": lambda f: text(f, na_rep="?"),
    "infinite": lambda f: text(f, na_rep="inf"),
    "yes and no": lambda f: written(f, "member", {True: "Yes", False: "no"}),
    "day first": lambda f: text(f, date_format="%d.%m.%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%Y"),
    "month names": lambda f: text(f, date_format="%d %b %Y"),
    "labels in capitals": lambda f: written(f, "kind", str.upper),
}


@pytest.mark.slow
@pytest.mark.parametrize("style", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(clean, style):
    Path("messy.csv").write_bytes(AS_SAVED[style](clean).encode())
    pd.testing.assert_frame_equal(read("messy.csv"), read(saved(clean)))


@pytest.mark.slow
def test_every_format_gives_the_same_run(clean):
    clean.to_csv("t.csv.gz", index=False)
    clean.to_csv("t.tsv.zip", index=False, sep="\t")
    clean.to_excel("t.xlsx", index=False)
    clean.to_parquet("t.parquet")
    clean.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    expected = quick(clean).result["folds"]
    for name in (saved(clean), "t.csv.gz", "t.tsv.zip", "t.xlsx", "t.parquet", "t.jsonl"):
        assert quick(None, f"dataset.path={name}").result["folds"] == expected, name


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["{:.2f}", "{:,.2f}", "€ {:,.1f}", "{:.1f} kg"]), st.booleans())
def test_numbers_come_back_as_written(seed, spelling, continental):
    numbers = (np.random.default_rng(seed).normal(size=40) * 10.0 ** (seed % 7)).round(1)
    swap = str.maketrans(",.", ".,") if continental else {}
    frame = pd.DataFrame({"x": [spelling.format(n).translate(swap) for n in numbers], "y": [0, 1] * 20})
    frame.to_csv("t.csv", index=False, sep=";")
    assert read("t.csv", "splitter.test.size=0").x.tolist() == numbers.tolist()


@pytest.mark.slow
def test_a_large_file_is_read_whole():
    frame = table(rows=400_000)
    frame["kind"] = frame.kind + '\n"and, more"'
    found = read(saved(frame), "splitter.test.size=0")
    assert np.array_equal(found[["a", "b", "c", "y"]], frame[["a", "b", "c", "y"]])


@pytest.mark.parametrize(
    ("content", "overrides", "cause"),
    [
        ("x,y\n" + "1,a\n" * 9 + "caf\xe9,b\n", [], r"(?i)line 11.*dataset\.encoding"),
        ("x,x,y\n" + "1,2,a\n3,4,b\n" * 9, [], r"dataset\.names"),
        ("x,y\n" + "1,a\n2,b\n" * 9 + "1,b,c\n", [], r"dataset\.ragged"),
        ("x;y\n" + "".join(f"{n},234;{n % 2}\n" for n in range(1, 30)), [], r"dataset\.decimal"),
        ("t,y\n" + "".join(f"{n}/3/2021,{n % 2}\n" for n in range(1, 13)), ["dataset.time=t"], "date_format"),
        ("x,y\n", [], "no rows"),
        ("", [], "empty"),
        ("x,Y,y \n1,2,3\n", ["dataset.drop=z"], "no column"),
        ("x,y\n" + "1,a\n" * 9 + "9" * 1_000_001 + ",b\n", [], "1,000,000"),
        (",".join(map("c{}".format, range(100_001))) + ",y\n" + "1," * 100_001 + "1\n", [], "100,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_ambiguous_or_too_large_is_refused_with_its_cause(content, overrides, cause):
    Path("t.csv").write_bytes(content.encode("latin-1"))
    with pytest.raises(BasefitError, match=cause):
        read("t.csv", *overrides)


def test_a_cut_off_archive_is_refused(clean):
    Path("t.csv.gz").write_bytes(gzip.compress(text(clean).encode())[:-200])
    with pytest.raises(BasefitError, match=r"t\.csv\.gz"):
        read("t.csv.gz")


def test_a_name_in_another_case_resolves(clean):
    assert quick(clean.rename(columns={"y": "Y"})).result["heads"][0]["column"] == "Y"


def test_numbers_as_headers_can_be_named():
    frame = table("regression").rename(columns={"a": 2021, "y": 2022})
    frame.to_excel("t.xlsx", index=False)
    runs = [
        quick(None, f"dataset.path={path}", "target.column=2022", "dataset.features=[2021]").result
        for path in ("t.xlsx", saved(frame))
    ]
    assert runs[0]["features"]["used"] == {"2021": "numeric"}
    assert runs[0]["folds"] == runs[1]["folds"]


@pytest.mark.parametrize("model", ["linear", "knn", "tree", "lightgbm", "xgboost"])
def test_nullable_columns_are_ordinary(model):
    plain = table().assign(n=np.arange(300.0) % 7, flag=np.arange(300) % 2 == 0).astype({"flag": object})
    plain.loc[::9, ["kind", "n", "flag"]] = None
    plain.astype({"kind": "string", "n": "Int64", "flag": "boolean"}).to_parquet("t.parquet")
    runs = [quick(None, f"dataset.path={path}", f"model={model}") for path in ("t.parquet", saved(plain))]
    assert runs[0].result["folds"] == runs[1].result["folds"]


def test_a_region_called_na_stays_a_category():
    frame = table().assign(region=np.resize(["NA", "EU", ""], 300))
    region = read(saved(frame)).region
    assert region.nunique() == 2 and region.isna().mean() == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.slow
def test_stray_words_are_reported_and_a_few_codes_are_categories():
    frame = table().astype({"a": str}).assign(code=np.resize(["0"] * 48 + ["a", "b"], 300))
    frame.loc[[1, 2], "a"] = "unknown!"
    run = quick(frame, "splitter.test.size=0")
    assert (run.result["features"]["used"]["a"], run.result["features"]["used"]["code"]) == (
        "numeric",
        "categorical",
    )
    assert "unknown!" in notes(run)


def test_gbk_is_refused_until_it_is_named(real_table):
    source = (f"dataset.path={real_table('penguins_gbk')}", "target.column=企鹅的种类")
    with pytest.raises(BasefitError, match=r"dataset\.encoding"):
        quick(None, *source)
    assert quick(None, *source, "dataset.encoding=gbk").result["metrics"]["accuracy"]["val"] > 0.95


@pytest.mark.slow
def test_units_thousands_and_prose_in_a_real_table(real_table):
    source = (f"dataset.path={real_table('imdb_top1000')}", "target.column=IMDB_Rating")
    run = quick(None, *source, "splitter=holdout")
    used = run.result["features"]["used"]
    assert [used[name] for name in ("Runtime", "Gross", "Released_Year", "Overview")] == [
        *["numeric"] * 3,
        "text",
    ]
    assert "142 min is 142" in notes(run)
    films = pd.read_csv(real_table("imdb_top1000"), dtype=str)
    for row in run.splits.groupby("fold_0", observed=True).row.first():
        saved(films.assign(Released_Year=films.Released_Year.mask(films.index == row, "PG")))
        run = quick(None, "dataset.path=table.csv", source[1], "splitter=holdout")
        assert run.result["features"]["used"]["Released_Year"] == "numeric"
        assert "'Released_Year' has" in notes(run)
        assert ("PG" in notes(run)) == (
            run.splits.fold_0[films.Released_Year.eq("PG") | (films.index == row)] != "test"
        ).any()


def test_dotted_thousands_with_no_other_clue_are_refused_until_named():
    rents = np.random.default_rng(0).integers(400, 2500, 60)
    saved(pd.DataFrame({"rent": [f"{n:,}".replace(",", ".") for n in rents], "y": [0, 1] * 30}))
    with pytest.raises(BasefitError, match=r"dataset\.decimal"):
        read("table.csv")
    assert read("table.csv", "dataset.decimal=,", "splitter.test.size=0").rent.tolist() == rents.tolist()


@pytest.mark.parametrize(
    ("spelling", "named"), [("%m.%Y", False), ("%-m.%Y", True), ("%m%Y", True), ("%d%m%Y", True)]
)
def test_a_time_that_ends_in_its_year_is_never_ordered_as_a_number(spelling, named):
    months = pd.date_range("2013-01-01", periods=120, freq="MS")
    source = (f"dataset.path={saved(table(rows=120).assign(t=months.strftime(spelling)))}", "dataset.time=t")
    if named:
        with pytest.raises(BasefitError, match="date_format"):
            quick(None, *source)
    told = [f"dataset.date_format={spelling.replace('-', '')}"] * named
    splits = quick(None, *source, "splitter=holdout", *told).splits
    assert splits.fold_0.tolist() == ["train"] * 84 + ["val"] * 18 + ["test"] * 18


def test_subtotals_are_left_out_but_a_firm_called_total_is_not():
    frame = table("regression", 90)[["kind", "a", "y"]].round(2).sort_values("kind")
    parts = [
        pd.concat([rows, rows.sum().to_frame().T.assign(kind=f"{name} Total")])
        for name, rows in frame.groupby("kind")
    ]
    margin = frame.sum().to_frame().T.assign(kind="All")
    for messy in (pd.concat(parts), pd.concat([frame, margin])):
        assert np.allclose(read(saved(messy, "messy.csv")).a, read(saved(frame)).a)
    firms = frame.sort_index().replace("red", "Total Energies")
    assert len(read(saved(firms), "splitter.test.size=0")) == 90


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_numbers_stored_as_text_follow_the_files_decimal_mark_and_real_numbers_do_not(suffix):
    random = np.random.default_rng(0)
    visits, fee = random.integers(500, 4000, 60), random.integers(100, 9000, 60) / 100
    frame = pd.DataFrame(
        {"visits": visits, "fee": fee, "ratio": (1 + visits / 1000).round(3), "y": [0, 1] * 30}
    )
    german = frame.assign(
        visits=[f"{n:,}".replace(",", ".") for n in visits], fee=[f"{n:.2f}".replace(".", ",") for n in fee]
    )
    write = {"xlsx": german.to_excel, "parquet": german.to_parquet}.get(suffix)
    write(f"t.{suffix}", index=False) if write else german.to_json("t.jsonl", orient="records", lines=True)
    pd.testing.assert_frame_equal(read(f"t.{suffix}"), read(saved(frame)))
