"""How often `evaluate` says `worse` and lists drift: on fresh rows of the same source, and on changed ones.

    python benchmarks/monitoring.py [--generated 48] [--daily 12] [--seeds 1] [--skip-corpus] [TABLE ...]

A run is made on half of each table of the corpus, and the other half, split in two, gives its fresh samples.
A table with groups is split by them. Generated tables have independent rows, groups, or a stationary time.
Daily tables have 25 large dates or groups, and are evaluated on files of one, two and six.
"""

import argparse
import tempfile
import warnings

import corpus
import numpy as np
import pandas as pd
from coverage import ROLES, draw
from generators import REPORTED, Source
from sklearn import metrics

import basefit
from basefit.monitoring.evaluate import evaluate
from basefit.runs.folder import RunFolder

MODELS = (
    ("model=linear",),
    ("model=lightgbm", "model.params.n_estimators=30"),
    ("model=linear",),
    ("model=knn",),
    ("model=tree", "model.params.min_samples_leaf=10"),
)
MAX_ROWS = 3000


def generated(number):
    random, design = np.random.default_rng(number), list(ROLES)[number % 3]
    task = ("regression", "binary", "rare", "multiclass")[number % 4]
    source = Source(REPORTED[random.choice(list(REPORTED))], task, random.choice([0.3, 0.7]))
    frame, *fresh = (
        draw(source, rows, design, [number, part])
        for part, rows in enumerate((int(random.choice([500, 1500])), 200, 1000))
    )
    if design != "independent":
        role = "g" if design == "groups" else "t"
        fresh = [rows.assign(**{role: rows[role] + len(frame)}) for rows in fresh]
    splitter = "holdout" if number % 7 == 0 else "time_series" if design == "time" else "kfold"
    overrides = ("target.column=y", f"splitter={splitter}", *ROLES[design], *MODELS[number % len(MODELS)])
    return frame, fresh, overrides


