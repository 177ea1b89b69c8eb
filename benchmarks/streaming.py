"""Peak memory of `basefit predict` on a small and a large file. It should not grow with the rows.

python benchmarks/streaming.py [--rows 1000000 10000000] [--formats csv parquet] [-- --reasons 3]

Each file has an id, six numbers, two categories and a date, and is predicted into its own format. The peak is
the resident memory of the whole command, as the system counts it. Words after `--` are handed to `predict`.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BLOCK, TRAIN_ROWS = 100_000, 5_000
# Two runs on the same file differ by a few percent.
NOISE = 1.1
BASEFIT = (sys.executable, "-m", "basefit")


def write(path, rows, labelled):
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    def block(start):
        size, random = min(BLOCK, rows - start), np.random.default_rng([start, labelled])
        columns = {"id": np.char.add("C", np.arange(start, start + size).astype(str))}
        columns |= {f"x{number}": random.normal(size=size).round(5) for number in range(6)}
        columns["plan"] = random.choice(["basic", "plus", "family"], size)
        columns["town"] = np.char.add("town ", random.integers(200, size=size).astype(str))
        columns["joined"] = np.datetime64("2020-01-01") + random.integers(1500, size=size)
        y = columns["x0"] * columns["x1"] + (columns["plan"] == "plus") + random.normal(size=size)
        return pa.table(columns | {"y": y} if labelled else columns)

    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, block(0).schema) as stream:
        for start in range(0, rows, BLOCK):
            stream.write_table(block(start))


def generated(path, rows, labelled=False):
    """In a process of its own: a child's peak starts at its parent's, so this one has to stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(write, path, rows, labelled).result()
    return path


def peak_megabytes(folder, *words):
    process = subprocess.Popen([*BASEFIT, *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"basefit {words[0]} failed.")
    return usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=["csv", "parquet"], default=["csv", "parquet"])
    parser.add_argument("options", nargs="*")
    arguments, grew = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        train = generated(Path(folder, "train.csv"), TRAIN_ROWS, labelled=True)
        settings = (
            "target.column=y",
            "dataset.id=id",
            "model=lightgbm",
            "evaluation=quick",
            "splitter=holdout",
        )
        peak_megabytes(folder, "run", f"dataset.path={train}", *settings, "workers=1")
        print(f"{'format':<9}{'rows':>12}{'peak MB':>9}{'ratio':>7}")
        for suffix in arguments.formats:
            peaks = []
            for rows in sorted(arguments.rows):
                source = generated(Path(folder, f"new.{suffix}"), rows)
                words = ("predict", "latest", source, "-o", f"out.{suffix}", *arguments.options)
                peaks.append(peak_megabytes(folder, *words))
                print(f"{suffix:<9}{rows:>12,}{peaks[-1]:>9.0f}{peaks[-1] / peaks[0]:>7.2f}", flush=True)
            grew |= max(peaks) > NOISE * peaks[0]
    print(f"Target, at most {NOISE} times the smallest file's peak: {'missed' if grew else 'met'}")


if __name__ == "__main__":
    main()
