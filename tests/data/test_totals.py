"""Rows that sum up other rows are left out, and rows that are only called so stay."""

import numpy as np
import pandas as pd
import pytest
from support import notes, quick, saved

from basefit.config.schema import Dataset
from basefit.data.reading.source import read_rows, row_blocks

MEASURES = ["units", "y"]


def sales(seed=0):
    random = np.random.default_rng(seed)
    frame = pd.MultiIndex.from_product(
        [["north", "south", "east", "west"], list("abcde"), ["web", "shop", "phone"]],
        names=["area", "item", "way"],
    ).to_frame(index=False)
    frame["units"] = random.integers(1, 90, len(frame))
    return frame.assign(y=(frame.units * random.uniform(5, 9, len(frame))).round(2))


def summed(frame, by, how="sum", **labels):
    rows = frame.groupby(by or (lambda _: 0), sort=False)[MEASURES].agg(how).round(2)
    return rows.reset_index(drop=not by).assign(**labels).reindex(columns=frame.columns)


def in_order(*parts):
    return pd.concat(parts).sort_values("area", kind="stable")


def below_each_area(frame, **labels):
    return pd.concat(pd.concat([rows, summed(rows, [], **labels)]) for _, rows in frame.groupby("area"))


LAYOUTS = {
    "grand total": lambda f: pd.concat([f, summed(f, [], area="Grand Total")]),
    "on top, under any name": lambda f: pd.concat([summed(f, [], area="Denmark", item="x", way="y"), f]),
    "with no label": lambda f: pd.concat([f, summed(f, [])]),
    "of more rows than are left": lambda f: pd.concat([f, summed(pd.concat([f, f[:9]]), [], area="Total")]),
    "of parts that are withheld": lambda f: pd.concat([f, summed(pd.concat([f, f[:1]]), [], area="World")]),
    "among its parts": lambda f: pd.concat([f[:30], summed(f, [], area="World", item="x", way="y"), f[30:]]),
    "statistics": lambda f: pd.concat(
        [f, *(summed(f, [], how, area=how) for how in ("sum", "mean", "median", "min", "max", "count"))]
    ),
    "means of groups": lambda f: in_order(f, summed(f, ["area"], "mean", item="Average")),
    "above their rows": lambda f: in_order(summed(f, ["area"], item="Total"), f),
    "at the end": lambda f: pd.concat([f, summed(f, ["area", "item"], way="All")]),
    "in another language": lambda f: pd.concat([f, summed(f, ["area"], item="Yhteensä", way="web")]),
    "shuffled": lambda f: pd.concat([f, summed(f, ["item", "way"], area="*")]).sample(frac=1, random_state=0),
    "blank labels": below_each_area,
    "named after the group": lambda f: pd.concat(
        [below_each_area(f, area="Area Total"), summed(f, [], area="Grand Total")]
    ),
    "three levels": lambda f: pd.concat(
        [
            f,
            summed(f, ["area", "item"], way="All"),
            summed(f, ["area"], item="All", way="All"),
            summed(f, [], area="All", item="All", way="All"),
        ]
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_totals_are_left_out_in_every_layout_and_format(layout):
    frame = sales()
    messy = LAYOUTS[layout](frame).reset_index(drop=True)
    messy.to_parquet("t.parquet")
    messy.to_csv("t.csv", index=False, sep=";", decimal=",")
    for source in (messy, "t.parquet", "t.csv"):
        rows = read_rows(source, Dataset(), ["y"])
        kept = rows.frame[["area", "item", "way"]].itertuples(index=False)
        assert sorted(kept) == sorted(frame[["area", "item", "way"]].itertuples(index=False))
        assert "total" in rows.notes[0].text


@pytest.mark.slow
def test_a_total_is_found_past_the_first_block_and_in_a_long_table(monkeypatch):
    monkeypatch.setattr("basefit.data.reading.delimited.BLOCK", 50_000)
    frame = pd.concat([sales(seed) for seed in range(350)])
    path = saved(pd.concat([frame, summed(frame, [], area="World")]))
    assert len(read_rows(path, Dataset(), ["y"]).frame) == len(frame)
    subtotals = pd.concat([summed(frame, ["area", "item"], way="All"), frame])
    assert len(read_rows(subtotals, Dataset(), ["y"]).frame) == len(frame)


def test_the_largest_firm_stays_though_it_is_called_total_and_stands_first():
    firms = pd.concat([sales()[:1].assign(area="Total Energies", units=900, y=9000), sales()])
    assert len(read_rows(firms, Dataset(), ["y"]).frame) == 61


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_only_resemble_totals_stay(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient": np.repeat(np.arange(40), 3),
            "visit": [10, 20, 30] * 40,
            "state": random.choice(["average", "total loss", "max", "all", "good", None], 120),
            "y": random.integers(0, 3, 120),
        }
    )
    assert len(read_rows(frame, Dataset(), ["y"]).frame) == 120
    for label in ("average", "Total", "Max", "New York City"):
        new = pd.DataFrame({"state": ["good", "fair", "poor", "good", label], "m2": [40, 60, 80, 100, 70]})
        new = new.assign(rooms=[1, 2, 3, 4, 2]).astype(object)
        new.iloc[-1, 1:] = None if " " in label else new.iloc[-1, 1:]
        assert len(next(row_blocks(saved(new), Dataset(), list(new))).frame) == 5


def test_totals_stay_where_the_config_asks_for_them():
    frame = sales()
    messy = pd.concat([frame, summed(frame, ["area", "item"], way="All")], ignore_index=True)
    run = quick(messy, "splitter=holdout")
    assert run.result["rows"]["total"] == 60 and "dataset.trusted" in notes(run)
    assert len(run.predict(messy)) == 80
    for dataset in (Dataset(trusted=("way",)), Dataset(series=("way",)), Dataset(query="way == 'All'")):
        assert len(read_rows(messy, dataset, ["y"]).frame) == 80
