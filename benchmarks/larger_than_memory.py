"""A quick run on a sample of a large folder of Parquet files, and predictions for many rows, under a cap.

python benchmarks/larger_than_memory.py [--gigabytes 10] [--sample 500000] [--predict 20000000] [--cap 2]

A file has 500,000 rows of 20 numbers, two categories, a key and a target. The folder is hard links to ten
different files, so it takes little of the disk and is read from the system's cache. A command is stopped if
its resident memory passes the cap. The sample is drawn once by the rows' places, and once with the key as the
group. Its CPU time is set against DuckDB's for a sum over every column of the same files, on one thread.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

FILE_ROWS, DIFFERENT_FILES, NUMBERS = 500_000, 10, [f"x{number}" for number in range(20)]
MAX_RATIO = 2


def write(folder, text_keys):
    import numpy as np
    import pyarrow as pa
    from pyarrow import parquet

    for seed in range(DIFFERENT_FILES):
        random = np.random.default_rng(seed)
        columns = {name: random.normal(size=FILE_ROWS) for name in NUMBERS}
        columns["plan"] = random.choice(["basic", "plus", "family"], FILE_ROWS)
        columns["town"] = np.char.add("town ", random.integers(200, size=FILE_ROWS).astype(str))
        columns["user"] = random.integers(10**6, size=FILE_ROWS)
        if text_keys:
            columns["user"] = np.char.add("user-", columns["user"].astype(str))
        columns["y"] = (
            columns["x0"] * columns["x1"] + (columns["plan"] == "plus") + random.normal(size=FILE_ROWS)
        )
        parquet.write_table(pa.table(columns), folder / f"{seed}.parquet", row_group_size=125_000)


def linked(home, name, files):
    (home / name).mkdir()
    for number in range(files):
        os.link(home / f"{number % DIFFERENT_FILES}.parquet", home / name / f"{number:04}.parquet")


def scan_seconds(folder, text_keys):
    import duckdb

    terms = (*NUMBERS, "y", "strlen(plan)", "strlen(town)", "strlen(user)" if text_keys else "user")
    sums = [f"sum({term})" for term in terms]
    engine, start = (
        duckdb.connect(config={"threads": 1, "enable_external_file_cache": False}),
        time.process_time(),
    )
    engine.execute(f"select {', '.join(sums)} from read_parquet(?)", [f"{folder}/*.parquet"]).fetchall()
    return time.process_time() - start


def sample_seconds(folder, size, group):
    from basefit.config.schema import Config, Dataset
    from basefit.data.source_table import read_table_rows

    start = time.process_time()
    read_table_rows(str(folder), Config(dataset=Dataset(target=("y",), max_rows=size, group=group)))
    return time.process_time() - start


def apart(function, *arguments):
    """In a process of its own: a child's peak starts at its parent's, so this one has to stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes(home, cap, *words):
    process = subprocess.Popen([sys.executable, "-m", "basefit", *words], cwd=home, stdout=sys.stderr)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if psutil.Process(process.pid).memory_info().rss > cap * 1e9:
            os.kill(process.pid, 9)
        time.sleep(0.05)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    peak = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    if process.returncode or peak > cap:
        sys.exit(f"basefit {words[0]} failed, or passed the cap, at {peak:.2f} GB.")
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--sample", type=int, default=500_000)
    parser.add_argument("--predict", type=int, default=20_000_000)
    parser.add_argument("--cap", type=float, default=2, help="in GB")
    parser.add_argument("--text-keys", action="store_true", help="name the groups by text, not by numbers")
    parser.add_argument("--only-sample", action="store_true", help="neither run nor predict")
    parser.add_argument("overrides", nargs="*", help="for the run, such as model=linear")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        apart(write, home := Path(folder), asked.text_keys)
        size = (home / "0.parquet").stat().st_size / 1e9
        linked(home, "logs", files := int(asked.gigabytes / size) + 1)
        print(f"{files * size:.1f} GB, {files * FILE_ROWS:,} rows")
        scan = apart(scan_seconds, home / "logs", asked.text_keys)
        for group in (None, "user"):
            ratio = apart(sample_seconds, home / "logs", asked.sample, group) / scan
            met = "met" if ratio <= MAX_RATIO else "missed"
            print(
                f"Sample by {group or 'place'}: {ratio:.2f} times DuckDB's {scan:.1f} s ({met})", flush=True
            )
        if asked.only_sample:
            return
        words = (
            "dataset.path=logs",
            f"dataset.max_rows={asked.sample}",
            "target.column=y",
            "dataset.drop=[user]",
        )
        peak = peak_gigabytes(
            home, asked.cap, "run", *words, "evaluation=quick", "workers=1", *asked.overrides
        )
        print(f"Quick run on {asked.sample:,} rows: {peak:.2f} GB", flush=True)
        for files in sorted({2, max(2, asked.predict // FILE_ROWS)}):
            linked(home, f"new{files}", files)
            peak = peak_gigabytes(home, asked.cap, "predict", "latest", f"new{files}", "-o", "out.parquet")
            print(f"Predictions for {files * FILE_ROWS:,} rows: {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
