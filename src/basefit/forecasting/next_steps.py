"""The next steps of each series, from its recent history."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.column_type import apply_type
from basefit.data.plan import NextRows
from basefit.data.reading.plain import from_typed
from basefit.data.roles import series_codes
from basefit.data.samples import Inputs
from basefit.data.schema import TREATMENT, Schema, require_columns, typed_features
from basefit.data.steps.apply import repeat_steps
from basefit.data.table import Table
from basefit.data.values.labels import spelled_like
from basefit.errors import BasefitError, count, figure, listing
from basefit.forecasting.calendar import refuse_longer_steps
from basefit.forecasting.lags import RECENT_LAGS, SEASONAL_LAGS, inputs_by_step, seasonal_lags
from basefit.forecasting.origins import origins_of
from basefit.forecasting.past import SERIES_APART, Past, series_of

if TYPE_CHECKING:
    from basefit.forecasting.plan import ForecastPlan

MAX_ROUNDING = 0.01  # the share by which two writings of one value may differ


def next_rows(
    plan: ForecastPlan,
    schema: Schema,
    rows: pd.DataFrame,
    history: Callable[[], Table] | None,
    config: Config | None,
    joined: Mapping[str, pd.DataFrame],
) -> NextRows:
    """For each step, the series and times to predict and the model's inputs.

    Rows with a blank target give the columns that are known ahead. With the run's `config` and `joined`
    tables, those that follow from the time and the series need no such rows. The run's own table is the
    `history` of a series that has too little.
    """
    require_columns((plan.time, *plan.series), rows)
    rows, notes = _with_history(plan, schema, rows, history) if history else (rows, [])
    require_columns(schema.needed, rows)
    times, y, key = plan.timeline(schema, rows)
    _check_history(plan, times, y, key)
    if plan.assumes_usual and times.dtype.kind == "M" and config:
        refuse_longer_steps(plan.time, plan.calendar, times, series_of(key))
    typed, problems = typed_features(schema, rows)
    notes += [f"{name!r}: {count(n, 'value')} {TREATMENT[what]}." for (name, what), n in problems.items()]
    known = pd.DataFrame({"key": key, "series": series_codes(rows, plan.series)})[~np.isnan(y)]
    newest = known.groupby("series")["key"].idxmax().to_numpy()
    notes += _on_history(plan, y, key)
    names = rows.iloc[newest][list(plan.series)].reset_index(drop=True)
    segment = schema.segments.of(rows)[newest] if schema.segments else None
    places = plan.calendar.usual_places(times[known.index], known["series"].to_numpy())
    last = times.iloc[newest].reset_index(drop=True)
    dues = [plan.calendar.later(last, distance, places) for distance in plan.distances]
    dues = [due.astype("int64") if due.dtype.kind == "f" and not (due % 1).any() else due for due in dues]
    heads = [names.assign(**{plan.time: due}) for due in dues]
    made = _made_ahead(plan, schema, pd.concat(heads, ignore_index=True), config, joined) if config else {}
    futures, lacking = [], set()
    for at, (distance, due) in enumerate(zip(plan.distances, dues, strict=True)):
        given = pd.Index(key).get_indexer(key[newest] + distance)
        future = typed.iloc[np.where(given < 0, newest, given)].reset_index(drop=True)
        for name in set(plan.known_ahead) & set(typed) - {plan.time, *plan.series}:
            values, source = typed[name], given
            if name in made:
                values = pd.concat([values, made[name]])
                source = np.where(given < 0, len(typed) + at * len(due) + due.index, given)
            # A model that has hardly seen a blank here makes nothing of one.
            is_needed = plan.assumes_usual and name in schema.filled
            if (absent := (source < 0) | (is_needed & values.isna().to_numpy()[source])).any():
                source = np.where(absent, _usual_rows(plan, typed[name], key, key[newest], distance), source)
                lacking.add(name)
            future[name] = values.array.take(source, allow_fill=True)
        if plan.time in future:
            future[plan.time] = due.dt.tz_localize(None) if due.dtype.kind == "M" else due.astype(float)
        futures.append(future)
    coming = np.add.outer(plan.distances, key[newest])
    inputs = inputs_by_step(
        plan,
        pd.concat([typed, *futures]).astype(dict.fromkeys(typed.select_dtypes("category"), "category")),
        np.r_[y, np.full(coming.size, np.nan)],
        np.r_[key, coming.ravel()],
    )
    wanted = len(rows) + np.arange(coming.size).reshape(coming.shape)
    steps = [
        replace(inputs(positions, distance), segment=segment)
        for positions, distance in zip(wanted, plan.distances, strict=True)
    ]
    notes += outlier_notes(steps[0])
    if lacking:
        joins = {name for key in schema.steps.joins for name in schema.steps.made[f"dataset.join.{key}"]}
        treatment = (
            "taken to be as usual in the latest seasons" if plan.assumes_usual else "treated as missing"
        )
        notes.append(
            f"{listing(map(repr, sorted(lacking)))}: known ahead, but not given for the times predicted; "
            f"{treatment}. Add rows for those times, with {plan.target!r} blank."
            + " A joined table must reach that far too."
            * bool(lacking & joins)
        )
    return NextRows(heads, steps, notes)


def outlier_notes(inputs: Inputs) -> list[str]:
    """A note on the values of the history that are clipped, if there are any."""
    history = origins_of(inputs).history
    if not history.scaled or not len(outliers := history.past.values[history.is_outlier]):
        return []
    return [
        f"{history.target!r} has {count(len(outliers), 'value')} far beyond all earlier ones of the series, "
        f"such as {figure(outliers[np.abs(outliers).argmax()])}. Forecasts go on from a milder value instead."
    ]


def _made_ahead(
    plan: ForecastPlan,
    schema: Schema,
    coming: pd.DataFrame,
    config: Config,
    joined: Mapping[str, pd.DataFrame],
) -> dict[str, pd.Series]:
    """The known-ahead columns that the steps make of a series and a time alone, such as joined holidays."""
    dataset = config.dataset
    wanted = set(plan.known_ahead) & set(schema.types) & set(schema.steps.added)
    if not wanted or not plan.assumes_usual or dataset.aggregate.functions or dataset.melt.columns:
        return {}
    with suppress(BasefitError):  # a table of plans may end before these times
        rows = repeat_steps(
            coming.assign(**{plan.time: from_typed(coming[plan.time])}), config, joined, schema.steps
        )
        return {
            name: apply_type(schema.types[name], rows.frame[name])[0] for name in wanted & set(rows.frame)
        }
    return {}


def _usual_rows(
    plan: ForecastPlan, values: pd.Series, key: np.ndarray, newest: np.ndarray, distance: int
) -> np.ndarray:
    """For each series, a row with the commonest value at this place in its latest seasons; or -1."""
    if not plan.assumes_usual:
        return np.full(len(newest), -1)
    lags = seasonal_lags(distance, plan.season).start + plan.season * np.arange(SEASONAL_LAGS + 1)
    wanted = np.column_stack([np.subtract.outer(newest + distance, lags), newest])
    rows = pd.Index(key).get_indexer(wanted.ravel()).reshape(wanted.shape)
    labels = np.append(values.factorize()[0], -1)[rows]
    votes = (labels[:, :, None] == labels[:, None, :-1]).sum(axis=2)
    return np.asarray(rows[np.arange(len(rows)), np.where(labels < 0, -1, votes).argmax(axis=1)])


def _with_history(
    plan: ForecastPlan, schema: Schema, rows: pd.DataFrame, history: Callable[[], Table]
) -> tuple[pd.DataFrame, list[str]]:
    """With the run's rows of each series that has no value of the target, or only its latest ones."""
    number = schema.targets[0].number
    assert number
    if plan.target not in rows or apply_type(number, rows[plan.target])[0].isna().all():
        note = f"The rows have no {plan.target!r}, so the forecast goes on from the run's own table."
        return _after_table(plan, schema, history().frame, rows), [note]
    require_columns(schema.needed, rows)
    lengths = _lengths(plan, *plan.timeline(schema, rows)[1:])
    if lengths["short"].any():
        with suppress(BasefitError):  # an export has no table, and says what those series lack
            longer = _after_table(plan, schema, history().frame, rows)
            if len(longer) > len(rows) or lengths["first"].hasnans:
                note = f"Series with few values of {plan.target!r}, or none, go on from the run's own table."
                return longer, [note] * (len(longer) > len(rows))
    return rows, []


