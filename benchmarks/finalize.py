"""What `finalize` gains on rows that come after the table.

    BASEFIT_DATA=FOLDER python benchmarks/finalize.py

Each table is cut at three times. A LightGBM run and its final run are made from the rows before the cut, and
both predict the next tenth of the table. The figure is the final run's mean absolute error over its parent's.
"""

import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.pipeline.stored_runs import finalize_run
from basefit.runs.folder import RunFolder

CUTS, AHEAD, MAX_ROWS = (0.5, 0.7, 0.9), 0.1, 20_000
# The file, its target, its time, and the columns that give the target away.
TABLES = (
    ("bike_hourly", "cnt", "dteday", ["casual", "registered", "instant"]),
    ("cta_ridership", "total_rides", "service_date", ["bus", "rail_boardings"]),
    ("rossmann_daily_sales", "sales", "date", []),
    ("nyc_taxis", "fare", "pickup", ["total", "tip", "dropoff"]),
)


def tables():
    day = np.arange(1000)
    rising = pd.DataFrame({"day": day, "y": 50 + 0.1 * day + np.random.default_rng(0).normal(size=1000)})
    yield "generated, rising", rising, "y", "day"
    for name, target, time, leaks in TABLES:
        frame = pd.read_csv(next(Path(os.environ["BASEFIT_DATA"]).glob(f"{name}.csv*")), low_memory=False)
        frame = frame.drop(columns=leaks).assign(**{time: pd.to_datetime(frame[time])})
        yield name, frame.sort_values(time, kind="stable").tail(MAX_ROWS), target, time


def error_ratio(frame, target, time, cut, outputs):
    start, end = (int(share * len(frame)) for share in (cut, cut + AHEAD))
    settings = ("model=lightgbm", "evaluation=quick", "splitter=holdout", "workers=1", f"outputs={outputs}")
    run = basefit.run(*settings, f"dataset.time={time}", data=frame[:start], target=target)
    final, later = basefit.load(finalize_run(RunFolder(run.path)).path), frame[start:end]
    errors = [np.abs(own.predict(later) - later[target]).mean() for own in (final, run)]
    return errors[0] / errors[1]


def main():
    warnings.simplefilter("ignore", UserWarning)
    real = []
    with tempfile.TemporaryDirectory() as outputs:
        for name, *table in tables():
            ratios = [error_ratio(*table, cut, outputs) for cut in CUTS]
            real += [] if name.startswith("generated") else ratios
            print(f"{name:<22}", *(f"{ratio:5.2f}" for ratio in ratios), flush=True)
    print(f"real tables: mean {np.mean(real):.2f}, median {np.median(real):.2f}, worst {max(real):.2f}")


if __name__ == "__main__":
    main()
