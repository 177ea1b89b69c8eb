"""How many planted leaks the audit names, and how often it cries wolf.

    BASEFIT_DATA=FOLDER python benchmarks/leakage.py [tuning|held-out] [planted clean noise known cost]

Thresholds are chosen on the tuning half of the tables. The held-out half is for reporting.

`planted` adds one leak at a time to real and generated tables, and counts it as named at the level error or
warning. `clean` audits the same tables with nothing planted, `noise` tables with no signal, and `known` the
real tables that have leaks of their own.
"""

import json
import os
import sys
import time
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from leakage_plants import plants_for
from sklearn import datasets

from basefit.audit.run import audit
from basefit.config.compose import Request, plan
from basefit.config.words import override
from basefit.data.loading import load_table
from basefit.errors import BasefitError
from basefit.runs.prepare import prepare

DATA = Path(os.environ["BASEFIT_DATA"])
SIZES = (300, 1000, 5000)
# The tables that the tests assert on cannot be held out.
TUNING = {
    *("adult", "ames_house_prices", "bike_hourly", "breast_cancer", "coffee_ratings", "cta_ridership"),
    *("diamonds", "housing_chinese", "iris", "mammography", "mice_protein", "parkinsons_telemonitoring"),
    *("titanic3", "titanic_seaborn", "wine_quality_white"),
}
GENERATED = {
    "tuning": {
        "linear": (
            "regression",
            lambda: datasets.make_regression(5000, 12, n_informative=5, noise=20, random_state=1),
        ),
        "friedman1": ("regression", lambda: datasets.make_friedman1(5000, noise=1, random_state=1)),
        "blobs": ("multiclass", lambda: datasets.make_blobs(5000, 5, centers=3, random_state=1)),
        "clusters": ("binary", lambda: datasets.make_classification(5000, class_sep=2, random_state=1)),
        "moons": ("binary", lambda: datasets.make_moons(5000, noise=0.1, random_state=1)),
    },
    "held-out": {
        "friedman2": ("regression", lambda: datasets.make_friedman2(5000, noise=100, random_state=2)),
        "sparse": ("regression", lambda: datasets.make_sparse_uncorrelated(5000, random_state=2)),
        "shells": (
            "multiclass",
            lambda: datasets.make_gaussian_quantiles(n_samples=5000, n_features=4, random_state=2),
        ),
        "rare": ("binary", lambda: datasets.make_classification(5000, weights=[0.9], random_state=2)),
        "two blobs": ("binary", lambda: datasets.make_blobs(5000, 6, centers=2, random_state=2)),
        "circles": ("binary", lambda: datasets.make_circles(5000, noise=0.05, random_state=2)),
    },
}


@cache
def config_of(*overrides):
    return plan(Request(("workers=1", *overrides))).jobs[0].config


def findings_of(frame, target, task, *overrides, new_rows=None):
    config = config_of(override("target.column", [target]), f"target={task}", *overrides)
    return audit(prepare(config, frame.reset_index(drop=True)).setup, new_rows).findings


def real_tables(half):
    """Each table as published, with its manifest entry."""
    manifest = json.loads((DATA / "manifest.json").read_text())
    for entry in manifest:
        if (entry["name"] in TUNING) == (half == "tuning"):
            options = entry["read_options"]
            overrides = [
                override(f"dataset.{key}", options[key]) for key in ("names", "encoding") if key in options
            ]
            overrides += ["dataset.header=false"] * ("names" in options)
            overrides += [
                override("dataset.path", DATA / entry["file"]),
                override("target.column", [entry["target"]]),
            ]
            yield entry, load_table(config_of(*overrides)).frame.dropna(subset=entry["target"])


def clean_tables(half):
    """Name, rows, target, task and roles, with the known leaks taken out."""
    for entry, frame in real_tables(half):
        roles = {role: entry[role] for role in ("id", "group", "time") if entry[role]}
        yield entry["name"], frame.drop(columns=entry["known_leaks"]), entry["target"], entry["task"], roles
    for name, (task, make) in GENERATED[half].items():
        X, y = make()
        yield name, pd.DataFrame(X).add_prefix("x").assign(y=y), "y", task, {}


