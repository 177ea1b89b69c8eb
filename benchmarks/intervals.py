"""Do the intervals of `predict --interval 0.9` hold 90% of rows that the run never saw?

python benchmarks/intervals.py [corpus] [noise] [kinds] [--model lightgbm] [--seeds 10]

`corpus` holds out 30% of each regression table: at random, by group, or the latest times. In `noise`, the
noise grows tenfold along a feature, and each third of its range is judged apart. `kinds` tries skewed noise,
a log target, weights, groups and random walks. The interval score is Winkler's, the width plus a price for
each miss, as a ratio to that of one width for all rows.
"""

import argparse
import tempfile
import warnings

import corpus
import numpy as np
import pandas as pd

import basefit
from basefit.errors import BasefitError

LEVEL = 0.9


def predicted(train, rows, model, *overrides):
    """The intervals of these rows, and the run's out-of-fold errors."""
    with tempfile.TemporaryDirectory() as outputs:
        settings = ("evaluation=quick", "workers=1", "splitter.test.size=0", f"outputs={outputs}")
        run = basefit.run(*settings, f"model={model}", *overrides, data=train)
        return run.predictions(rows, interval=LEVEL), run.oof.y - run.oof.prediction


def inside(found, truth):
    return ((found.lower <= np.asarray(truth)) & (np.asarray(truth) <= found.upper)).to_numpy()


def interval_score(lower, upper, truth):
    """Winkler's: the width, plus a price for the distance of each miss."""
    missed = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.mean(upper - lower + 2 / (1 - LEVEL) * missed)


def spread(shares):
    shares = pd.Series(shares)
    return f"mean {shares.mean():.1%}, median {shares.median():.1%}, {shares.min():.1%} to {shares.max():.1%}"


def on_corpus(model, seeds):
    """30% of each table's rows, held out at random; then whole groups or the latest times, if it has them."""
    rows = []
    for table in corpus.tables():
        if table.task != "regression":
            continue
        frame = table.frame()
        parts = {"random": (*table.train_and_held_out(), ())}
        if table.time:
            held = frame[table.time].rank(pct=True) > 0.7
            parts["time"] = frame[~held], frame[held], (f"dataset.time={table.time}",)
        if table.group:
            codes = pd.factorize(frame[table.group])[0]
            held = (np.random.RandomState(7).random_sample(codes.max() + 1) < 0.3)[codes]
            parts["group"] = frame[~held], frame[held], (f"dataset.group={table.group}",)
        for kind, (train, held_out, roles) in parts.items():
            try:
                found, errors = predicted(train, held_out, model, *table.overrides, *roles)
            except BasefitError as refusal:
                print(f"{table.name} ({kind}) is refused: {refusal}")
                continue
            truth, middle = held_out[table.target].to_numpy(), found[table.target]
            half = np.quantile(errors.abs(), LEVEL)
            plain = interval_score(middle - half, middle + half, truth)
            score = interval_score(found.lower, found.upper, truth)
            rows.append((table.name, kind, len(truth), inside(found, truth).mean(), score / plain))
    results = pd.DataFrame(rows, columns=["table", "held out", "rows", "covered", "score"]).set_index("table")
    print(results.round(3).to_string())
    for kind, own in results.groupby("held out"):
        print(f"{kind}, {len(own)} tables: {spread(own.covered)}")
        print(f"  interval score over that of one width for all rows: {corpus.ratios(own.score)}")


def growing_noise(random, rows, shape):
    frame = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    frame["x"] = random.random(rows)
    size = 1 + 9 * frame.x if shape == "linear" else 10**frame.x
    return frame.assign(y=10 * frame.a - 5 * frame.b + size * random.normal(size=rows))


def on_noise(model, seeds):
    """Noise that grows tenfold along a feature, which has no say in the mean."""
    for shape in ("linear", "exponential"):
        for rows in (300, 1000, 3000):
            thirds = []
            for seed in range(seeds):
                random = np.random.default_rng(seed)
                train, fresh = growing_noise(random, rows, shape), growing_noise(random, 9000, shape)
                found, _ = predicted(train, fresh, model, "target.column=y", "splitter=kfold")
                thirds.append(pd.Series(inside(found, fresh.y)).groupby(fresh.x * 3 // 1).mean())
            shares = pd.DataFrame(thirds)
            met = ((shares >= 0.85) & (shares <= 0.95)).all(axis=1).sum()
            means = ", ".join(f"{share:.1%}" for share in shares.mean())
            print(f"{shape}, {rows} rows: thirds {means}; all within 85% to 95% in {met} of {seeds} runs")
            print(f"  single thirds: {spread(shares.to_numpy().ravel())}")


def of_kind(random, kind, rows):
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    signal, noise = frame.a - frame.b, random.normal(size=rows)
    if kind == "groups":
        shared = np.repeat(random.normal(size=rows // 15), 15)
        return frame.assign(g=np.arange(rows) // 15, y=signal + 2 * shared + noise), ("dataset.group=g",)
    if kind == "weights":
        weight = np.where(random.random(rows) < 0.2, 10.0, 1.0)
        return frame.assign(w=weight, y=signal + np.sqrt(weight) * noise), ("dataset.weight=w",)
    if kind == "log":
        return frame.assign(y=np.exp(signal + noise / 2)), ("target.transform=log",)
    return frame.assign(y=signal + np.exp(noise)), ()


def on_kinds(model, seeds):
    for kind in ("skewed", "log", "weights", "groups"):
        shares = []
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            (train, roles), (fresh, _) = of_kind(random, kind, 900), of_kind(random, kind, 9000)
            found, _ = predicted(train, fresh, model, "target.column=y", "splitter=kfold", *roles)
            shares.append(np.average(inside(found, fresh.y), weights=fresh.get("w")))
        print(f"{kind}: {spread(shares)}")
    steps = []
    for seed in range(seeds):
        walks = np.random.default_rng(seed).normal(size=(520, 156)).cumsum(axis=1)
        series, day = np.indices((520, 150)).reshape(2, -1)
        frame = pd.DataFrame({"series": series, "day": day, "y": walks[:, :150].ravel()})
        roles = ("target=forecast", "target.column=y", "target.steps=6", "dataset.time=day")
        found, _ = predicted(
            frame[series < 20], frame[series >= 20], model, *roles, "dataset.series=[series]"
        )
        truth = walks[found.series.astype(int), 149 + found.step]
        found = found.assign(covered=inside(found, truth), width=found.upper - found.lower)
        steps.append(found.groupby("step")[["covered", "width"]].mean())
    print("random walks, whose true width is 3.29 times the root of the step:")
    print(pd.concat(steps).groupby("step").agg(["mean", "median", "min"]).round(3).to_string())


if __name__ == "__main__":
    studies = {"corpus": on_corpus, "noise": on_noise, "kinds": on_kinds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--model", default="lightgbm")
    parser.add_argument("--seeds", type=int, default=10)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in asked.studies:
        studies[name](asked.model, asked.seeds)
