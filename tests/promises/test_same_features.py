"""A row has the same features in training and in `predict`: from any format, alone or among others."""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import prepared

from basefit.data.new_rows import OUT_OF_QUERY, read_new_rows
from basefit.data.schema import Schema, inputs_for

STEPS = {
    "join": ("dataset.join.stores={path:stores.csv,by:[store]}",),
    "prepare": ("dataset.prepare=order_steps.add",),
    "derive": ("dataset.derive.month=day.dt.month", "dataset.derive.gold=plan == 'gold' and amount > 900"),
    "query": (
        "dataset.query=status == 'paid' and day > '2024-02-05' and store != '007'"
        " and amount > amount.mean() / 2",
    ),
    "melt": ("dataset.melt.columns=[first,second]", "dataset.melt.value=score"),
    "aggregate": ("dataset.aggregate.by=[customer]",),
}
FORMATS = ("csv", "german.csv", "xlsx", "parquet", "jsonl", "frame")
# Half of all mixes, among which is every mix of any five steps.
MIXES = [
    {name for name, on in zip(STEPS, mix, strict=True) if on}
    for mix in product((0, 1), repeat=6)
    if sum(mix) % 2 == 0
]
AREAS = {"007": 50, "012": 80, "345": 120}


def orders(random, rows=80):
    return pd.DataFrame(
        {
            "customer": [f"c{n // 4}" for n in range(rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "store": random.choice(list(AREAS), rows, p=[0.1, 0.5, 0.4]),
            "status": random.choice(["paid", "PAID", "cancelled"], rows, p=[0.6, 0.2, 0.2]),
            "plan": random.choice(["gold", "basic", None], rows),
            "amount": random.integers(1, 4000, rows) / 2,
            "first": random.normal(size=rows).round(2),
            "second": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows).round(2)),
            "y": random.normal(size=rows).round(3),
        }
    )


def written(rows, form, stem, day_first):
    """A few rows may not show that the day comes first."""
    path = f"{stem}.{form}"
    if form == "csv":
        rows.to_csv(path, index=False, date_format="%d/%m/%Y" if day_first else None)
    elif form == "german.csv":
        rows.to_csv(path, index=False, date_format="%d.%m.%Y" if day_first else None, sep=";", decimal=",")
    elif form == "jsonl":
        rows.assign(day=rows.day.astype(str)).to_json(path, orient="records", lines=True)
    elif form != "frame":
        rows.to_excel(path, index=False) if form == "xlsx" else rows.to_parquet(path, index=False)
    return rows if form == "frame" else path


def by_hand(rows, mix):
    """The numeric features, by pandas; and the function that sums up each."""
    functions = {"amount": "sum"}
    if "join" in mix:
        rows, functions["area"] = rows.assign(area=rows.store.map(AREAS)), "max"
    if "prepare" in mix:
        rows, functions["weekday"] = rows.assign(weekday=rows.day.dt.day_of_week), "mean"
    if "derive" in mix:
        rows = rows.assign(month=rows.day.dt.month, gold=1 * ((rows.plan == "gold") & (rows.amount > 900)))
        functions |= {"month": "min", "gold": "sum"}
    if "query" in mix:
        kept = (rows.status != "cancelled") & (rows.day > "2024-02-05") & (rows.store != "007")
        rows = rows[kept & (rows.amount > rows.amount.mean() / 2)]
    if "melt" in mix:
        stacked = pd.concat(rows.assign(score=rows[name]) for name in ("first", "second"))
        rows, functions["score"] = stacked.sort_index(kind="stable"), "count"
    if "aggregate" in mix:
        rows = rows.groupby("customer", sort=False, as_index=False).agg(functions)
    return rows.reset_index(drop=True), functions


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(MIXES)), ids=["+".join(sorted(mix)) or "none" for mix in MIXES])
def test_a_row_has_the_same_features_in_training_and_in_predict(seed):
    mix, random = MIXES[seed], np.random.default_rng(seed)
    Path("stores.csv").write_text("store,area\n" + "".join(f"{key},{area}\n" for key, area in AREAS.items()))
    Path("order_steps.py").write_text(
        "def add(rows):\n    return rows.assign(weekday=rows.day.dt.day_of_week)"
    )
    sys.modules.pop("order_steps", None)
    rows, (old, new) = orders(random), random.choice(FORMATS, 2)
    expected, functions = by_hand(rows, mix)
    words = [word for name in STEPS if name in mix for word in STEPS[name]]
    if "aggregate" in mix:
        pairs = ",".join(f"{name}:{function}" for name, function in functions.items())
        words.append(f"dataset.aggregate.functions={{{pairs},y:mean,day:max}}")
    source = written(rows, old, "table", True)
    words += [] if old == "frame" else [f"dataset.path={source}"]
    run = prepared(source if old == "frame" else None, "target.column=y", "splitter=holdout", *words)
    schema, table = Schema.from_json(json.loads(json.dumps(run.setup.task.schema.to_json()))), run.table
    trained = inputs_for(schema, table.frame)[0][0].X
    assert "amount" in trained
    for name in set(functions) & set(trained):
        np.testing.assert_allclose(trained[name], expected[name], err_msg=name)

    def predicted(given):
        given = given.drop(columns="y").iloc[:, ::-1]
        given = given.assign(store=given.store.astype(int)) if new in ("xlsx", "frame") else given
        joined = {name: other.frame for name, other in table.joined.items()}
        chunks = read_new_rows(
            written(given, new, "new", old.endswith("csv")), table.config, schema, joined, [], schema.needed
        )
        frame = pd.concat(chunks)
        frame = frame[~frame[OUT_OF_QUERY]] if OUT_OF_QUERY in frame else frame
        return inputs_for(schema, frame)[0][0].X

    def assert_same(found, wanted):
        pd.testing.assert_frame_equal(*(X.reset_index(drop=True).astype(object) for X in (found, wanted)))

    assert_same(predicted(rows), trained)
    customer = random.choice(expected.customer)
    assert_same(predicted(rows[rows.customer == customer]), trained[expected.customer == customer])
