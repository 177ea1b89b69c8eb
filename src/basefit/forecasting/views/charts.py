"""Charts of a forecast's largest and worst series."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from basefit.data.schema import Schema
from basefit.errors import BasefitError
from basefit.forecasting.plan import forecast_plan
from basefit.forecasting.result import TRACES_FILE
from basefit.forecasting.traces import BACKTEST, FORECAST, HISTORY, LEVEL, drawn_series
from basefit.forecasting.views import wording as forecast
from basefit.runs.files import read_json
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.runs.snapshot_cells import snapshot_cells
from basefit.views.chart import BLUE, GREY, GUIDE, INK, ORANGE, Chart, Style, chart
from basefit.views.wording import shortened

# A chart shows so many steps of history, or so many times the forecast's reach if that is more.
RECENT_STEPS, REACHES = 150, 6
BACKTEST_LINES: tuple[Style, ...] = (
    {"color": ORANGE, "linestyle": "--"},
    {"color": "#00795c", "linestyle": ":"},
)


def series_charts(folder: RunFolder, result: RunResult) -> Iterator[Chart]:
    """For each series that is drawn, its `forecast` chart, and `history` if it is too long for that one."""
    if (traces := _traces(folder, result)) is not None:
        for _, trace in traces.groupby("picture"):
            yield from _charts(result, trace, trace["series"].iloc[0] if result.config.dataset.series else "")


def _traces(folder: RunFolder, result: RunResult) -> pd.DataFrame | None:
    """The points to draw. Without traces.parquet, the past is drawn from the snapshot, if that is there."""
    if (stored := folder.optional_frame(TRACES_FILE)) is not None:
        return stored
    with suppress(BasefitError, KeyError):
        schema = Schema.from_json(read_json(folder.file("models.json"))["schema"])
        plan = forecast_plan(schema)
        frame = snapshot_cells(
            folder, [plan.time, *plan.series, plan.target], np.arange(len(folder.splits()))
        )
        return drawn_series(schema, frame, folder, result.learned_from_test_rows).traces()
    return None


def _charts(result: RunResult, trace: pd.DataFrame, name: str) -> Iterator[Chart]:
    history, coming = trace[trace["line"] == HISTORY], trace[trace["line"] == FORECAST]
    recent = trace[trace["key"] > history["key"].max() - max(RECENT_STEPS, REACHES * trace["ahead"].max())]
    shown, lacking = int((recent["line"] == HISTORY).sum()), int(coming["value"].isna().sum())
    captions = [forecast.place(trace["largest"].iloc[0], trace["worst"].iloc[0])] if name else []
    if shown < len(history):
        captions.append(f"The latest {shown:,} of {len(history):,} values.")
    if coming.empty:
        captions.append("The run stored no forecast to draw.")
    elif lacking < len(coming):
        has_interval = coming["lower"].notna().any()
        captions.append(
            f"Shaded: the {LEVEL:.0%} interval." if has_interval else "Too few val rows for an interval."
        )
    if lacking:
        captions.append(forecast.lacking(result, lacking, len(coming)))
    after, target = f": {shortened(name, 60)}" if name else "", result.heads[0].column
    suffix, wide_chart = f":{name}" if name else "", partial(chart, x="", y=target, wide=True)
    yield wide_chart(f"Forecast{after}", " ".join(captions), partial(_draw, recent), name=f"forecast{suffix}")
    if shown < len(history):
        caption = (
            "All that the run has learned from." if result.learned_from_test_rows else "All unsealed values."
        )
        yield wide_chart(
            f"History{after}", caption, partial(_draw, trace, thin=True), name=f"history{suffix}"
        )


def _draw(trace: pd.DataFrame, axes: Axes, thin: bool = False) -> None:
    history, backtests, coming = (trace[trace["line"] == line] for line in (HISTORY, BACKTEST, FORECAST))
    width = 0.5 if thin else 1.1
    _line(axes, history, label="actual", color=GREY if thin else INK, linewidth=width)
    # Over a long history, a second backtest would hide both the first and the actual values.
    for (ahead, backtest), style in zip(backtests.groupby("ahead"), BACKTEST_LINES[: 2 - thin], strict=False):
        _line(axes, backtest, label=f"backtest, {ahead} ahead", linewidth=width, **style)
    if coming["value"].isna().all():
        return
    axes.axvline(history["time"].iloc[-1], **GUIDE)
    _line(axes, coming, label="forecast", color=BLUE, linewidth=1.6)
    if coming["lower"].notna().sum() > 1:
        axes.fill_between(coming["time"], coming["lower"], coming["upper"], color=BLUE, alpha=0.2, lw=0)
    elif len(lone := coming.dropna(subset="lower")):
        axes.vlines(lone["time"], lone["lower"], lone["upper"], color=BLUE, alpha=0.3, linewidth=5)


def _line(axes: Axes, points: pd.DataFrame, **style: Any) -> None:
    """Plots a line that is broken where a step has no value, with a dot for a value that stands alone."""
    points = points.dropna(subset="value")
    times, breaks = points["time"].to_numpy(), np.flatnonzero(np.diff(points["key"]) > 1) + 1
    values = np.insert(points["value"].to_numpy(), breaks, np.nan)
    blank = np.isnan(np.r_[np.nan, values, np.nan])
    if (alone := blank[:-2] & blank[2:]).any():
        style |= {"marker": ".", "markevery": alone}
    axes.plot(np.insert(times, breaks, times[breaks]), values, **style)