def _after_table(plan: ForecastPlan, schema: Schema, table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The table's rows of the series whose `rows` have no past or too short a one, and then `rows`.

    Where both have a step, a known value of the target stays, and a plan gives way to the newer one.
    """
    rows = rows.assign(**{name: spelled_like(rows[name], table[name]) for name in plan.series})
    parts = [frame.reindex(columns=list(schema.needed)) for frame in (table, rows)]
    mixed = [
        name for name in schema.needed if (parts[0][name].dtype == "str") != (parts[1][name].dtype == "str")
    ]
    joined = pd.concat([part.astype(dict.fromkeys(mixed, "str")) for part in parts], ignore_index=True)
    (times, y, key), is_new = plan.timeline(schema, joined), np.arange(len(joined)) >= len(table)
    series, lengths = series_of(key), _lengths(plan, y[is_new], key[is_new])
    past = Past.of(key[~is_new], y[~is_new])
    # Rows that leave a gap after the table, or differ from it, are no sequel to it.
    differ = series[is_new][np.abs(y - past.exactly(key))[is_new] > MAX_ROUNDING * np.abs(y[is_new])]
    ends = _lengths(plan, y[~is_new], key[~is_new])["last"].reindex(lengths.index)
    follow = plan.assumes_usual & lengths["short"] & (lengths["first"] <= ends + 1)
    wanted = lengths["first"].fillna(np.inf)[follow | lengths["first"].isna()]
    replanned = np.isnan(y) & np.isin(key, key[is_new])
    earlier = key - series * SERIES_APART < wanted.drop(differ, errors="ignore").reindex(series).to_numpy()
    old = ~is_new & earlier & times.notna().to_numpy() & ~replanned
    # A column that the rows lack keeps what the table planned.
    for name in set(schema.needed) - {*rows, plan.target}:
        joined[name] = joined[name].groupby(key).ffill()
    return joined[old | (is_new & ~np.isin(key, key[old]))].reset_index(drop=True)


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


def _lengths(plan: ForecastPlan, y: np.ndarray, key: np.ndarray) -> pd.DataFrame:
    """By series, the steps of its `first` and `last` known values, and whether it is too `short`."""
    series = series_of(key)
    known = pd.Series(key - series * SERIES_APART).mask(np.isnan(y)).groupby(series)
    first, last = known.min(), known.max()
    is_long = (last - first + 1 >= _steps_needed(plan)) | (first == 0)  # the run's table began at step 0
    return pd.DataFrame({"first": first, "last": last, "short": ~is_long})


def _steps_needed(plan: ForecastPlan) -> int:
    return plan.windows[-1] if plan.season > 1 else RECENT_LAGS


def _on_history(plan: ForecastPlan, y: np.ndarray, key: np.ndarray) -> list[str]:
    lengths = _lengths(plan, y, key)
    none = lengths["first"].isna().sum()
    facts = {
        f"under {_steps_needed(plan)} steps of history; the older lags count as missing": lengths[
            "short"
        ].sum()
        - none,
        f"no value of {plan.target!r}; not forecast": none,
    }
    return [f"{series:,} series with {fact}." for fact, series in facts.items() if series]
