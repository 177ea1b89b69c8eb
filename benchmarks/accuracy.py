"""Test error and CPU time on the benchmark tables, as ratios to AutoGluon's.

    python benchmarks/accuracy.py DATA --autogluon ENV/bin/python --save scores.csv
    python benchmarks/accuracy.py DATA --scores scores.csv

DATA holds the tables, `manifest.json` and `splits/NAME.txt`, the test rows of each. AutoGluon runs
in an environment of its own, which needs no Ray and no basefit. Times cover fitting and predicting,
not imports or reading the file.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
# The most that each model may have of AutoGluon's error, and of its CPU time.
TARGETS = {"lightgbm": (1.06, 1 / 10), "blend": (0.98, 1 / 4)}


def train_and_test(folder, table):
    frame = pd.read_csv(folder / table["file"], **table["read_options"])
    frame = frame.drop(columns=[*table["known_leaks"], *filter(None, [table["id"]])])
    frame = frame.dropna(subset=table["target"])
    test = frame.index.isin(np.loadtxt(folder / "splits" / f"{table['name']}.txt", dtype=int))
    return frame[~test].reset_index(drop=True), frame[test].reset_index(drop=True)


def error_of(task, truth, predicted):
    """Classes come as numbers from 0, with a column of probabilities each."""
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth, predicted[:, 1])
    return metrics.log_loss(truth, predicted, labels=range(predicted.shape[1]))


def basefit_predictions(model, table, train, rows, outputs):
    import basefit

    run = basefit.run(
        f"model={model}",
        f"target={table['task']}",
        f"target.column={table['target']}",
        "evaluation=quick",
        "splitter.test.size=0",
        "workers=1",
        f"outputs={outputs}",
        data=train,
    )
    return run.predict(rows) if table["task"] == "regression" else run.estimator.predict_proba(rows)


def autogluon_predictions(table, train, rows, outputs):
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(
        table["target"], table["task"], METRICS[table["task"]], path=f"{outputs}/models", verbosity=0
    )
    predictor.fit(train, presets="medium_quality", time_limit=40, excluded_model_types=["NN_TORCH", "FASTAI"])
    if table["task"] == "regression":
        return predictor.predict(rows).to_numpy()
    return predictor.predict_proba(rows).sort_index(axis=1).to_numpy()


def measure(system, folder, table):
    train, test = train_and_test(folder, table)
    target = table["target"]
    if table["task"] != "regression":
        codes = {label: code for code, label in enumerate(sorted(train[target].unique()))}
        train[target], test[target] = train[target].map(codes), test[target].map(codes)
    truth = test.pop(target)
    with tempfile.TemporaryDirectory() as outputs, warnings.catch_warnings(action="ignore"):
        start = sum(os.times()[:4])
        if system == "autogluon":
            predicted = autogluon_predictions(table, train, test, outputs)
        else:
            predicted = basefit_predictions(system, table, train, test, outputs)
        seconds = sum(os.times()[:4]) - start
    error = error_of(table["task"], truth, predicted)
    print(f"{table['name']:20} {system:10} error {error:<12.6g} {seconds:6.1f} s", file=sys.stderr)
    return {"dataset": table["name"], "system": system, "error": error, "cpu_seconds": seconds}


def scores_of(system, folder, tables):
    # One fit off the clock loads the libraries.
    smallest = min(tables, key=lambda table: table["rows"])
    return pd.DataFrame([measure(system, folder, table) for table in [smallest, *tables]][1:])


def autogluon_scores(python, folder):
    command = [python, __file__, str(folder), "--as-autogluon"]
    return pd.read_csv(
        io.StringIO(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
    )


def report(scores, models):
    errors, seconds = (
        scores.pivot(index="dataset", columns="system", values=name) for name in ("error", "cpu_seconds")
    )
    ratios = errors[models].div(errors["autogluon"], axis=0)
    columns = {"error": errors[["autogluon"]], "ratio": ratios, "CPU s": seconds[["autogluon", *models]]}
    print(pd.concat(columns, axis=1).to_string(float_format="{:.4g}".format))
    for model in models:
        error = np.exp(np.log(ratios[model].clip(0.5, 2)).mean())
        cpu = seconds[model].sum() / seconds["autogluon"].sum()
        line = f"{model}: error {error:.3f}, CPU {cpu:.3f} ({seconds[model].sum():.0f} s)"
        if model in TARGETS:
            most_error, most_cpu = TARGETS[model]
            met = error <= most_error and cpu <= most_cpu
            line += f"; target {most_error} and {most_cpu}: {'met' if met else 'missed'}"
        print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    peer = parser.add_mutually_exclusive_group(required=True)
    peer.add_argument("--autogluon", metavar="PYTHON", help="time AutoGluon with this interpreter")
    peer.add_argument("--scores", type=Path, help="take AutoGluon's figures from an earlier --save")
    peer.add_argument("--as-autogluon", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", default=list(TARGETS))
    parser.add_argument("--save", type=Path, help="write every error and time to this CSV file")
    asked = parser.parse_args()
    tables = [table for table in json.loads((asked.data / "manifest.json").read_text()) if table["benchmark"]]
    if asked.as_autogluon:
        scores_of("autogluon", asked.data, tables).to_csv(sys.stdout, index=False)
        return
    peers = pd.read_csv(asked.scores) if asked.scores else autogluon_scores(asked.autogluon, asked.data)
    own = [scores_of(model, asked.data, tables) for model in asked.models]
    scores = pd.concat([peers[peers["system"] == "autogluon"], *own])
    if asked.save:
        scores.to_csv(asked.save, index=False)
    report(scores, asked.models)


if __name__ == "__main__":
    main()
