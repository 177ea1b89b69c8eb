"""The next steps of each series, from its recent history."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.calendar import usual_days
from basefit.data.lags import RECENT_LAGS, ForecastPlan, inputs_by_step, series_codes
from basefit.data.past import SERIES_APART
from basefit.data.samples import Inputs
from basefit.data.schema import TREATMENT, Schema, require_columns, timeline, typed_features
from basefit.data.table import Table
from basefit.data.values.labels import spelled_like
from basefit.errors import BasefitError, count, figure, listing


def next_steps(
    schema: Schema, rows: pd.DataFrame, history: Callable[[], Table] | None
) -> tuple[list[tuple[pd.DataFrame, Inputs]], list[str]]:
    """Per step, the series and times predicted and the model's inputs; and warnings.

    Rows with a blank target give the columns that are known ahead. If all are blank, the run's own
    table is the history.
    """
    plan = schema.forecast
    assert plan
    require_columns((plan.time, *plan.series), rows)
    notes = []
    if history and (plan.target not in rows or rows[plan.target].isna().all()):
        rows = _after(history().frame, rows, schema)
        notes.append(f"The rows have no {plan.target!r}, so the forecast goes on from the run's own table.")
    require_columns(schema.needed, rows)
    times, y, key = timeline(schema, rows)
    _check_history(plan, times, y, key)
    typed, problems = typed_features(schema, rows)
    notes += [f"{name!r}: {count(n, 'value')} {TREATMENT[what]}." for (name, what), n in problems.items()]
    known = pd.DataFrame({"key": key, "series": series_codes(rows, plan.series)})[~np.isnan(y)]
    newest = known.groupby("series")["key"].idxmax().to_numpy()
    notes += _short_history(plan, known, rows)
    names = rows.iloc[newest][list(plan.series)].reset_index(drop=True)
    segment = schema.segments.of(rows)[newest] if schema.segments else None
    monthly = plan.calendar.unit == "month"
    days = usual_days(times[known.index], known["series"].to_numpy()).to_numpy() if monthly else None
    futures, heads, lacking = [], [], set()
    for distance in plan.distances:
        due = plan.calendar.later(times.iloc[newest].reset_index(drop=True), distance, days)
        given = pd.Index(key).get_indexer(key[newest] + distance)
        future = typed.iloc[np.where(given < 0, newest, given)].reset_index(drop=True)
        for name in set(plan.known_ahead) & set(typed) - {plan.time, *plan.series}:
            future[name] = future[name].where(given >= 0)
            lacking |= {name} if (given < 0).any() else set()
        if plan.time in future:
            future[plan.time] = due.dt.tz_localize(None) if due.dtype.kind == "M" else due
        futures.append(future)
        whole = due.dtype.kind == "f" and not (due % 1).any()
        heads.append(names.assign(**{plan.time: due.astype("int64") if whole else due}))
    coming = np.add.outer(plan.distances, key[newest])
    inputs = inputs_by_step(
        plan,
        pd.concat([typed, *futures]),
        np.r_[y, np.full(coming.size, np.nan)],
        np.r_[key, coming.ravel()],
    )
    wanted = len(rows) + np.arange(coming.size).reshape(coming.shape)
    steps = [
        (keys, replace(inputs(own, distance), segment=segment))
        for keys, own, distance in zip(heads, wanted, plan.distances, strict=True)
    ]
    notes += wild_notes(steps[0][1])
    if lacking:
        notes.append(
            f"{listing(map(repr, sorted(lacking)))}: known ahead, but not given for the times predicted; "
            "treated "
            f"as missing. Add rows for those times, with {plan.target!r} blank."
        )
    return steps, notes


def wild_notes(inputs: Inputs) -> list[str]:
    assert inputs.origins
    history = inputs.origins.history
    if not history.scaled or not len(wild := history.past.values[history.wild]):
        return []
    return [
        f"{history.target!r} has {count(len(wild), 'value')} far beyond all earlier ones of the series, "
        f"such as {figure(wild[np.abs(wild).argmax()])}. Forecasts go on from a milder value instead."
    ]


def _after(table: pd.DataFrame, rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The table's rows of the series that `rows` name, then `rows`."""
    plan = schema.forecast
    assert plan
    rows = rows.assign(**{name: spelled_like(rows[name], table[name]) for name in plan.series})
    parts = [frame.reindex(columns=list(schema.needed)) for frame in (table, rows)]
    mixed = [
        name for name in schema.needed if (parts[0][name].dtype == "str") != (parts[1][name].dtype == "str")
    ]
    joined = pd.concat([part.astype(dict.fromkeys(mixed, "str")) for part in parts], ignore_index=True)
    series, (times, _, key) = series_codes(joined, plan.series), timeline(schema, joined)
    asked = np.isin(series, series[len(table) :]) & times.notna().to_numpy()
    return joined[asked & ~pd.Index(key).duplicated()].reset_index(drop=True)


def _check_history(plan: ForecastPlan, times: pd.Series, y: np.ndarray, key: np.ndarray) -> None:
    if undated := int(times.isna().sum()):
        raise BasefitError(
            f"{plan.time!r} is missing or unreadable in {count(undated, 'row')} of the history."
        )
    if np.isnan(y).all():
        raise BasefitError(
            f"A forecast starts from recent values of {plan.target!r}, and the rows have none."
        )
    if repeats := int(pd.Index(key).duplicated().sum()):
        raise BasefitError(
            f"{count(repeats, 'row')} of the history repeat a step of {plan.time!r}. Give one row per series "
            f"and step of {plan.calendar}, as in training."
        )


def _short_history(plan: ForecastPlan, known: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    spans = known.groupby("series")["key"].agg(np.ptp) % SERIES_APART + 1
    wanted = plan.windows[-1] if plan.season > 1 else RECENT_LAGS
    short, none = int((spans < wanted).sum()), series_codes(rows, plan.series).max() + 1 - len(spans)
    return [
        f"{short:,} series with under {wanted} steps of history; the older lags count as missing."
    ] * bool(short) + [f"{none:,} series with no value of {plan.target!r}; not forecast."] * bool(none)
