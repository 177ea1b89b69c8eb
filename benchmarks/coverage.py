"""How often the 95% interval of the val score holds the score on a fresh sample.

    python benchmarks/coverage.py [--runs 240] [--design groups,holdout] [--cache FOLDER]

The fresh score is the mean over the fold models, which is what the val score estimates.

Tables are generated with 300 to 2,000 rows, and three metrics are scored on each, against 8,000 fresh rows.
The series are stationary, since no interval allows for drift.
"""

import argparse
import functools
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
from generators import REPORTED, Source, config_for, predictions_on
from scipy.signal import lfilter

from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import mean_defined, score_interval
from basefit.evaluation.metrics import find_metric
from basefit.runs.prepare import prepare

FRESH_ROWS = 8_000
DESIGNS = (
    ("independent", "holdout"),
    ("independent", "kfold"),
    ("independent", "repeated_kfold"),
    ("groups", "holdout"),
    ("groups", "kfold"),
    ("time", "holdout"),
    ("time", "time_series"),
)
METRICS = {
    "regression": ("rmse", "mae", "r2"),
    "binary": ("roc_auc", "accuracy", "log_loss"),
    "rare": ("roc_auc", "average_precision", "f1"),
    "multiclass": ("log_loss", "accuracy", "f1_macro"),
}
MODELS = (
    ("model=linear",),
    ("model=tree", "model.params.min_samples_leaf=10"),
    ("model=linear",),
    ("model=knn", "model.params.n_neighbors=15"),
    ("model=lightgbm", "model.params.n_estimators=40", "model.params.num_leaves=8"),
)
ROLES = {"independent": (), "groups": ("dataset.group=g",), "time": ("dataset.time=t",)}
config = functools.cache(config_for)


def draw(source, rows, dependence, seed):
    """In groups of ten, or in time, neighbours share half of the variance of their noise."""
    frame, random = source.draw(rows, seed), np.random.default_rng([*seed, 7])
    if dependence == "independent":
        return frame
    x, order = source.features(rows, np.random.default_rng(seed)), np.arange(rows)
    if dependence == "groups":
        shared, role = random.normal(size=rows)[order // 10], {"g": order // 10}
    else:
        shared, role = lfilter([0.6], [1, -0.8], random.normal(size=rows)), {"t": order}
    noise = source.noise * (shared + random.normal(size=rows)) / 2**0.5
    return frame.assign(y=source.target(replace(source, noise=0).latent(x, random) + noise), **role)


def simulate(number, dependence, splitter):
    random, task = np.random.default_rng(number), list(METRICS)[number % 4]
    source = Source(REPORTED[random.choice(list(REPORTED))], task, random.choice([0.3, 0.7, 1.5]))
    rows = int(random.choice([300, 600, 2000]))
    overrides = (f"splitter={splitter}", *ROLES[dependence], *MODELS[number % len(MODELS)])
    setup = prepare(config(*overrides), draw(source, rows, dependence, [number, 0])).setup
    cv, fresh = (
        cross_validate(setup, train=False, keep_models=True),
        draw(source, FRESH_ROWS, dependence, [number, 1]),
    )
    if dependence == "time":  # the same process, seen afresh at the times of the table
        fresh["t"] %= rows
    predicted = [predictions_on(setup, f.models[0], fresh, f.val[0].threshold) for f in cv.folds]
    metrics = [find_metric(name, predicted[0].outcome) for name in METRICS[task]]
    truths = {metric.name: mean_defined([metric.score(p) for p in predicted]) for metric in metrics}
    ratio = np.mean([len(fold.val) / len(fold.train) for fold in setup.folds])
    return [fold.val for fold in cv.folds], ratio, truths, rows


def measure(designs, runs, simulate):
    for dependence, splitter in designs:
        for number in range(runs if dependence == "independent" else runs // 2):
            try:
                folds, ratio, truths, rows = simulate(number, dependence, splitter)
            except BasefitError:
                continue  # val has no row of the rare class, so there is no score to cover
            for name, truth in truths.items():
                low, high = score_interval(find_metric(name, folds[0][0].outcome), folds, ratio)
                if np.isfinite([low, high, truth]).all():
                    design = f"{dependence}, {splitter}"
                    yield design, name, rows, low <= truth <= high, high - low


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=240)
    designs = {",".join(design): design for design in DESIGNS}
    parser.add_argument("--design", action="append", choices=designs, help="run this one; may be repeated")
    parser.add_argument("--cache", help="a folder that keeps fits between calls; empty it when models change")
    arguments = parser.parse_args()
    chosen = [designs[name] for name in arguments.design or designs]
    found = measure(chosen, arguments.runs, joblib.Memory(arguments.cache, verbose=0).cache(simulate))
    table = pd.DataFrame(found, columns=["design", "metric", "rows", "covered", "width"])
    print(table.groupby("design", sort=False).covered.agg(["size", "mean"]).round(3), end="\n\n")
    for title, values, by, how in (
        ("Coverage by metric", "covered", "metric", "mean"),
        ("Coverage by rows", "covered", "rows", "mean"),
        ("Median width by metric", "width", "metric", "median"),
    ):
        print(
            title, table.pivot_table(values, "design", by, how, sort=False).round(3).to_string(), "", sep="\n"
        )


if __name__ == "__main__":
    main()
