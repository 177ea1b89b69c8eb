"""How commit 5ac6c59 wrote this folder. It stands for release 0.2.0, and is never regenerated.

`project` is a user's folder: tables, code, runs with their test sets sealed, a sweep, a study, a ledger
and exports. `expected` holds what the release predicted for the rows in `project/new`, and the test
scores that it gave on a scratch copy.
"""

import importlib
import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.cli.main import main

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.with_name("format-1-models")))
first = importlib.import_module("make")

COMMON = "evaluation=quick workers=1 splitter.folds=2"
TREES, PRICE, CHURN, FORECAST = first.TREES, first.PRICE, first.CHURN, first.FORECAST
LINEAR = "target.column=y model=linear"
STUDY = f"{PRICE} model=linear tuning=optuna tuning.trials=3 tuning.storage=study.log"
# name: (table, overrides)
RUNS = {
    "costs": ("plain.csv", f"{CHURN} {TREES} evaluation.costs={{fp:1,fn:4}}"),
    "top": ("plain.csv", f"{CHURN} model=linear evaluation.threshold=top=10%"),
    "blend": ("plain.csv", f"{PRICE} {first.BLEND}"),
    "average": ("plain.csv", f"{PRICE} {TREES} model.average_with=[linear]"),
    "knn": ("plain.csv", f"{PRICE} model=knn"),
    "tuned": ("plain.csv", STUDY),
    "messy": ("messy.csv", f"{first.KFOLD} target.column=y {TREES}"),
    "codes": ("codes.parquet", f"{LINEAR} splitter=kfold"),
    "copies": ("copies.csv", f"target.column=y {TREES} splitter=kfold"),
    "steps": ("orders.csv", f"{LINEAR} splitter=kfold dataset.id=order dataset.prepare=stored_steps.add"
              " dataset.join.stores={path:stores.csv,by:[store]} dataset.derive.each=amount/area"
              " dataset.query=amount>12 dataset.drop=[customer,day]"),
    "summed": ("orders.csv", f"{LINEAR} splitter=kfold dataset.aggregate.by=[customer]"
               " dataset.aggregate.functions={amount:sum,y:mean}"),
    "timed": ("orders.csv", f"{LINEAR} splitter=time_series dataset.time=day dataset.id=order"
              " dataset.drop=[customer] dataset.join.rates={path:rates.csv,time:published}"),
    "series": ("shops.csv", f"{FORECAST} {TREES} dataset.series=[shop] dataset.known_ahead=[promo]"
               " target.steps=3"),
    "weekly": ("weekly.csv", f"{FORECAST} model=linear target.steps=2"),
    "ets": ("months.csv", f"{FORECAST} model=ets target.steps=2"),
}  # fmt: skip
EXPORTED = ("costs", "steps", "series", "average-final")
STEPS = 'def add(rows):\n    return rows.assign(square=rows["amount"] ** 2)\n'


def more_tables(random):
    """Per name, the table to fit on and the rows to predict."""
    team, a = random.integers(0, 12, 312), random.normal(size=312).round(3)
    code = random.choice([*map(str, range(401, 441)), "V57"], 312)
    y = (team % 4 + a + random.normal(0, 0.3, 312)).round(3)
    codes = pd.DataFrame({"team": pd.Categorical(117000 + 37 * team), "code": code, "a": a, "y": y})
    yield "codes", codes[:300], codes[300:]

    x = random.normal(size=(412, 3)).round(2)
    y = (x.sum(axis=1) + random.normal(size=412) > 0).astype(int)
    x[random.random(412) < 0.08] = -9
    copies = pd.DataFrame(x, columns=list("abc")).assign(y=y)
    yield "copies", pd.concat([copies[:400], copies[:20]]), copies[400:]

    days = pd.date_range("2023-01-01", periods=313).strftime("%Y-%m-%d")
    stores = pd.DataFrame({"store": range(20), "area": random.integers(50, 500, 20)})
    rates = pd.DataFrame({"published": days, "rate": random.uniform(1, 3, 313).round(2)})
    stores.to_csv("stores.csv", index=False)
    rates.to_csv("rates.csv", index=False)
    store, amount = random.integers(0, 20, 312), random.uniform(10, 50, 312).round(2)
    y = amount + stores.area.to_numpy()[store] / 20 + 5 * rates.rate[:312] + random.normal(size=312)
    orders = pd.DataFrame({"order": range(312), "customer": [f"c{n // 3}" for n in range(312)]})
    orders = orders.assign(day=days[1:], store=store, amount=amount, y=y.round(2))
    yield "orders", orders[:300], orders[300:].assign(amount=amount[300:] + 3)

    weekly = first.series(random, pd.date_range("2021-01-04", periods=130, freq="7D"), 52)
    yield "weekly", weekly[:-5], weekly


def predicted(model, table, task, name):
    rows, target = f"new/{Path(table).stem}.csv", HERE / "expected" / f"{name}.csv"
    extra = ["--proba"] if task in ("binary", "multiclass") else ["--interval", "0.8"]
    assert main(["predict", str(model), rows, "-o", str(target), *extra]) == 0
    return {"model": str(model), "rows": rows, "words": extra}


def write():
    random, expected = np.random.default_rng(0), {"runs": {}, "exports": {}}
    Path("new").mkdir()
    (HERE / "expected").mkdir()
    Path("stored_steps.py").write_text(STEPS)
    wanted = {Path(table).stem for table, _ in RUNS.values()}
    for name, table, new in (*first.tables(random), *more_tables(random)):
        if name in wanted:
            table.to_parquet("codes.parquet") if name == "codes" else table.to_csv(f"{name}.csv", index=False)
            (pd.concat([table, new]) if name == "shops" else new).to_csv(f"new/{name}.csv", index=False)
    runs = {
        name: basefit.run(f"name={name}", f"dataset.path={table}", *f"{COMMON} {overrides}".split())
        for name, (table, overrides) in RUNS.items()
    }
    sweep = basefit.sweep("dataset.path=plain.csv", *f"{COMMON} {PRICE} model=dummy,linear".split())
    assert main(["test", "average"]) == main(["finalize", "average"]) == 0
    runs["average-final"] = basefit.load("average-final")
    for name in EXPORTED:
        runs[name].export(f"exports/{name}")
    ignored = shutil.ignore_patterns("report.html", "run.log", "__pycache__", "*.lock")
    shutil.copytree(".", HERE / "project", ignore=ignored)
    for name, run in runs.items():
        table, task = RUNS[name.removesuffix("-final")][0], run.result["task"]
        expected["runs"][name] = predicted(f"outputs/{run.path.name}", table, task, name)
        if name in EXPORTED:
            expected["exports"][name] = predicted(f"exports/{name}", table, task, f"export-{name}")
        if name in RUNS:
            expected["runs"][name]["test"] = run.test().result["scores"]["test"]
    expected |= {"sweep": f"outputs/{sweep.path.name}", "study": f"{COMMON} {STUDY}".split()}
    (HERE / "expected" / "runs.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write()
