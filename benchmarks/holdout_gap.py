"""How often the val-test gap is called "beyond the noise": by chance, and when the test rows do differ.

    python benchmarks/holdout_gap.py [--seeds 3] [--series 50] [--cache FOLDER] [TABLE ...]

Each table of the corpus is split under several test seeds, at random and, if it has groups, by group.
Every third seed fits 30 rounds of LightGBM, and the others the linear model. Generated stationary series
stand for time, since a real one may truly drift.

To make the test rows differ, 50% more error is planted in them, by scaling the residuals or by shuffling some
labels. To contaminate them, they are made copies of train rows.
"""

import argparse
from dataclasses import replace

import corpus
import joblib
import numpy as np
import pandas as pd
from coverage import draw
from generators import REPORTED, Source

from basefit.config.compose import Request, plan
from basefit.data.task import heads_at
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.evaluation.gap_noise import measure_gap
from basefit.runs.prepare import prepare
from basefit.runs.test_set.fold_predictions import predict_by_fold
from basefit.splitting.seal import seal_test_set

MODELS = (("model=linear",), ("model=linear",), ("model=lightgbm", "model.params.n_estimators=30"))


def opened(frame, *overrides):
    """The setup, the val predictions, the test rows with their predictions, and those of copied rows."""
    prepared = prepare(plan(Request(overrides)).jobs[0].config, frame)
    setup, table = prepared.setup, prepared.table
    cv = cross_validate(setup, train=False, keep_models=True)
    val, models = [fold.val for fold in cv.folds], final_models(setup, cv)
    heads = heads_at(table, setup.task.schema, prepared.split.test, seal_test_set(table).roles)[0]
    known, sealed = setup.task.heads[0].samples, heads[0].samples
    copies = known.take(np.random.default_rng(0).permutation(len(known))[: len(sealed)])
    copied = [replace(heads[0], samples=replace(copies, row=sealed.row, group=None, copy=sealed.copy))]
    return setup, val, *((own, predict_by_fold(setup, own, models, val)) for own in (heads, copied))


def corpus_run(name, seed, grouped):
    (table,) = (table for table in corpus.tables([name]) if table.name == name)
    roles = [f"dataset.group={table.group}"] * grouped
    return opened(table.frame(), *table.overrides, *roles, *MODELS[seed % 3], f"splitter.test.seed={seed}")


def series_run(number):
    random = np.random.default_rng(number)
    source = Source(REPORTED[random.choice(list(REPORTED))], ("regression", "binary")[number % 2], 0.7)
    frame = draw(source, (600, 3000)[number // 2 % 2], "time", [number, 0])
    return opened(frame, "target.column=y", "dataset.time=t", "workers=1", *MODELS[number % 3])


def worsened(metric, folds):
    """The same test rows with 50% more error: larger residuals, or some labels shuffled, if that suffices."""
    first, random = folds[0][0], np.random.default_rng(0)
    if not first.outcome.has_classes:
        return [[replace(p, values=p.y + 1.5 * (p.values - p.y))] for (p,) in folds]

    def error(y):
        return np.mean([abs(metric.score(replace(p, y=y)) - metric.perfect) for (p,) in folds])

    y, aim = first.y.copy(), 1.5 * error(first.y)
    for rows in np.array_split(random.permutation(len(y)), len(y) // 8):
        y[rows] = random.permutation(y[rows])
        if error(y) >= aim:
            return [[replace(p, y=y)] for (p,) in folds]
    return None


def judged(setup, val, honest, copied, *, design):
    (heads, test), metric = honest, setup.metric
    rows = len(setup.task.heads[0].samples) + len(heads[0].samples)
    found = measure_gap(setup, val, test, heads)
    size = "small" if len(setup.folds) > 5 or rows < 1000 else "large"
    counts = {"design": f"{design}, {size}", "alarm": found.beyond_noise, "contamination": found.far_better}
    if rows >= 2000 and (worse := worsened(metric, test)):
        planted = measure_gap(setup, val, worse, heads)
        counts["planted: found"] = planted.beyond_noise and planted.gap > 0
    # Copies show only where the model does better on rows that it has seen.
    seen, unseen = (np.nanmean([abs(metric.over(p) - metric.perfect) for p in f]) for f in (copied[1], val))
    if design == "random" and seen < 0.75 * unseen and len(setup.folds) > 1:
        counts["copied: found"] = measure_gap(setup, val, copied[1], copied[0]).far_better
    return counts | {"metric": metric.name}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--series", type=int, default=50)
    parser.add_argument("--cache", help="a folder that keeps fits between calls; empty it when models change")
    arguments = parser.parse_args()
    cached = joblib.Memory(arguments.cache, verbose=0).cache
    found = [
        judged(*cached(corpus_run)(table.name, seed, design == "groups"), design=design)
        | {"table": table.name}
        for table in corpus.tables(arguments.tables)
        for design in ("random", "groups")[: 1 + bool(table.group)]
        for seed in range(arguments.seeds)
    ]
    found += [judged(*cached(series_run)(number), design="time") for number in range(arguments.series)]
    frame = pd.DataFrame(found).set_index(["design", "metric", "table"]).astype(float)
    for by in ("design", "metric"):
        print(frame.groupby(by).agg(lambda own: f"{own.sum():.0f} of {own.count()}").to_string(), end="\n\n")
    by_table = frame.groupby("table").mean()
    print("Most alarms:", by_table["alarm"].nlargest(5).round(2).to_dict())
    if "planted: found" in by_table:
        print("Fewest planted found:", by_table["planted: found"].nsmallest(8).round(2).to_dict())


if __name__ == "__main__":
    main()
