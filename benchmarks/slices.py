"""How often the search finds a slice with twice the error, and how often it reports one that is not there.

python benchmarks/slices.py [TABLES]

A false slice is any that is marked in a table with nothing planted. The model is fitted, out of fold.

Tables have ten columns, and the planted slice is one label of a column that has no other effect. For numbers,
its noise is doubled. For classes, labels are flipped until the best rule makes twice as many mistakes. The
slice counts as found if the search marks that very label.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from basefit.config.compose import Request, plan
from basefit.data.outcome import Outcome
from basefit.data.table import Table
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.explain.slices.out_of_fold import out_of_fold_rows
from basefit.explain.slices.search import SliceScorer, TableSlicer

ROWS, FOLDS = 2000, 5
CONFIG = plan(Request(("target.column=y",))).jobs[0].config


@dataclass(frozen=True)
class Source:
    binary: bool = False
    heavy_tails: bool = False
    groups: int = 0  # their rows share a region, a size of error and part of the error
    repeats: int = 1
    weighted: bool = False
    shift: float = 0.0  # of the log odds
    rows: int = ROWS


SOURCES = {
    "regression": Source(),
    "regression, 500 rows": Source(rows=500),
    "regression, heavy tails": Source(heavy_tails=True),
    "regression, 200 groups": Source(groups=200),
    "regression, 3 repeats": Source(repeats=3),
    "regression, weights": Source(weighted=True),
    "binary": Source(binary=True),
    "binary, 500 rows": Source(binary=True, rows=500),
    "binary, 12% positive": Source(binary=True, shift=-4.5),
    "binary, 200 groups": Source(binary=True, groups=200),
    "binary, 3 repeats": Source(binary=True, repeats=3),
    "binary, 20,000 rows": Source(binary=True, rows=20_000),
}


def generated(source: Source, planted: bool, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten columns, of which `a`, `b` and `kind` predict. The east, a fifth of the rows, may be planted."""
    rows, units = source.rows, source.groups or source.rows
    unit = np.arange(rows) % units
    frame = pd.DataFrame(random.normal(size=(rows, 7)), columns=list("abcdefg"))
    frame["kind"] = random.choice(["red", "green", "blue"], rows)
    frame["shop"] = random.choice(list("ABCDEFGHIJKL"), units)[unit]
    frame["region"] = random.choice(["north", "south", "east", "west", "centre"], units)[unit]
    inside = planted & (frame.region == "east").to_numpy()
    signal = (2.5 * frame.a - 1.5 * frame.b + 2 * (frame.kind == "red") + source.shift).to_numpy()
    shared = random.normal(size=units)[unit] * 0.7 * bool(source.groups)
    if source.binary:
        y = random.random(rows) < expit(signal + shared)
        error = np.mean(y != (signal > 0))
        # Flipping this share of the labels doubles the error rate of the best rule.
        return frame.assign(y=(y ^ (inside & (random.random(rows) < error / (1 - 2 * error)))) * 1), unit
    noise = shared + (random.standard_t(2, rows) if source.heavy_tails else random.normal(size=rows))
    size = random.lognormal(0, 0.3 * bool(source.groups), units)[unit]
    return frame.assign(y=signal + noise * size * (1 + inside)), unit


def marked(source: Source, planted: bool, seed: int) -> list[tuple[str, str]]:
    random = np.random.default_rng([seed, planted])
    frame, unit = generated(source, planted, random)
    X, y = np.column_stack([frame[list("abcdefg")], frame.kind == "red"]), frame.y.to_numpy()
    outcome = Outcome("y", "binary", (0, 1), 1) if source.binary else Outcome("y", "regression")
    weight, folds = random.lognormal(size=len(y)) if source.weighted else None, []
    for _ in range(source.repeats):
        fold_of = (random.permutation(unit.max() + 1) % FOLDS)[unit]
        for val in (fold_of == fold for fold in range(FOLDS)):
            model = (LogisticRegression() if source.binary else LinearRegression()).fit(X[~val], y[~val])
            values = model.predict_proba(X[val]) if source.binary else model.predict(X[val])
            own = None if weight is None else weight[val]
            folds.append([Predictions(outcome, np.flatnonzero(val), y[val], values, own, unit=unit[val])])
    metric = find_metric(None, outcome)
    scorer = SliceScorer(out_of_fold_rows(folds, metric), metric)
    found = TableSlicer(Table(frame, CONFIG, 0, "", ""), None, scorer).search()
    return [(own.column, own.value) for own in found.slices if own.worse]


def main(tables: int) -> None:
    print(f"{'tables':<26}{'found':>7}{'false':>7}   ({tables} planted and {tables} clean tables each)")
    for name, source in SOURCES.items():
        found = np.mean([("region", "east") in marked(source, True, seed) for seed in range(tables)])
        false = np.mean([bool(marked(source, False, seed)) for seed in range(tables)])
        print(f"{name:<26}{found:>7.0%}{false:>7.0%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
