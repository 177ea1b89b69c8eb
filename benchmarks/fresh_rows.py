"""Whether the val score agrees with the score on fresh rows, on the tables of an arena.

python benchmarks/fresh_rows.py ARENA [--only heloc churn]

ARENA holds index.csv (name, target, task, metric), NAME.parquet, and splits/NAME.parquet with a boolean
`test`. The default model runs on the other rows, and is then scored on the test rows by scikit-learn. That
score has noise too, which a bootstrap measures. The two agree if they differ by less than the root of the
sum of squares of both 95% half-widths.

Val keeps a row and its copies on one side, so it is the score on rows that the model has not seen. The arena
draws its test rows with no regard to copies, so the last column scores those that copy no train row.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import basefit

DRAWS = 200


def measure(arena, entry, outputs):
    frame = pd.read_parquet(arena / f"{entry.name}.parquet")
    is_test = pd.read_parquet(arena / "splits" / f"{entry.name}.parquet")["test"].to_numpy()
    train, test = frame[~is_test].reset_index(drop=True), frame[is_test].reset_index(drop=True)
    settings = ("splitter.test.size=0", "evaluation=quick", "workers=1", f"outputs={outputs}")
    task = ("target=regression",) * (entry.task == "regression")
    run = basefit.run(
        *task, f"target.column={entry.target}", f"evaluation.metric={entry.metric}", *settings, data=train
    )
    features, y = test.drop(columns=entry.target), test[entry.target].to_numpy()
    if entry.task == "regression":
        metric, predicted = root_mean_squared_error, np.asarray(run.predict(features))
    else:
        metric, predicted = roc_auc_score, run.estimator.predict_proba(features)[:, 1]
        y = y.astype(str) == str(run.estimator.classes_[1])
    draws = np.random.default_rng(0).integers(len(y), size=(DRAWS, len(y)))
    noise = 1.96 * np.std([metric(y[rows], predicted[rows]) for rows in draws])
    low, high = run.result["interval"]
    unseen = ~pd.util.hash_pandas_object(test, index=False).isin(
        pd.util.hash_pandas_object(train, index=False)
    )
    without_copies = f"{metric(y[unseen], predicted[unseen]):.4g} ({unseen.mean():.0%})"
    return run.scores.val, (high - low) / 2, metric(y, predicted), noise, without_copies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arena", type=Path)
    parser.add_argument("--only", nargs="+")
    arguments, agreeing = parser.parse_args(), []
    print("| table | metric | val | fresh rows | difference / allowed | without copies |")
    print("|---" * 6 + "|")
    for entry in pd.read_csv(arguments.arena / "index.csv").itertuples():
        if arguments.only and entry.name not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as outputs:
            val, margin, fresh, noise, without_copies = measure(arguments.arena, entry, outputs)
        ratio = (fresh - val) / np.hypot(margin, noise)
        agreeing.append(abs(ratio) <= 1)
        scores = f"{val:.4g} ± {margin:.2g} | {fresh:.4g} ± {noise:.2g}"
        print(f"| {entry.name} | {entry.metric} | {scores} | {ratio:+.2f} | {without_copies} |", flush=True)
    print(f"\n{sum(agreeing)} of {len(agreeing)} agree. By chance, one in twenty does not.")


if __name__ == "__main__":
    main()
