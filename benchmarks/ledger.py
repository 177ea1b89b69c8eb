"""The time of `basefit test` and of a run after many looks at other tables, against an empty folder.

python benchmarks/ledger.py [--looks 140] [--rows 1000] [--repeats 3]

The other tables are the hardest to dismiss: they come from the same source, and half have the same column
names. Times are CPU seconds of the whole command, the least of the repeats.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import basefit

SETTINGS = ("target.column=y", "model=linear", "evaluation=quick", "splitter=holdout", "workers=1")


def table(seed, rows):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)).round(2 + seed % 3)).add_prefix("xz"[seed % 2])
    y = frame.iloc[:, 0] + random.normal(size=rows)
    plan = random.choice(["basic", "plus", "family"], rows)
    return frame.assign(plan=plan, age=random.integers(18, 80, rows), y=y.round(2) if seed % 4 < 2 else y > 0)


def cpu_seconds(folder, *words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "basefit", *words], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def timed(outputs, rows):
    with tempfile.TemporaryDirectory() as folder:
        if outputs:
            shutil.copytree(outputs, Path(folder, "outputs"))
        table(0, rows).to_csv(Path(folder, "table.csv"), index=False)
        seconds = [cpu_seconds(folder, "run", "dataset.path=table.csv", *SETTINGS)]
        seconds.append(cpu_seconds(folder, "test", "latest"))
        assert basefit.load(outputs=f"{folder}/outputs").result["test_looks"] == 1
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--looks", type=int, default=140)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as outputs:
        for seed in range(1, arguments.looks + 1):
            run = basefit.run(*SETTINGS, f"outputs={outputs}", data=table(seed, arguments.rows))
            assert run.test().result["test_looks"] == 1
        times = [[timed(own, arguments.rows) for own in (None, outputs)] for _ in range(arguments.repeats)]
    print(f"{'command':<9}{'empty':>7}{f'{arguments.looks} looks':>11}{'ratio':>7}")
    for command, empty, full in zip(("run", "test"), *np.min(times, axis=0), strict=True):
        print(f"{command:<9}{empty:>7.2f}{full:>11.2f}{full / empty:>7.2f}")


if __name__ == "__main__":
    main()
