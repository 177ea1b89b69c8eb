"""The lines of a forecast's charts: the history, backtests and forecast of a few series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.data.roles import series_codes
from basefit.data.schema import Schema
from basefit.data.values.labels import as_text
from basefit.forecasting.by_series import largest_and_worst, series_errors
from basefit.forecasting.plan import forecast_plan
from basefit.forecasting.result import series_name
from basefit.runs.folder import RunFolder

MAX_CHARTED = 2  # of the largest series, and as many of the worst
LEVEL = 0.9  # of the interval
HISTORY, BACKTEST, FORECAST = "history", "backtest", "forecast"
BLANK = "(missing)"


@dataclass(frozen=True)
class ChartedSeries:
    """The series that get a chart, which traces.parquet calls a picture."""

    rows: pd.DataFrame  # the table's, with none that is sealed or follows a sealed one
    picture: np.ndarray  # of each of those rows
    about: pd.DataFrame  # by picture: the series' name, and its place among the largest and the worst
    past: pd.DataFrame  # its history and backtests

    def traces(self, *more: pd.DataFrame) -> pd.DataFrame:
        """A row for each point. `key` counts the calendar's steps, and `ahead` those from the origin."""
        points = pd.concat([self.past, *more], ignore_index=True).join(self.about, on="picture")
        return points.sort_values(["picture", "key"], kind="stable")


def series_labels(rows: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame({name: as_text(rows[name]).fillna(BLANK) for name in columns}, rows.index)


def on_the_clock(times: pd.Series) -> np.ndarray:
    return (times.dt.tz_localize(None) if times.dtype.kind == "M" else times).to_numpy()


def drawn_series(schema: Schema, frame: pd.DataFrame, folder: RunFolder, final: bool) -> ChartedSeries:
    """The largest and the worst series of the run's table, `frame`.

    Only a final run, which was fitted on them, shows its test rows.
    """
    plan, oof = forecast_plan(schema), folder.oof()
    frame, series = frame.reset_index(drop=True), series_codes(frame, plan.series)
    largest, worst = largest_and_worst(series_errors(oof, series[oof["row"].to_numpy()]), MAX_CHARTED)
    codes = list(dict.fromkeys([*largest, *worst]))
    picture = pd.Index(codes).get_indexer(pd.Index(series))
    frame, picture = frame[picture >= 0], picture[picture >= 0]
    times, y, key = plan.timeline(schema, frame)
    shown = times.notna().to_numpy()
    if not final:
        sealed = shown & (folder.splits().drop(columns="row").iloc[frame.index, 0] == "test").to_numpy()
        first_sealed = np.full(len(codes), np.iinfo(np.int64).max)
        np.minimum.at(first_sealed, picture[sealed], key[sealed])
        shown = shown & (key < first_sealed[picture])
    points = pd.DataFrame({"picture": picture, "key": key, "time": on_the_clock(times)}, frame.index)[shown]
    history = points.assign(line=HISTORY, value=y[shown], ahead=0).dropna(subset="value")
    # Of the nearest step and the furthest.
    tried = oof[oof["step"].isin([1, len(plan.distances)])].drop_duplicates(["row", "step"])
    tried = tried[tried["row"].isin(points.index)]
    backtests = points.loc[tried["row"]].assign(
        line=BACKTEST,
        value=tried["prediction"].to_numpy(),
        ahead=np.array(plan.distances)[tried["step"].to_numpy() - 1],
    )
    labels = series_labels(frame.iloc[np.unique(picture, return_index=True)[1]], plan.series)
    about = {
        "series": [series_name(tuple(names)) for names in labels.to_numpy()],
        "largest": [largest.index(code) + 1 if code in largest else 0 for code in codes],
        "worst": [worst.index(code) + 1 if code in worst else 0 for code in codes],
    }
    rows = frame[shown].reset_index(drop=True)
    return ChartedSeries(rows, picture[shown], pd.DataFrame(about), pd.concat([history, backtests]))
