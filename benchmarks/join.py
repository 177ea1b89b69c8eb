"""Time and peak memory of `dataset.join` with functions, beside the same sums made by hand in pandas.

The first table gives the CPU time of sums over a `window`, beside that of DuckDB's range join on one thread.

python benchmarks/join.py [--rows 1000000] [--text-keys] [--repeats 3] [--rows-per-key 2] [--window-only]

The other table has ten times the rows. Both sides start from the same two frames, whose times are text, as a
file gives them. Each turn is a process of its own, and its memory is what it needs on top of the frames.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from basefit.config.schema import Config, Dataset, Join
from basefit.data.join.attach import fit_join

FUNCTIONS = ("sum", "count", "mean", "max")
WINDOW_DAYS = 30
YEAR = 365 * 86_400


def table(rows, keys, text_keys, random):
    key = pd.Series(random.integers(keys, size=rows))
    moments = np.datetime64("2024-01-01", "s") + random.integers(YEAR, size=rows)
    return pd.DataFrame(
        {
            "key": "C" + pa.array(key).cast(pa.string()).to_pandas() if text_keys else key,
            "at": pa.array(moments).cast(pa.string()).to_pandas(),
            "amount": random.gamma(2, 30, rows).round(2),
        }
    )


def with_basefit(ours, theirs, timed):
    join = Join("theirs", by=("key",), functions={"amount": FUNCTIONS}, time="at" if timed else None)
    config = Config(dataset=Dataset(time="at" if timed else None, join={"paid": join}))
    return fit_join(ours, theirs, "paid", config, ["y"]).columns


def by_hand(ours, theirs, timed):
    if timed:
        left = ours[["key"]].assign(at=pd.to_datetime(ours["at"]), row=ours.index).sort_values("at")
        right = theirs.assign(at=pd.to_datetime(theirs["at"])).sort_values("at")
        amounts = right.groupby("key")["amount"]
        right = right.assign(sum=amounts.cumsum(), count=amounts.cumcount() + 1, max=amounts.cummax())
        joined = pd.merge_asof(left, right, on="at", by="key", allow_exact_matches=False)
        joined = joined.set_index("row").sort_index()
        joined["mean"] = joined["sum"] / joined["count"]
    else:
        joined = ours[["key"]].join(theirs.groupby("key")["amount"].agg(list(FUNCTIONS)), on="key")
    return joined[list(FUNCTIONS)].fillna({"sum": 0, "count": 0})


def windowed(ours, theirs):
    join = Join(
        "theirs", by=("key",), functions={"amount": FUNCTIONS}, time="at", window=(f"{WINDOW_DAYS}d",)
    )
    return fit_join(
        ours, theirs, "paid", Config(dataset=Dataset(time="at", join={"paid": join})), ["y"]
    ).columns


def windowed_in_duckdb(ours, theirs):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("ours", pa.Table.from_pandas(ours.assign(line=ours.index)))
        database.register("theirs", pa.Table.from_pandas(theirs))
        return database.sql(f"""
            select coalesce(sum(t.amount), 0), count(t.amount), avg(t.amount), max(t.amount)
            from (select line, key, "at"::timestamp as moment from ours) o
            left join (select key, "at"::timestamp as moment, amount from theirs) t
            on t.key = o.key and t.moment < o.moment and t.moment >= o.moment - interval {WINDOW_DAYS} days
            group by o.line order by o.line
        """).df()


def print_windows(folder, repeats):
    frames, turns = [pd.read_parquet(folder / name) for name in ("ours", "theirs")], []
    for _ in range(repeats):
        answers, seconds = [], []
        for way in (windowed_in_duckdb, windowed):
            start = time.process_time()
            answers.append(way(*frames).to_numpy(float))
            seconds.append(time.process_time() - start)
        np.testing.assert_allclose(*answers, rtol=1e-12)
        turns.append([*seconds, seconds[1] / seconds[0]])
    duck, own, ratio = np.median(turns, axis=0)
    print("\n| Window | DuckDB | basefit | Ratio | Worst ratio |\n|---|---|---|---|---|")
    print(
        f"| `{WINDOW_DAYS}d` | {duck:.2f} s | {own:.2f} s | {ratio:.2f} | {np.max(turns, axis=0)[-1]:.2f} |"
    )


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def turn(way, folder, timed):
    """The columns, the seconds, and the most megabytes that were added."""
    ours, theirs = (pd.read_parquet(folder / name) for name in ("ours", "theirs"))
    pa.default_memory_pool().release_unused()
    sizes, done = [resident_megabytes()], threading.Event()

    def watch():
        while not done.wait(0.005):
            sizes.append(resident_megabytes())

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        columns = way(ours, theirs, timed)
        seconds = time.perf_counter() - start
    finally:
        done.set()
    return columns.to_numpy(float), seconds, max(sizes) - sizes[0]


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(turn, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--text-keys", action="store_true")
    parser.add_argument("--rows-per-key", type=int, default=2)
    parser.add_argument("--window-only", action="store_true")
    options, random = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, rows in ("ours", options.rows), ("theirs", 10 * options.rows):
            table(rows, options.rows // options.rows_per_key, options.text_keys, random).to_parquet(
                folder / name
            )
        print(f"{options.rows:,} rows joined to {10 * options.rows:,}: {', '.join(FUNCTIONS)}")
        print_windows(folder, options.repeats)
        if options.window_only:
            return
        print("\n| Join | pandas | basefit | Ratio | Worst ratio | pandas memory | basefit memory |")
        print("|---|---|---|---|---|---|---|")
        for timed in (False, True):
            turns = []
            for _ in range(options.repeats):
                (expected, *hand), (found, *own) = (
                    in_own_process(way, folder, timed) for way in (by_hand, with_basefit)
                )
                np.testing.assert_allclose(found, expected, rtol=1e-12)
                turns.append([*hand, *own, own[0] / hand[0]])
            hand, hand_memory, own, own_memory, ratio = np.median(turns, axis=0)
            print(
                f"| {'with' if timed else 'without'} `time` | {hand:.2f} s | {own:.2f} s | {ratio:.2f} | "
                f"{np.max(turns, axis=0)[-1]:.2f} | {hand_memory:,.0f} MB | {own_memory:,.0f} MB |"
            )


if __name__ == "__main__":
    main()