def real(table, seed, number):
    frame, random = table.frame(), np.random.default_rng([seed, number])
    units = frame[table.group].factorize()[0] if table.group else np.arange(len(frame))
    # A quarter of the units make each part; a large table leaves some over.
    parts = max(4, 4 * len(frame) // MAX_ROWS)
    part = (random.permutation(units.max() + 1) % parts)[units]
    roles = [f"dataset.group={table.group}"] * bool(table.group)
    overrides = (*table.overrides, *roles, "splitter=kfold", *MODELS[(number + seed) % 2])
    return frame[part < 2], [frame[part == 2], frame[part == 3]], overrides


def degraded(run, rows, target):
    """Noise that raises the RMSE by a quarter, or a fifth of the labels shuffled."""
    random, y = np.random.default_rng(0), rows[target].to_numpy().copy()
    if run.result["task"] == "regression":
        error = metrics.root_mean_squared_error(y, run.predict(rows))
        return rows.assign(**{target: y + 0.75 * error * random.normal(size=len(y))})
    picked = random.permutation(len(y))[: len(y) // 5]
    y[picked] = random.permutation(y[picked])
    return rows.assign(**{target: y})


def ends_of_importance(run, rows, target):
    """The numbers whose shuffling costs the most and the least squared error, if they differ clearly."""
    used = run.result["features"]["used"]
    names = [n for n in used if rows[n].dtype.kind in "if" and rows[n].nunique() > 10 and n != "t"][:25]
    order = np.random.default_rng(0).permutation(len(rows))
    stacked = pd.concat([rows, *(rows.assign(**{name: rows[name].to_numpy()[order]}) for name in names)])
    if run.result["task"] == "regression":
        errors = (run.predict(stacked) - stacked[target].to_numpy()) ** 2
    else:
        labels = stacked[target].astype(str).str.removesuffix(".0").to_numpy(str)
        truth = labels[:, None] == run.estimator.classes_.astype(str)
        errors = ((run.estimator.predict_proba(stacked) - truth) ** 2).sum(axis=1)
    intact, *others = errors.reshape(len(names) + 1, -1).mean(axis=1)
    cost = pd.Series(others, names, float) / intact - 1
    clear = len(names) > 1 and cost.max() > max(0.05, 3 * cost.min())
    return (cost.idxmax(), cost.idxmin()) if clear else None


def judged(frame, fresh, overrides):
    with tempfile.TemporaryDirectory() as outputs:
        run = basefit.run("evaluation=quick", "workers=1", f"outputs={outputs}", *overrides, data=frame)
        folder, (target,) = RunFolder(run.path), run.result["config"]["target"]["column"]
        records, val, dummy = [], run.scores.val, run.scores.dummy
        for rows in fresh:
            found = evaluate(folder, rows)
            records.append(
                {
                    "fresh: worse": found["relation"] == "worse",
                    "fresh: better": found["relation"] == "better",
                    "fresh: wild rows": found["wild_rows"] > 0,
                    "fresh: drift": bool(found["drift"]),
                    "fresh: seen": found["seen_rows"] > 0,
                    "fresh: over 5% seen": found["seen_rows"] > 0.05 * len(rows),
                    "fresh: a look": bool(found["test_looks"]),
                    "rows": len(rows),
                }
            )
            # Shuffled labels are no loss to a model that has learned nothing.
            if run.result["task"] == "regression" or abs(val / dummy - 1) > 0.2:
                records[-1]["degraded: worse"] = (
                    evaluate(folder, degraded(run, rows, target))["relation"] == "worse"
                )
        if ends := ends_of_importance(run, rows, target):
            # The column that matters least moves further.
            shifted = {
                name: rows[name] + by * rows[name].std() for name, by in zip(ends, (1, 2), strict=True)
            }
            drift = evaluate(folder, rows.assign(**shifted).drop(columns=target))["drift"]
            records[-1]["shift: first"] = [own["column"] for own in drift[:1]] == [ends[0]]
        old = frame.sample(frac=0.3, random_state=0)
        seen = evaluate(folder, pd.concat([rows, old]).drop(columns=target))["seen_rows"]
        records[-1]["old rows: counted"] = abs(seen - found["seen_rows"] - len(old)) <= 0.05 * len(old)
    return records


def daily(number):
    """Two tables in three have dates or groups that differ by chance."""
    random, task = np.random.default_rng(number), ("binary", "regression")[number // 6 % 2]
    source = Source(REPORTED[random.choice(list(REPORTED))], task, 0.5)

    def drawn(units, size, part):
        seed, unit = [number, part], np.arange(units).repeat(size)
        x = source.features(len(unit), np.random.default_rng(seed))
        shared = (0, 0.3, 1)[(number + number // 3) % 3] * random.normal(size=units)[unit]
        latent = source.latent(x, random) + source.noise * shared
        return source.draw(len(unit), seed).assign(y=source.target(latent), u=100 * part + unit)

    role, splitter = (("time", "time_series"), ("time", "holdout"), ("group", "kfold"))[number % 3]
    with tempfile.TemporaryDirectory() as outputs:
        frame, records = drawn(25, 80, 0), []
        overrides = ("target.column=y", f"dataset.{role}=u", f"splitter={splitter}", f"outputs={outputs}")
        features = {"dataset.features": list(frame.columns.drop(["y", "u"]))}
        run = basefit.run(
            "evaluation=quick", "workers=1", *MODELS[1], *overrides, data=frame, config=features
        )
        for part, units in enumerate((1, 2, 6) * 3, start=1):
            rows = drawn(units, 600 // units, part)
            relation = evaluate(RunFolder(run.path), rows)["relation"]
            records.append({"fresh: worse": relation == "worse", "fresh: better": relation == "better"})
            records[-1] |= {"fresh: no verdict": relation is None, "rows": len(rows)}
            if part <= 3:
                found = evaluate(RunFolder(run.path), rows.assign(y=random.permutation(rows.y)))
                records[-1]["all shuffled: worse"] = found["relation"] == "worse"
    return [own | {"design": "daily", "table": f"daily {number}"} for own in records]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--generated", type=int, default=48)
    parser.add_argument("--daily", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--skip-corpus", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = [(list(ROLES)[n % 3], f"generated {n}", generated(n)) for n in range(arguments.generated)]
    cases += [
        ("real", table.name, real(table, seed, number))
        for number, table in enumerate(() if arguments.skip_corpus else corpus.tables(arguments.tables))
        for seed in range(arguments.seeds)
    ]
    records = [own for number in range(arguments.daily) for own in daily(number)]
    for design, name, case in cases:
        try:
            records += [own | {"design": design, "table": name} for own in judged(*case)]
        except basefit.BasefitError as refusal:
            print(f"{name} is refused: {refusal}")
    frame = pd.DataFrame(records)
    frame["size"] = np.where(frame.pop("rows") < 500, "under 500 rows", "500 or more")
    frame = frame.set_index(["design", "size", "table"]).astype(float)
    for by in ("design", "size"):
        print(
            frame.groupby(by).agg(lambda own: f"{own.sum():.0f} of {own.count()}").T.to_string(), end="\n\n"
        )
    for name, values in frame.groupby("table").mean().items():
        alarm = name.startswith("fresh")
        faults = values[values > 0].nlargest(12) if alarm else values[values < 1].nsmallest(12)
        print(f"{name}: median table {values.median():.0%}; worst {faults.round(2).to_dict()}")


if __name__ == "__main__":
    main()
