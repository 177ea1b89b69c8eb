"""How commit a07ffaf wrote this folder. It stands for that release, and is never regenerated.

`outputs` holds the runs, with their test sets sealed. `rows` holds new rows for each table. `expected`
holds what the release predicted for them, and the test scores that it gave on a scratch copy.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.cli.main import main

HERE = Path(__file__).resolve().parent
COMMON = "evaluation=quick workers=1 splitter.folds=2"
KFOLD = "splitter=kfold dataset.id=id"
TREES = "model=lightgbm model.params.n_estimators=8 model.params.learning_rate=0.3"
BLEND = (
    "model=blend model.members.lightgbm.params.n_estimators=6 model.members.extra_trees.params.n_estimators=3"
)
FORECAST = "target=forecast target.column=sold splitter=time_series dataset.time=when"
PRICE = f"{KFOLD} target.column=price dataset.drop=[churn,tier]"
CHURN = f"{KFOLD} target.column=churn dataset.drop=[price,tier]"
TIER = f"{KFOLD} target.column=tier dataset.drop=[price,churn]"
# name: (table, overrides)
RUNS = {
    "binary": ("plain", f"{CHURN} {TREES} evaluation.threshold=f1"),
    "multiclass": ("plain", f"{TIER} model=random_forest model.params.n_estimators=3"),
    "transform": ("plain", f"{PRICE} {TREES} target.transform=log evaluation.predictor=refit"),
    "segments": ("plain", f"{PRICE} model=linear dataset.segment=region model.per_segment=true"),
    "blend": ("plain", f"{CHURN} {BLEND}"),
    "outputs": ("plain", f"{KFOLD} target=multioutput target.column=[price,a] dataset.drop=[churn,tier]"
                " model=knn"),
    "xgboost": ("plain", f"{TIER} model=xgboost model.params.n_estimators=4"),
    "catboost": ("plain", f"{CHURN} model=catboost model.params.iterations=5 model.params.depth=3"),
    "text": ("reviews", f"{KFOLD} target.column=stars model=linear dataset.text=[review]"),
    "messy_linear": ("messy", f"{KFOLD} target.column=y model=linear"),
    "messy_trees": ("messy", f"{KFOLD} target.column=y {TREES}"),
    "series": ("shops", f"{FORECAST} {TREES} dataset.series=[shop] dataset.known_ahead=[promo]"
               " target.steps=3"),
    "weekdays": ("weekdays", f"{FORECAST} model=linear target.steps=2"),
    "hourly": ("hourly", f"{FORECAST} model=linear target.steps=2"),
    "months": ("months", f"{FORECAST} model=linear target.steps=2"),
}  # fmt: skip


def plain(random, rows):
    a, b = random.normal(size=(2, rows)).round(3)
    region, colour = random.choice(["north", "south"], rows), random.choice(["red", "green", "blue"], rows)
    latent = a * np.where(region == "north", 1.5, 0.5) - b + (colour == "red") + random.normal(0, 0.5, rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "a": a,
            "b": np.where(random.random(rows) < 0.05, np.nan, b),
            "region": region,
            "colour": colour,
            "price": np.exp(3 + latent / 3).round(2),
            "churn": np.where(latent > 0.8, "yes", "no"),
            "tier": np.array(["low", "mid", "top"])[np.digitize(latent, [-0.5, 1.0])],
        }
    )


def reviews(random, rows):
    mood, town, day = random.integers(0, 3, rows), random.integers(0, 70, rows), random.integers(0, 700, rows)
    moods, filler = ["broken and late", "plain but fair", "lovely and quick"], ["box", "lamp", "desk", "rug"]
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "review": [f"the {' and the '.join(random.choice(filler, 3))} came {moods[m]}" for m in mood],
            "bought": (pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d"),
            "town": [f"town {number}" for number in town],
            "stars": (1 + mood + town % 2 + day / 700 + random.normal(0, 0.3, rows)).round(2),
        }
    )


def messy(random, rows):
    hour, days, worth, balance, age, since, place = random.integers(0, 8, (7, rows))
    seen = pd.Timestamp("2023-03-23", tz="UTC") + pd.to_timedelta(since * 17, "h")
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "opens": [f"{6 + h:02}:15" for h in hour],
            "took": [f"{d} days 02:00:00" for d in days],
            "worth": [f"${w * 100 + 100}K" if w < 3 else f"$1.{w}M" for w in worth],
            "balance": [f" $ ({b + 1},200.00)" if b < 4 else f" $ {b},200.00 " for b in balance],
            "born": [f"{14 + a}/03/{(62 + 6 * a) % 100:02}" for a in age],
            "seen": [time.isoformat() for time in seen.tz_convert("Europe/Berlin")],
            "zip": [f"{501 + 1500 * p:05}" for p in place],
            "y": (hour + days + worth + balance + age + since + place % 2 + random.normal(size=rows)).round(
                2
            ),
        }
    )


def series(random, times, period):
    steps = np.arange(len(times))
    sold = 50 + steps / 9 + 8 * np.sin(2 * np.pi * steps / period) + random.normal(size=len(times))
    return pd.DataFrame({"when": times, "sold": sold.round(2)})


def tables(random):
    """Per name, the table to fit on and the rows to predict."""
    for make, rows in ((plain, 500), (reviews, 300), (messy, 240)):
        frame = make(random, rows + 12)
        yield make.__name__, frame[:rows], frame[rows:]
    days = pd.date_range("2023-01-02", periods=123).strftime("%Y-%m-%d")
    shops = pd.concat([series(random, days, 7).assign(shop=shop) for shop in ("east", "west")])
    shops["promo"] = random.integers(0, 2, len(shops))
    shops["sold"] += 6 * shops.promo
    yield "shops", shops[shops.when < days[120]], shops[shops.when >= days[120]].assign(sold=np.nan)
    hours = pd.date_range("2023-03-15", periods=420, freq="h", tz="Europe/Berlin")
    months = pd.date_range("2014-01-01", periods=120, freq="MS").strftime("%Y%m")
    for name, times, period in (
        ("weekdays", pd.bdate_range("2023-01-02", periods=160).strftime("%Y-%m-%d"), 5),
        ("hourly", [hour.isoformat() for hour in hours], 24),
        ("months", months, 12),
    ):
        frame = series(random, times, period)
        yield name, frame[:-5], frame


def write():
    for folder in ("rows", "expected"):
        (HERE / folder).mkdir()
    for name, table, new in tables(np.random.default_rng(0)):
        table.to_csv(f"{name}.csv", index=False)
        new.to_csv(HERE / "rows" / f"{name}.csv", index=False)
    runs = {
        name: basefit.run(f"name={name}", f"dataset.path={table}.csv", *f"{COMMON} {overrides}".split())
        for name, (table, overrides) in RUNS.items()
    }
    shutil.copytree("outputs", HERE / "outputs", ignore=shutil.ignore_patterns("report.html", "run.log"))
    expected = {}
    for name, run in runs.items():
        rows, target = f"rows/{RUNS[name][0]}.csv", HERE / "expected" / f"{name}.csv"
        proba = ["--proba"] * (run.result["task"] in ("binary", "multiclass"))
        assert main(["predict", str(run.path), str(HERE / rows), "-o", str(target), *proba]) == 0
        expected[name] = {"run": run.path.name, "rows": rows, "test": run.test().result["scores"]["test"]}
    (HERE / "expected" / "runs.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write()
