"""The peak memory of a quick run, over what basefit reckons before it accepts the table.

python benchmarks/memory.py
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd

from basefit.data.limits import PER_CELL, PER_COLUMN, PER_ROW

SHAPES = [(3_000_000, 2), (1_000_000, 20), (100_000, 200), (200, 10_000)]


def write(rows, columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    frame.assign(y=frame.x0 + random.normal(size=rows)).to_parquet("table.parquet")


def peak_bytes(rows, columns):
    # A child's peak starts at its parent's, so the table is made in another.
    subprocess.run([sys.executable, __file__, str(rows), str(columns)], check=True)
    words = "dataset.path=table.parquet target.column=y evaluation=quick splitter=holdout workers=1"
    command = [sys.executable, "-m", "basefit", "run", *words.split(), "model.params.n_estimators=5"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__" and sys.argv[1:]:
    write(*map(int, sys.argv[1:]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        idle = peak_bytes(100, 2)
        for rows, columns in SHAPES:
            used = peak_bytes(rows, columns) - idle
            reckoned = PER_ROW * rows + (PER_COLUMN + PER_CELL * rows) * (columns + 1)
            print(
                f"{rows:>9,} x {columns:<6,} {used / 1e9:.2f} GB, {used / reckoned:.2f} times the reckoning"
            )
