"""Val and test RMSE of forecasts on daily tables with other columns, to compare two versions by.

python benchmarks/daily.py DATA [MODEL ...]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import basefit


def tables(data):
    """Each with its target, time, horizon, and the columns that are known ahead."""
    stores = pd.read_csv(data / "rossmann_daily_sales.csv.gz", dtype={"stateholiday": str})
    yield "Rossmann", stores, "sales", "date", 7, "open,promo,stateholiday,schoolholiday,dayofweek"
    yield "Chicago", pd.read_csv(data / "cta_ridership.csv"), "total_rides", "service_date", 1, "day_type"
    weather = dict.fromkeys(("temp", "hum", "weathersit", "workingday"), "mean")
    days = pd.read_csv(data / "bike_hourly.csv.gz").groupby("dteday").agg({"cnt": "sum"} | weather)
    yield "Bike rentals", days.reset_index(), "cnt", "dteday", 1, ",".join(weather)


if __name__ == "__main__":
    for name, frame, target, time, horizon, known in tables(Path(sys.argv[1])):
        words = ["target=forecast", f"target.horizon={horizon}", f"dataset.time={time}", "evaluation=quick"]
        words += [f"dataset.known_ahead=[{known}]", *["dataset.series=[store]"] * ("store" in frame)]
        for model in sys.argv[2:] or ["lightgbm"]:
            with tempfile.TemporaryDirectory() as outputs:
                run = basefit.run(*words, f"outputs={outputs}", data=frame, target=target, model=model).test()
                print(f"{name}, {model}: val {run.scores.val:,.1f}, test {run.scores.test:,.1f}", flush=True)
