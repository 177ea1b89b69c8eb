"""Error and CPU time on tables of TabArena v0.1 (Erickson and others, 2025), beside its published methods.

    python benchmarks/arena.py ARENA --models lightgbm blend

ARENA holds `index.csv`, `published.csv`, `NAME.parquet` and `splits/NAME.parquet`, which marks the third of
the rows that TabArena's first split holds out. Each model gets a quick run on the other rows with one worker,
and then predicts that third. The error is 1 - AUC or RMSE, as a ratio to that of AutoGluon 1.4 "best" with
four hours, clipped to the range from 0.5 to 2. CPU time covers the run and its predictions. The rivals'
seconds are their published wall times, from larger machines.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from corpus import ratios
from sklearn import metrics

import basefit

RIVALS = (
    "AutoGluon 1.5 (extreme, 4h)",
    "AutoGluon 1.4 (best, 4h)",
    "CAT (default)",
    "GBM (tuned + ensemble)",
)


def measure(folder, table, overrides):
    """The held-out error, and the CPU seconds."""
    frame = pd.read_parquet(folder / f"{table.name}.parquet")
    held = pd.read_parquet(folder / "splits" / f"{table.name}.parquet")["test"].to_numpy()
    rows, truth = frame[held].drop(columns=table.target), frame[held][table.target]
    settings = (f"target={table.task}", f"target.column={table.target}", "splitter.test.size=0", "workers=1")
    with tempfile.TemporaryDirectory() as outputs, warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        run = basefit.run(*overrides, *settings, "evaluation=quick", f"outputs={outputs}", data=frame[~held])
        if table.task == "regression":
            error = metrics.root_mean_squared_error(truth, run.predict(rows))
        else:
            is_last = truth.astype(str) == str(run.estimator.classes_[1])
            error = 1 - metrics.roc_auc_score(is_last, run.estimator.predict_proba(rows)[:, 1])
        return error, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("arena", type=Path)
    parser.add_argument("--models", nargs="+", default=["lightgbm", "blend"])
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--set", nargs="+", default=[], metavar="OVERRIDE", help="more overrides")
    asked = parser.parse_args()
    index = pd.read_csv(asked.arena / "index.csv").set_index("name", drop=False)
    index = index.loc[asked.tables or index.index]
    published = pd.read_csv(asked.arena / "published.csv").query("method in @RIVALS and name in @index.index")
    lines = list(published[["method", "name", "error", "train_s"]].itertuples(index=False))
    for model in asked.models:
        for table in index.itertuples():
            error, seconds = measure(asked.arena, table, [f"model={model}", *asked.set])
            print(f"{model:10} {table.name:18} {error / table.record_error:.3f} {seconds:6.1f} s", flush=True)
            lines.append((f"basefit {model}", table.name, error, seconds))
    for method, scores in pd.DataFrame(lines, columns=["method", "name", "error", "s"]).groupby("method"):
        ratio = (scores.set_index("name")["error"] / index["record_error"]).clip(0.5, 2)
        print(f"{method:28} {ratios(ratio)}; {scores['s'].sum():,.0f} s")


if __name__ == "__main__":
    main()
