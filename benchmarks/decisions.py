"""How near the picked threshold comes to the cheapest one, and whether the reported cost holds on fresh rows.

    python benchmarks/decisions.py [--runs 180] [--noise 60] [--first 0]
    python benchmarks/decisions.py --table churn.csv:churned --table ...

On generated tables each fresh row's true probability is known, so its expected cost is exact. A real table
is parted at random into rows for the run and fresh rows.

Generated tables have 900 rows under repeated K-fold, or 4,000 under K-fold or a holdout, and a miss costs
from 0.5 to 20 false alarms. The excess is how much more the picked threshold costs on 10,000 fresh rows than
the best one for the same model's probabilities. On a real table the best threshold is found with hindsight,
which overstates the excess, above all for a rare class. The published tables are Adult, Bank Marketing and
Mammography.
"""

import argparse
import functools
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from generators import config_for
from scipy.special import expit

from basefit.data.schema import inputs_for
from basefit.decisions.outcomes import measure_decision
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.evaluation.predictions import pooled
from basefit.runs.prepare import prepare

FRESH_ROWS = 10_000
MODELS = {
    "linear": ("model=linear",),
    "weighted": ("model=linear", "model.params.class_weight=balanced"),
    "lightgbm": ("model=lightgbm", "model.params.n_estimators=60", "model.params.learning_rate=0.1"),
    "tree": ("model=tree", "model.params.min_samples_leaf=30"),
}
# The default splitter of each size, and a holdout, which leaves few rows to pick a threshold on.
SIZES = ((900, "repeated_kfold"), (4_000, "kfold"), (4_000, "holdout"))
# The log-odds of an average row, and the cost of a miss beside 1 for a false alarm.
STAKES = ((0.0, 0.5), (-1.0, 2), (-1.0, 5), (-2.0, 5), (-2.0, 10), (-3.0, 20))
config = functools.cache(config_for)


def draw(rows, offset, strength, random):
    x = random.normal(size=(rows, 5))
    chance = expit(offset + strength * (1.2 * x[:, 0] - 0.8 * x[:, 1] + 0.7 * x[:, 2] * x[:, 3]))
    return pd.DataFrame(x, columns=list("abcde")).assign(y=(random.random(rows) < chance) * 1), chance


def costs_by_cut(scores, chance, miss):
    """The levels of the scores, and the mean cost of acting from each one up, and at last on no row."""
    levels, places = np.unique(scores, return_inverse=True)
    missed, spared = (np.append(0, np.bincount(places, own).cumsum()) for own in (chance, 1 - chance))
    return levels, (miss * missed + spared[-1] - spared) / len(scores)


def judge(frame, fresh, chance, miss, model, splitter):
    setup = prepare(config(*MODELS[model], f"splitter={splitter}"), frame).setup
    asked = replace(setup.config.evaluation, costs={"fp": 1, "fn": miss})
    setup = replace(setup, config=replace(setup.config, evaluation=asked))
    cv = cross_validate(setup, train=False, keep_models=True)
    decision = measure_decision(setup, cv)
    (inputs,), _ = inputs_for(setup.task.schema, fresh.drop(columns="y"))
    levels, fresh_costs = costs_by_cut(final_models(setup, cv)[0].predict(inputs)[:, 1], chance, miss)
    val = pooled([fold.val[0] for fold in cv.folds])
    val_levels, val_costs = costs_by_cut(val.values[:, 1], val.y, miss)
    raw_cut = np.r_[0, (val_levels[1:] + val_levels[:-1]) / 2, 2][val_costs.argmin()]
    cost, raw = fresh_costs[np.searchsorted(levels, [cv.thresholds[0], raw_cut])]
    low, high = decision.cost.interval
    return {
        "model": model,
        "splitter": splitter,
        "excess": cost / fresh_costs.min() - 1,
        "raw": raw / fresh_costs.min() - 1,
        "covered": low <= cost <= high,
        "width": (high - low) / 2 / cost,
        "gain": decision.gain,
        "false_gain": decision.gain and cost >= min(fresh_costs[0], fresh_costs[-1]),
    }


def generated(seed, noise):
    random = np.random.default_rng([seed, noise])
    designs = list(product(SIZES, MODELS))
    ((rows, splitter), model), (offset, miss) = (
        designs[seed % len(designs)],
        STAKES[random.integers(len(STAKES))],
    )
    strength = 0.0 if noise else random.choice([0.5, 1.0, 2.0])
    if noise and random.random() < 0.5:  # where acting on everyone and on no one tie, luck shows most
        miss = float(np.exp(-offset))
    frame, (fresh, chance) = (
        draw(rows, offset, strength, random)[0],
        draw(FRESH_ROWS, offset, strength, random),
    )
    return judge(frame, fresh, chance, miss, model, splitter)


def real(source):
    path, _, target = source.rpartition(":")
    table = pd.read_csv(path, sep=None, engine="python", header=None if target.isdigit() else 0)
    table = table.rename(columns=lambda name: "y" if str(name) == target else f"x_{name}")
    table["y"] = (table["y"] == table["y"].value_counts().idxmin()) * 1
    for seed, (miss, model) in enumerate(product((3, 10), MODELS)):
        rows = table.sample(frac=1, random_state=seed, ignore_index=True)
        size = min(4_000, len(rows) // 3)
        fresh = rows[size : size + FRESH_ROWS]
        found = judge(rows[:size], fresh, fresh["y"].to_numpy(), miss, model, "auto")
        yield {"table": path.rpartition("/")[2]} | found


def summary(runs):
    figures = {
        "excess mean": runs["excess"].mean(),
        "median": runs["excess"].median(),
        "worst": runs["excess"].max(),
        "within 3%": (runs["excess"] <= 0.03).mean(),
        "raw mean": runs["raw"].mean(),
        "raw worst": runs["raw"].max(),
        "raw within 3%": (runs["raw"] <= 0.03).mean(),
        "covered": runs["covered"].mean(),
        "half width": runs["width"].median(),
        "gain": runs["gain"].mean(),
        "false gain": runs["false_gain"].mean(),
    }
    return {"runs": len(runs)} | {name: f"{value:.1%}" for name, value in figures.items()}


def show(title, records, *keys):
    if len(runs := pd.DataFrame(records)):
        groups = {"all": runs} | {str(name): own for key in keys for name, own in runs.groupby(key)}
        table = pd.DataFrame.from_dict({name: summary(own) for name, own in groups.items()}, orient="index")
        print(f"\n{title}\n{table.to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=180)
    parser.add_argument("--noise", type=int, default=60)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--table", action="append", default=[], help="FILE:COLUMN; a number if it has no header"
    )
    given = parser.parse_args()
    if given.table:
        show("Real tables", [run for source in given.table for run in real(source)], "table", "model")
        return
    for title, runs, noise in (("With signal", given.runs, False), ("Noise", given.noise, True)):
        records = [generated(given.first + seed, noise) for seed in range(runs)]
        show(title, records, "splitter", "model")


if __name__ == "__main__":
    main()
