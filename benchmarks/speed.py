"""Time and peak memory of whole processes, beside a hand-written script on the same folds.

python benchmarks/speed.py [--repeats 3] [mixed iris stump light scale wide category sweep compare columns]

The script is by_hand.py, and the two are timed in turns. It reads the table with pandas, and calls
scikit-learn's `cross_validate` with the same estimator, parameters and folds, and with train scores.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

BASEFIT = (sys.executable, "-m", "basefit")
BY_HAND = (sys.executable, str(Path(__file__).resolve().with_name("by_hand.py")))
SOURCE = ("dataset.path=table.csv", "target.column=y")
TREES = 200
# The estimator and parameters of by_hand.py.
BOOSTER = ("model.early_stopping=false", "model.params.num_leaves=31", "model.params.min_child_samples=20")
BOOSTER += (f"model.params.n_estimators={TREES}", "model.generate_features=false")


def measured(*command):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def side_by_side(repeats, *runs, script="lightgbm"):
    """The script's figures, then each run's: medians of turns taken in rotation."""
    turns = []
    for _ in range(repeats):
        own = []
        for words in runs:
            shutil.rmtree("outputs", ignore_errors=True)
            own.append(measured(*BASEFIT, "run", *SOURCE, *words))
        splits = next(Path("outputs").rglob("splits.parquet"))
        turns.append([measured(*BY_HAND, script, "table.csv", str(splits), str(TREES)), *own])
    return np.median(turns, axis=0)


def report(work, value, limit, detail):
    print(
        f"| {work} | {value:.2f} | {limit} | {'met' if value <= limit else 'missed'} | {detail} |", flush=True
    )


def report_time(work, own, script, limit):
    report(work, own[0] / script[0], limit, f"{own[0]:.1f} s against {script[0]:.1f} s")


def write_table(rows, numbers, levels):
    """Written by a child: on Linux a process's peak memory counts that of the one that started it."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, numbers)).round(4)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + 0.3 * X[:, 4:10].sum(axis=1)
    X[random.random(rows) < 0.05, :3] = np.nan
    frame = pd.DataFrame(X).add_prefix("x")
    for number, size in enumerate(levels):
        codes = random.integers(size, size=rows)
        frame[f"c{number}"], signal = (
            "v" + pd.Series(codes).astype(str),
            signal + random.normal(0, 0.3, size)[codes],
        )
    frame.assign(y=(signal + random.logistic(size=rows) > 0).astype(int)).to_csv("table.csv", index=False)
    os._exit(0)


def write_iris():
    code = "from basefit.data.bundled import bundled_table as t; t('iris').rename(columns={'species': 'y'})"
    subprocess.run([sys.executable, "-c", f"{code}.to_csv('table.csv', index=False)"], check=True)


def mixed(repeats):
    write_table(50_000, 14, (3, 5, 8, 12, 25, 30))
    script, quick, standard = side_by_side(repeats, (*BOOSTER, "evaluation=quick"), BOOSTER)
    report_time("quick, 50,000 rows of mixed types", quick, script, 1.1)
    report_time("standard, the same", standard, script, 2.0)
    timings = json.loads(next(Path("outputs").rglob("result.json")).read_text())["timings"]
    added = timings["audit"] / (standard[0] - timings["audit"])
    report("what the audit adds to that", added, 0.3, f"{timings['audit']:.1f} s")


def iris(repeats):
    write_iris()
    script, quick = side_by_side(2 * repeats + 1, (*BOOSTER, "evaluation=quick"))
    report_time("quick, iris", quick, script, 1.3)


def stump(repeats):
    """The cheapest model, beside which the references of a quick verdict weigh most."""
    for rows in (3_000, 50_000):
        write_table(rows, 20, ())
        words = ("model=tree", "model.params.max_depth=1", "evaluation=quick")
        script, quick = side_by_side(2 * repeats + 1, words, script="stump")
        report_time(f"quick, a tree of one split on {rows:,} rows", quick, script, 1.25)


def light(repeats):
    measured(*BASEFIT, "run", "dataset=iris")
    for word in ("--help", "show"):
        report(
            f"`basefit {word}`", np.median([measured(*BASEFIT, word)[0] for _ in range(5)]), 0.5, "seconds"
        )


def scale(repeats):
    figures = []
    for rows in (100_000, 1_000_000):
        write_table(rows, 25, (3, 5, 8, 12, 25))
        figures.append(side_by_side(1, (*BOOSTER, "evaluation=quick", "splitter=holdout")))
    (_, small), (script, large) = figures
    report(
        "growth from 100,000 to 1,000,000 rows",
        large[0] / small[0],
        12,
        f"{small[0]:.1f} s to {large[0]:.1f} s",
    )
    report(
        "peak memory at 1,000,000 rows",
        large[1] / script[1],
        1.5,
        f"{large[1]:,.0f} MB against {script[1]:,.0f} MB",
    )


def awkward(work):
    script, standard = side_by_side(1, (*BOOSTER, "splitter=kfold"))
    report_time(f"standard, {work}", standard, script, 4)
    report("its peak memory", standard[1] / 1024, 4, "GB")


def wide(repeats):
    write_table(1000, 5000, ())
    awkward("5,000 columns of 1,000 rows")


def category(repeats):
    write_table(300_000, 10, (105_000,))
    awkward("a category of 100,000 values")


def columns(repeats):
    write_table(100, 2000, ())
    frame, quick = (
        pd.read_csv("table.csv"),
        ("target.column=y", "evaluation=quick", "splitter=holdout", "model=linear"),
    )
    frame.to_parquet("table.parquet")
    frame.to_csv("commas.csv", index=False, sep=";", decimal=",")
    paths = ("table.parquet", "table.csv", "commas.csv")
    turns = [
        [measured(*BASEFIT, "run", f"dataset.path={path}", *quick) for path in paths] for _ in range(repeats)
    ]
    parquet, points, commas = np.median(turns, axis=0)
    report_time("2,000 columns of 100 rows as CSV, against Parquet", points, parquet, 1.5)
    report_time("the same with decimal commas", commas, parquet, 2)


def sweep(repeats):
    write_iris()
    jobs = ("-m", "model=knn", "model.params.n_neighbors=range(1,51)", "evaluation=quick", "splitter=kfold")
    script, swept = side_by_side(repeats, jobs, script="sweep")
    report_time("a sweep of 50 jobs on iris", swept, script, 1.5)


def compare(repeats):
    shutil.rmtree("outputs", ignore_errors=True)
    varied = ("model.params.min_samples_leaf=range(1,51)", "model.params.max_depth=range(1,21)")
    measured(
        *BASEFIT, "run", "-m", "dataset=wine", "model=tree", "evaluation=quick", "splitter=kfold", *varied
    )
    seconds = np.median([measured(*BASEFIT, "compare")[0] for _ in range(repeats)])
    report("`compare` over 1,000 runs", seconds, 5, "seconds")


def main():
    parts = {
        part.__name__: part
        for part in (mixed, iris, stump, light, scale, wide, category, sweep, compare, columns)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    print("| Work | Measured | At most | | |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in asked.parts:
            parts[name](asked.repeats)


if __name__ == "__main__":
    main()
