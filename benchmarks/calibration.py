"""How often `miscalibrated` is raised, and what `model.calibrate=true` gives on fresh rows.

python benchmarks/calibration.py generated [SEEDS]
python benchmarks/calibration.py real [MAX_ROWS] [OVERRIDE ...]

The truth of a generated case is how it was made. That of a real table comes from rows that the run never saw.

Generated tables have 500, 2,000 or 8,000 rows, of which 2%, 5% or 10% are positive, and are split by holdout
or into five folds. The stored model's log loss on 3,000 fresh rows is divided by that of the true
probabilities.
"""

import sys
from dataclasses import replace
from itertools import product

import corpus
import numpy as np
import pandas as pd
from generators import predictions_on, setup_for, with_model
from scipy.special import expit
from sklearn.metrics import log_loss

from basefit.data.schema import inputs_for
from basefit.decisions.reliability import miscalibration
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.evaluation.metrics import find_metric

ROWS, SHARES, STRENGTHS = (500, 2000, 8000), (0.02, 0.05, 0.1), (0.7, 1.5)
BALANCED = "+model.params.class_weight=balanced"
MODELS = {
    "linear, class weights": ("model=linear", BALANCED),
    "lightgbm, class weights": ("model=lightgbm", BALANCED),
    "linear, class weights, calibrated": ("model=linear", BALANCED, "model.calibrate=true"),
    "lightgbm, class weights, calibrated": ("model=lightgbm", BALANCED, "model.calibrate=true"),
    "linear, the true form": ("model=linear",),
}


def draw(rows, share, strength, seed):
    """Five numbers, three of which set the log odds. Also each row's true chance."""
    grid = np.linspace(-12, 0, 241)
    shares = expit(grid[:, None] + strength * np.random.default_rng(0).normal(size=5000)).mean(axis=1)
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    chance = expit(np.interp(share, shares, grid) + strength * x[:, :3] @ [0.8, -0.48, 0.36])
    return pd.DataFrame(x).add_prefix("x").assign(y=(random.random(rows) < chance).astype(int)), chance


def generated(seeds=2):
    records = []
    cases = product(range(int(seeds)), ROWS, SHARES, STRENGTHS, ("holdout", "kfold"))
    for number, (_, rows, share, strength, splitter) in enumerate(cases):
        base = setup_for(draw(rows, share, strength, number)[0], f"splitter={splitter}")
        fresh, chance = draw(3000, share, strength, 10**6 + number)
        metric = find_metric("log_loss", base.task.heads[0].outcome)
        for name, words in MODELS.items():
            setup = with_model(base, *words)
            cv = cross_validate(setup, train=False, keep_models=True)
            said = predictions_on(setup, final_models(setup, cv)[0], fresh).values[:, 1]
            by_fold = [metric.score(predictions_on(setup, fold.models[0], fresh)) for fold in cv.folds]
            records.append(
                {
                    "model": name,
                    "rows": rows,
                    "raised": miscalibration([fold.val for fold in cv.folds]) is not None,
                    "mean over true mean": said.mean() / chance.mean(),
                    "log loss over the least": log_loss(fresh.y, said) / log_loss(fresh.y, chance),
                    "val over fresh log loss": cv.val_scores(metric).mean() / np.mean(by_fold),
                }
            )
    found = pd.DataFrame(records)
    print(found.groupby("model")["raised"].agg(["sum", "count", "mean"]).round(3))
    print(found.pivot_table("raised", "model", "rows").round(2))
    for column in found.columns[3:]:
        print(column, found.groupby("model")[column].agg(["mean", "median", "min", "max"]).round(3), sep="\n")


def real(most_rows=5000, *overrides):
    """The default model, unless overrides name another. Calibrating shows whether an alarm was a trifle."""
    for own in corpus.tables():
        if own.task == "regression":
            continue
        train, held = own.train_and_held_out()
        train = train.sample(min(len(train), int(most_rows)), random_state=0).sort_index()
        setup = setup_for(train, *own.overrides, *overrides)
        # The finding reads each row's first prediction, so later repeats would change nothing.
        setup = replace(setup, folds=tuple(fold for fold in setup.folds if not fold.repeat))
        cv = cross_validate(setup, train=False, keep_models=True)
        found = miscalibration([fold.val for fold in cv.folds])
        print(f"{own.name}, {len(train)} rows: {found or 'quiet'}", flush=True)
        if found:
            mended = with_model(setup, *overrides, "model.calibrate=true")
            fits = (setup, cv), (mended, cross_validate(mended, train=False, keep_models=True))
            print("  held-out log loss {:.3f}, calibrated {:.3f}".format(*(loss_on(held, *f) for f in fits)))


def loss_on(rows, setup, cv):
    outcome = setup.task.heads[0].outcome
    (inputs,), _ = inputs_for(setup.task.schema, rows.drop(columns=outcome.column))
    y = pd.Index(outcome.names).get_indexer(rows[outcome.column].astype(str).str.removesuffix(".0"))
    values = final_models(setup, cv)[0].predict(inputs)
    return log_loss(y[y >= 0], values[y >= 0], labels=range(len(outcome.classes)))


if __name__ == "__main__":
    {"generated": generated, "real": real}[sys.argv[1]](*sys.argv[2:])
