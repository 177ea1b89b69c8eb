"""A forecast's features: for each row, only what was known when its prediction would have been made."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from basefit.data.samples import Inputs
from basefit.forecasting.history import History
from basefit.forecasting.origins import Origins, origins_of
from basefit.forecasting.past import Past, series_of

if TYPE_CHECKING:
    from basefit.forecasting.plan import ForecastPlan

RECENT_LAGS = 7
SEASONAL_LAGS = 4
MIN_FITS, FITS_A_SERIES = 80, 2
STEPS_SINCE = "[steps since last known]"


def recent_lags(distance: int) -> range:
    return range(distance, distance + RECENT_LAGS)


def seasonal_lags(distance: int, season: int) -> range:
    """The nearest known lags that are a whole number of seasons."""
    first = -(-distance // season) * season
    return range(first, first + SEASONAL_LAGS * season, season)


def feature_sources(plan: ForecastPlan, columns: list[str]) -> dict[str, str]:
    """The column that each built feature comes from."""
    one_row, sources = np.zeros(1, np.int64), dict[str, str]()
    blank_inputs = inputs_by_step(plan, pd.DataFrame(index=[0]), np.full(1, np.nan), one_row)
    for distance in plan.distances:
        inputs = blank_inputs(one_row, distance)
        sources |= dict.fromkeys((*inputs.X, *origins_of(inputs).built_names), plan.target)
    past = [name for name in columns if name not in plan.known_ahead]
    return sources | {_lagged(name, distance): name for name in past for distance in plan.distances}


def inputs_by_step(
    plan: ForecastPlan, typed: pd.DataFrame, y: np.ndarray, key: np.ndarray, refit_growth: float = 1.0
) -> Callable[[np.ndarray, int], Inputs]:
    """A function that gives some rows' inputs at a distance. With no past, the naive forecasts are NaN."""
    typed, rows = typed.reset_index(drop=True), Past.of(key, np.arange(len(key), dtype=float))
    history = History(
        plan.target, Past.of(key, y), plan.season, plan.scaled, plan.many_series, plan.floor, refit_growth
    )

    def inputs(wanted: np.ndarray, distance: int) -> Inputs:
        wanted_key = key[wanted]
        columns, naive = _of_target(plan, history.past, wanted_key, distance)
        then = np.nan_to_num(rows.values[rows.newest(wanted_key - distance)], nan=-1).astype(np.int64)
        given = {
            name if name in plan.known_ahead else _lagged(name, distance): values.array.take(
                wanted if name in plan.known_ahead else then, allow_fill=True
            )
            for name, values in typed.items()
        }
        lags = tuple(name for name in columns if not name.endswith(STEPS_SINCE))
        covariates = bool(set(typed) - {plan.time, *plan.series})
        origins = Origins.of(history, wanted_key, distance, lags, covariates)
        return Inputs(X=pd.DataFrame(given | columns), naive=naive, origins=origins)

    return inputs


def affordable_growth(key: np.ndarray, wanted: np.ndarray) -> float:
    """The `refit_growth` at which the wanted rows cost a few fits a series, or a few seconds."""
    series = series_of(key)
    steps = pd.Series(key - pd.Series(key).groupby(series).transform("min").to_numpy() + 1.0)
    log_steps = np.log(steps.clip(lower=4)).iloc[wanted].groupby(series[wanted])
    fits = max(MIN_FITS, FITS_A_SERIES * log_steps.ngroups)
    return float(np.clip(np.exp((log_steps.max() - log_steps.min()).sum() / fits), 1.01, 2))


def _lagged(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]"


def _of_target(
    plan: ForecastPlan, past: Past, key: np.ndarray, distance: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    name, cutoff = plan.target, key - distance
    recent, seasonal = recent_lags(distance), seasonal_lags(distance, plan.season)
    newest = past.newest(cutoff)
    last = past.values[newest]
    lags = {lag: past.exactly(key - lag) for lag in sorted({*recent, *seasonal})}
    seasons = pd.DataFrame({lag: lags[lag] for lag in seasonal})
    columns = {_lagged(name, lag): values for lag, values in lags.items()}
    columns[f"{name}[last known]"] = last
    columns[name + STEPS_SINCE] = np.where(newest > 0, key - past.key[newest], np.nan)
    columns |= {f"{name}[mean of {size} to t-{distance}]": past.mean(cutoff, size) for size in plan.windows}
    if plan.season > 1:
        columns[f"{name}[mean of past seasons]"] = seasons.mean(axis=1).to_numpy()
    a_season_ago = seasons.bfill(axis=1).iloc[:, 0].to_numpy()
    return columns, np.column_stack([last, np.where(np.isnan(a_season_ago), last, a_season_ago)])
