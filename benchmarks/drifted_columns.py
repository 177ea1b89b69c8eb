"""How the time of `evaluate` grows with the number of columns, when all of them have drifted.

python benchmarks/drifted_columns.py [--columns 50 100 200 400] [--rows 1000]

Times are CPU seconds. If the growth is linear, the time for a column does not rise.
"""

import argparse
import tempfile
import time

import numpy as np
import pandas as pd

import basefit

SETTINGS = ("target.column=y", "model=linear", "evaluation=quick", "splitter=holdout", "workers=1")


def table(seed, rows, columns, shift):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(shift, size=(rows, columns))).add_prefix("x")
    return frame.assign(y=frame.x0 + random.normal(size=rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, nargs="+", default=[50, 100, 200, 400])
    parser.add_argument("--rows", type=int, default=1000)
    arguments = parser.parse_args()
    print(f"{'columns':>8}{'drifted':>9}{'seconds':>9}{'ms a column':>13}")
    for columns in arguments.columns:
        with tempfile.TemporaryDirectory() as outputs:
            run = basefit.run(*SETTINGS, f"outputs={outputs}", data=table(0, arguments.rows, columns, 0))
            later, start = table(1, arguments.rows, columns, 1), time.process_time()
            drifted, seconds = len(run.evaluate(later)["drift"]), time.process_time() - start
        print(f"{columns:>8}{drifted:>9}{seconds:>9.2f}{1000 * seconds / columns:>13.1f}", flush=True)


if __name__ == "__main__":
    main()
