"""Whether the seal holds on real tables as they grow: `python benchmarks/growth.py [NAME...]`.

A run is made on 70% of each corpus table. The whole table is then sealed again: as it is, shuffled, and
shuffled with a tenth of its rows removed and one cell changed in a twentieth. A row has moved if it is on the
other side, unless an equal row took its place. The other 30% alone must extend nothing.

Last, it times the look for an earlier run among 1,000 runs, against a quick run on a small table.
"""

import shutil
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import pandas as pd
from corpus import tables

import basefit
from basefit.config.compose import Request, plan
from basefit.runs.finding import find_runs
from basefit.runs.prepare import read_table
from basefit.runs.session import Session
from basefit.runs.test_set.earlier_runs import earlier_runs
from basefit.splitting.seal import seal_test_set

MAX_ROWS = 3000


def sealed(frame, overrides):
    table = read_table(plan(Request(overrides)).jobs[0].config, Session(frame.reset_index(drop=True)))
    return frame.index[seal_test_set(table).test], table.origin is not None


def edited(frame, target, random):
    frame = frame.sample(frac=0.9, random_state=2)
    column, rows = frame.columns.drop(target)[0], random.random(len(frame)) < 0.05
    return frame.assign(**{column: frame[column].mask(rows, random.permutation(frame[column].to_numpy()))})


def moved_shares(table):
    whole = table.frame().sample(frac=1, random_state=0)[:MAX_ROWS].reset_index(drop=True)
    old, overrides = len(whole) * 7 // 10, table.overrides
    run = basefit.run(*overrides, "model=dummy", "evaluation=quick", "splitter=holdout", data=whole[:old])
    before, kinds = (
        np.flatnonzero(run.splits["fold_0"] == "test"),
        pd.util.hash_pandas_object(whole, index=False),
    )
    changed = {
        "appended": whole,
        "shuffled": whole.sample(frac=1, random_state=1),
        "edited": edited(whole, table.target, np.random.default_rng(0)),
    }
    found = {}
    for name, now in changed.items():
        kept, after = (
            kinds[rows].value_counts() for rows in (now.index.intersection(before), sealed(now, overrides)[0])
        )
        found[name] = kept.sub(after, fill_value=0).clip(lower=0).sum() / kept.sum()
    return found | {"unrelated extends": float(sealed(whole[old:], overrides)[1])}


def search_over_run():
    started = time.process_time()
    run = basefit.run("dataset=breast_cancer", "model=linear", "evaluation=quick", "workers=1")
    ran = time.process_time() - started
    for number in range(1000):
        shutil.copytree(run.path, f"many/{number}", ignore=shutil.ignore_patterns("*.pkl", "*.parquet"))
    started = time.process_time()
    assert len(earlier_runs(find_runs([], "many"))) == 1000
    return (searched := time.process_time() - started), searched / ran


def main(*names):
    found = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for table in tables(names):
            found[table.name] = moved_shares(table)
            print(table.name, {name: round(float(x), 3) for name, x in found[table.name].items()}, flush=True)
            shutil.rmtree("outputs")
        found = pd.DataFrame(found).T
        print((found == 0).sum(), found.describe().round(3), sep="\n")
        print("seconds to list 1,000 runs, and their ratio to a quick run:", search_over_run())


if __name__ == "__main__":
    main(*sys.argv[1:])