def planted(half):
    tried, named, by_size = Counter(), Counter(), {size: [] for size in SIZES}
    for number, (name, table, target, task, roles) in enumerate(clean_tables(half)):
        table = table.drop(columns=list(roles.values()))
        for turn, (kind, plant) in enumerate(plants_for(task).items()):
            random, size = np.random.default_rng([number, turn]), SIZES[(number + turn) % len(SIZES)]
            frame = table.sample(min(size, len(table)), random_state=random)
            y = (
                frame[target].to_numpy(float)
                if task == "regression"
                else frame[target].factorize(sort=True)[0]
            )
            leak = plant(frame, target, y, random)
            try:
                findings = findings_of(leak.frame, target, task, *leak.overrides, new_rows=leak.new_rows)
            except BasefitError as refusal:
                print(f"  refused, and not counted: {kind} in {name}: {str(refusal)[:100]}")
                continue
            raised = [f for f in findings if f.level != "info" and f.check in leak.checks]
            found = set(leak.columns) <= {column for finding in raised for column in finding.columns}
            tried[kind] += 1
            named[kind] += found
            by_size[size].append(found)
            if not found:
                print(f"  missed: {kind} in {name}, {len(frame)} rows")
    print("| Planted | Named |\n|---|---|")
    for kind in tried:
        print(f"| {kind} | {named[kind]} of {tried[kind]} |")
    for size, found in by_size.items():
        print(f"| up to {size} rows | {sum(found)} of {len(found)} |")
    print(f"| all | {named.total()} of {tried.total()} ({named.total() / tried.total():.1%}) |")


def alarms(label, runs):
    totals = Counter()
    for name, findings in runs:
        raised = [finding for finding in findings if finding.level != "info"]
        totals["tables"] += 1
        totals["error"] += any(finding.level == "error" for finding in raised)
        totals["leak warning"] += any(finding.check == "suspicious_feature" for finding in raised)
        totals["any warning"] += any(finding.level == "warning" for finding in raised)
        for finding in raised:
            print(f"  {name}: {finding.level} {finding.check}: {finding.message}")
    print(f"{label}: {dict(totals)}")


def clean(half):
    def runs():
        for name, frame, target, task, roles in clean_tables(half):
            declared = [override(f"dataset.{role}", column) for role, column in roles.items()]
            yield name, findings_of(frame, target, task, *declared)

    alarms("clean", runs())


def noise(half):
    def runs():
        shapes = [(15, 4), (20, 50), (30, 300), (60, 10), (100, 1000), (300, 30), (1000, 100), (3000, 10)]
        for seed, ((rows, width), task, _) in enumerate(
            product(shapes, ("binary", "multiclass", "regression"), range(4))
        ):
            random = np.random.default_rng([seed, half == "tuning"])
            makers = [
                lambda r, n: r.normal(size=n),
                lambda r, n: r.choice(list("abcdefghijklmnopqrst")[: r.integers(2, 20)], n),
                lambda r, n: np.where(r.random(n) < r.random(), np.nan, r.lognormal(0, 2, n)),
                lambda r, n: r.integers(0, r.integers(2, 60), n),
            ]
            frame = pd.DataFrame({f"x{index}": makers[index % 4](random, rows) for index in range(width)})
            classes = random.permutation(rows) % (2 if task == "binary" else 3)
            frame["y"] = random.lognormal(0, seed % 2 + 0.3, rows) if task == "regression" else classes
            yield (
                f"{rows} x {width} {task}",
                findings_of(frame, "y", task, "splitter=kfold", "splitter.folds=3"),
            )

    alarms("noise", runs())


def known(half):
    for entry, frame in real_tables(half):
        if entry["known_leaks"]:
            findings = findings_of(frame, entry["target"], entry["task"])
            print(f"{entry['name']}: known {entry['known_leaks']}")
            for finding in findings:
                print(f"  {finding.level} {finding.check} {list(finding.columns)}: {finding.message}")


def cost(half):
    """CPU seconds of the audit alone, on tables with nothing to find."""
    random = np.random.default_rng(0)
    X, y = datasets.make_classification(50_000, 20, n_informative=8, random_state=0)
    tall = pd.DataFrame(X).add_prefix("x").assign(y=y)
    wide = pd.DataFrame(random.normal(size=(1000, 5000))).add_prefix("x").assign(y=random.normal(size=1000))
    many = pd.DataFrame({"x": random.normal(size=400_000), "code": random.integers(0, 100_000, 400_000)})
    many = many.assign(code="c" + many.code.astype(str), y=many.x + random.normal(size=len(many)))
    for name, frame in {"50,000 x 20": tall, "1,000 x 5,000": wide, "a category of 100,000": many}.items():
        setup = prepare(config_of("target.column=y"), frame).setup
        start = time.process_time()
        audit(setup)
        print(f"{name}: {time.process_time() - start:.2f} CPU seconds")


if __name__ == "__main__":
    half, *parts = sys.argv[1:] or ["held-out"]
    for part in (planted, clean, noise, known, cost):
        if not parts or part.__name__ in parts:
            print(f"\n## {part.__name__} ({half})")
            part(half)
