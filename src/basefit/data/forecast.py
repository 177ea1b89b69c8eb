"""The next steps of each series, from its recent history."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.column_type import apply_type
from basefit.data.lags import RECENT_LAGS, SEASONAL_LAGS, ForecastPlan, inputs_by_step, series_codes
from basefit.data.past import SERIES_APART
from basefit.data.reading.plain import from_typed
from basefit.data.samples import Inputs
from basefit.data.schema import TREATMENT, Schema, require_columns, timeline, typed_features
from basefit.data.steps.apply import repeat_steps
from basefit.data.table import Table
from basefit.data.values.labels import spelled_like
from basefit.errors import BasefitError, count, figure, listing


def next_steps(
    schema: Schema,
    rows: pd.DataFrame,
    history: Callable[[], Table] | None,
    config: Config | None = None,
    joined: Mapping[str, pd.DataFrame] | None = None,
) -> tuple[list[tuple[pd.DataFrame, Inputs]], list[str]]:
    """Per step, the series and times predicted and the model's inputs; and warnings.

    Rows with a blank target give the columns that are known ahead. For a series that has only
    such rows, the run's own table is the history. With the run's `config` and `joined` tables, those that
    follow from the time and the series need no such rows.
    """
    plan = schema.forecast
    assert plan
    require_columns((plan.time, *plan.series), rows)
    rows, notes = _with_history(rows, schema, history) if history else (rows, [])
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
    places = plan.calendar.usual_places(times[known.index], known["series"].to_numpy())
    last = times.iloc[newest].reset_index(drop=True)
    dues = [plan.calendar.later(last, distance, places) for distance in plan.distances]
    dues = [due.astype("int64") if due.dtype.kind == "f" and not (due % 1).any() else due for due in dues]
    heads = [names.assign(**{plan.time: due}) for due in dues]
    made = _made_ahead(schema, pd.concat(heads, ignore_index=True), config, joined or {}) if config else {}
    futures, lacking = [], set()
    for at, (distance, due) in enumerate(zip(plan.distances, dues, strict=True)):
        given = pd.Index(key).get_indexer(key[newest] + distance)
        future = typed.iloc[np.where(given < 0, newest, given)].reset_index(drop=True)
        for name in (
            set(plan.known_ahead) & set(typed) - {plan.time, *plan.series} if (given < 0).any() else ()
        ):
            if name in made:
                values, others = pd.concat([typed[name], made[name]]), len(typed) + at * len(due) + due.index
            else:
                values, others = typed[name], _usual_rows(plan, typed[name], key, key[newest], distance)
                lacking.add(name)
            future[name] = values.array.take(np.where(given < 0, others, given), allow_fill=True)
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
        (keys, replace(inputs(own, distance), segment=segment))
        for keys, own, distance in zip(heads, wanted, plan.distances, strict=True)
    ]
    notes += wild_notes(steps[0][1])
    if lacking:
        treatment = (
            "taken to be as usual in the latest seasons" if plan.assumes_usual else "treated as missing"
        )
        notes.append(
            f"{listing(map(repr, sorted(lacking)))}: known ahead, but not given for the times predicted; "
            f"{treatment}. Add rows for those times, with {plan.target!r} blank."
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


def _made_ahead(
    schema: Schema, coming: pd.DataFrame, config: Config, joined: Mapping[str, pd.DataFrame]
) -> dict[str, pd.Series]:
    """The known-ahead columns that the steps make of a series and a time alone, such as joined holidays."""
    plan, dataset = schema.forecast, config.dataset
    assert plan
    wanted = set(plan.known_ahead) & set(schema.types) & set(schema.steps.added)
    if not wanted or not plan.assumes_usual or dataset.aggregate.functions or dataset.melt.columns:
        return {}
    with suppress(BasefitError):  # a table of plans may end before these times
        rows = repeat_steps(
            coming.assign(**{plan.time: from_typed(coming[plan.time])}), config, joined, schema.steps
        )
        made = {
            name: apply_type(schema.types[name], rows.frame[name])[0] for name in wanted & set(rows.frame)
        }
        return {name: own for name, own in made.items() if name not in schema.filled or not own.hasnans}
    return {}


def _usual_rows(
    plan: ForecastPlan, values: pd.Series, key: np.ndarray, newest: np.ndarray, distance: int
) -> np.ndarray:
    """For each series, a row with the commonest value at this place in its latest seasons; or -1."""
    if not plan.assumes_usual:
        return np.full(len(newest), -1)
    lags = plan.lags(distance)[1].start + plan.season * np.arange(SEASONAL_LAGS + 1)
    wanted = np.column_stack([np.subtract.outer(newest + distance, lags), newest])
    rows = pd.Index(key).get_indexer(wanted.ravel()).reshape(wanted.shape)
    labels = np.append(values.factorize()[0], -1)[rows]
    votes = (labels[:, :, None] == labels[:, None, :-1]).sum(axis=2)
    return np.asarray(rows[np.arange(len(rows)), np.where(labels < 0, -1, votes).argmax(axis=1)])


def _with_history(
    rows: pd.DataFrame, schema: Schema, history: Callable[[], Table]
) -> tuple[pd.DataFrame, list[str]]:
    """With the run's rows of each series that has no value of the target."""
    plan, number = schema.forecast, schema.targets[0].number
    assert plan and number
    blank = apply_type(number, rows[plan.target])[0].isna() if plan.target in rows else True
    bare = pd.Series(blank, rows.index).groupby(series_codes(rows, plan.series)).transform("all").to_numpy()
    note = f"The rows have no {plan.target!r}{{}}, so the forecast goes on from the run's own table."
    if bare.all():
        return _after(history().frame, rows, rows[:0], schema), [note.replace("{}", "")]
    if bare.any():
        with suppress(BasefitError):  # an export has no table, and says that those series are not forecast
            table = history().frame
            return _after(table, rows[bare], rows[~bare], schema), [note.replace("{}", " for some series")]
    return rows, []


def _after(table: pd.DataFrame, rows: pd.DataFrame, others: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The table's rows of the series that `rows` name, then `rows` and `others`.

    Where both have a step, a known value of the target stays, and a plan gives way to the newer one.
    """
    plan = schema.forecast
    assert plan
    asking = len(table) + np.arange(len(rows))
    rows = pd.concat([rows, others]) if len(others) else rows
    rows = rows.assign(**{name: spelled_like(rows[name], table[name]) for name in plan.series})
    parts = [frame.reindex(columns=list(schema.needed)) for frame in (table, rows)]
    mixed = [
        name for name in schema.needed if (parts[0][name].dtype == "str") != (parts[1][name].dtype == "str")
    ]
    joined = pd.concat([part.astype(dict.fromkeys(mixed, "str")) for part in parts], ignore_index=True)
    series, (times, y, key) = series_codes(joined, plan.series), timeline(schema, joined)
    is_new = np.arange(len(joined)) >= len(table)
    replanned = np.isnan(y) & np.isin(key, key[is_new])
    old = ~is_new & np.isin(series, series[asking]) & times.notna().to_numpy() & ~replanned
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


def _short_history(plan: ForecastPlan, known: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    spans = known.groupby("series")["key"].agg(np.ptp) % SERIES_APART + 1
    wanted = plan.windows[-1] if plan.season > 1 else RECENT_LAGS
    short, none = int((spans < wanted).sum()), series_codes(rows, plan.series).max() + 1 - len(spans)
    return [
        f"{short:,} series with under {wanted} steps of history; the older lags count as missing."
    ] * bool(short) + [f"{none:,} series with no value of {plan.target!r}; not forecast."] * bool(none)
