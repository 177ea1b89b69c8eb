"""Whether reasons add up on real tables, and whether the first reason is a column that matters.

python benchmarks/reasons.py [ROWS]     on the tables in BASEFIT_DATA, cut to this many rows
python benchmarks/reasons.py memory N   the peak memory of `predict --reasons 3` on N rows and on 10 N

`gap` is the largest distance of base plus effects from the prediction, as a share of the predictions' spread.
`noise first` is the share of rows whose first reason is one of two planted columns of noise.
`pull` is how far a prediction moves when its first reason gets other rows' values, over the same for a column
picked at random.
"""

import os
import resource
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import basefit
from basefit.data.schema import inputs_for
from basefit.explain.reasons import explainer_for

# Each with its target; a number is a position in a file with no header.
TABLES = {"german_credit": 20, "adult": 14, "concrete": "strength", "diamonds": "price"}
MODELS = ("lightgbm", "xgboost", "catboost", "linear", "random_forest", "blend", "knn")
ONE_FIT = ("evaluation=quick", "splitter=holdout", "evaluation.predictor=refit", "workers=1")
NEW_ROWS, SWAPS = 100, 5


def measured(frame, target, model):
    random = np.random.default_rng(0)
    frame = frame.assign(noise=random.normal(size=len(frame)), lot=random.choice(list("uvwxyz"), len(frame)))
    rows = frame[:NEW_ROWS].reset_index(drop=True)
    run = basefit.run(*ONE_FIT, f"model={model}", data=frame[NEW_ROWS:], target=target)
    predictor = run._predictor
    inputs, outcome = inputs_for(predictor.schema, rows)[0][0], predictor.schema.outcomes[0]

    def predicted(some):
        values = predictor.models[0].predict(inputs_for(predictor.schema, some)[0][0])
        return values[:, outcome.positive] if outcome.is_binary else values

    explainer, own = explainer_for(predictor, 0), predicted(rows)
    total = explainer.effects(inputs).total[:, 0]
    gap = np.abs((expit(total) if explainer.scale == "log_odds" else total) - own).max() / own.std()
    first = run.predictions(rows, reasons=1).reason_1.to_numpy()
    swaps = [random.permutation(len(rows)) for _ in range(SWAPS)]
    many = pd.concat([rows] * SWAPS, ignore_index=True)
    moves = pd.DataFrame(
        {
            name: np.abs(
                predicted(many.assign(**{name: rows[name].array[np.concatenate(swaps)]})).reshape(SWAPS, -1)
                - own
            ).mean(axis=0)
            for name in predictor.schema.types
        }
    )
    pull = np.mean([moves.at[row, name] for row, name in enumerate(first)]) / moves.to_numpy().mean()
    return {"gap": gap, "noise first": np.isin(first, ["noise", "lot"]).mean(), "pull": pull}


def on_real_tables(rows):
    results = []
    for name, target in TABLES.items():
        path = next(Path(os.environ["BASEFIT_DATA"]).glob(f"{name}.csv*"))
        frame = pd.read_csv(path, header=None if isinstance(target, int) else 0).rename(columns=str)
        frame = frame.sample(min(rows, len(frame)), random_state=0)
        results += [
            {"table": name, "model": model, **measured(frame, str(target), model)} for model in MODELS
        ]
    results = pd.DataFrame(results)
    print(results.to_string(index=False))
    print(
        results.groupby("model", sort=False)
        .agg({"gap": ["max"], "noise first": ["mean", "median", "max"], "pull": ["mean", "median", "min"]})
        .to_string(float_format="{:.2g}".format)
    )


def memory(rows):
    def made(count):
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 10)).round(4)).add_prefix("x")
        return frame.assign(y=frame.x0 + frame.x1 * frame.x2)

    run = basefit.run(*ONE_FIT, "model=linear", data=made(1000), target="y")
    for copies in (1, 10):  # the peak of all children so far, so the smaller goes first
        for copy in range(copies):
            made(rows).to_csv("new.csv", mode="a" if copy else "w", header=not copy, index=False)
        words = ["predict", str(run.path), "new.csv", "-o", f"{copies}.parquet", "--reasons", "3"]
        subprocess.run([sys.executable, "-m", "basefit", *words], check=True, capture_output=True)
        print(f"{copies * rows:,} rows: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        if sys.argv[1:2] == ["memory"]:
            memory(int(sys.argv[2]))
        else:
            on_real_tables(int(sys.argv[1]) if sys.argv[1:] else 1000)
