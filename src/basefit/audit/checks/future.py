"""A column that holds the target of a time not yet known when the prediction is made."""

from collections.abc import Iterable, Iterator

import numpy as np

from basefit.audit.columns import Feature, unexplained_by_line
from basefit.audit.context import AuditContext, Skipped, quoted
from basefit.audit.sample import Sample
from basefit.audit.strength import EXACT
from basefit.errors import count
from basefit.findings import Finding

MAX_LAG = 31  # steps searched on each side
WINDOW = 8  # steps on each side that a moving average may span
MAX_COLUMNS = 30
MAX_ROWS = 1500
MAX_UNEXPLAINED = 0.03
MIN_CORRELATION = 0.2  # a mean of 17 unrelated targets still correlates more than this with each


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    timeline = context.timeline(sample)
    if not timeline.dated:
        raise Skipped("the table has no time")
    target, name = context.setup.config.target, sample.outcome.column
    # The last step of a forecast lies furthest from what is known.
    known_from = target.horizon + target.delay + target.steps - 1 if context.forecast else 1
    picked = slice(None, None, 1 + len(sample.y) // MAX_ROWS)
    lags = range(-MAX_LAG, known_from + MAX_LAG)
    targets = {lag: timeline.target_at(sample.positions[picked], lag) for lag in lags}
    findings = _lagged_column_leaks(context, sample, targets, picked) if context.forecast else []
    messages = {}
    for column, lag in future_columns(context.candidates(sample), sample, targets, picked, known_from):
        if lag == 0 and not context.forecast:
            continue  # a plain copy, which is a target leak
        if lag == 0 and unexplained_by_line(values_of(sample, column), sample.y) > EXACT:
            continue  # a column that is known ahead may predict well
        if lag is not None:
            when = (
                f"{count(abs(lag), 'step')} {'earlier' if lag > 0 else 'later'}" if lag else "the same time"
            )
            message = f"{column.name!r} is {name!r} of {when}, which is not yet known"
            message += f" {count(known_from, 'step')} ahead." if context.forecast else " at prediction time."
        else:
            message = f"{column.name!r} is computed from values of {name!r} that are not yet known."
        messages[column.name] = message
    return findings + _merged_finding(context, messages)


def _merged_finding(context: AuditContext, messages: dict[str, str]) -> list[Finding]:
    """One finding for all the columns, in the words of the first."""
    names = [name for name in messages if name not in context.dataset.trusted]
    if not names:
        return []
    others = f" Values not yet known are also in {quoted(names[1:])}." if names[1:] else ""
    return context.leak(names, messages[names[0]] + others, check="future_feature")


def _lagged_column_leaks(
    context: AuditContext, sample: Sample, targets: dict[int, np.ndarray], picked: slice
) -> list[Finding]:
    """Columns that leak even when a forecast lags them, since their earlier rows hold later targets."""
    target, name = context.setup.config.target, sample.outcome.column
    distance = target.horizon + target.delay
    lagged = (c for c in sample.skills if c.name not in (name, *context.dataset.known_ahead))
    messages = {}
    for column, lag in future_columns(lagged, sample, targets, picked, distance):
        if lag is not None:
            message = f"{column.name!r} is {name!r} of {count(distance - lag, 'step')} later"
        else:
            message = f"{column.name!r} is computed from later values of {name!r}"
        messages[column.name] = f"{message}, so even its past values tell the future."
    return _merged_finding(context, messages)


def future_columns(
    among: Iterable[Feature], sample: Sample, targets: dict[int, np.ndarray], picked: slice, known_from: int
) -> Iterator[tuple[Feature, int | None]]:
    """The columns that hold an unknown target, each with its lag, or None for a mix of several."""
    for column in most_correlated(among, sample, targets, picked):
        x = values_of(sample, column)[picked]
        lag = matching_lag(x, targets, known_from)
        if lag is not None or spans_the_future(x, targets, known_from):
            yield column, lag


def most_correlated(
    among: Iterable[Feature], sample: Sample, targets: dict[int, np.ndarray], picked: slice
) -> list[Feature]:
    """The columns that correlate most with the target at any lag."""
    columns = [c for c in among if c.kind in ("numeric", "categorical")]
    if not columns:
        return []

    def unit(arrays: list[np.ndarray]) -> np.ndarray:
        matrix = np.clip(np.array(arrays), -1e100, 1e100)
        known = np.isfinite(matrix)
        means = np.nansum(matrix, axis=1) / np.maximum(known.sum(axis=1), 1)
        matrix = np.where(known, matrix - means[:, None], 0)
        return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)

    values = unit([values_of(sample, column)[picked] for column in columns])
    closeness = np.abs(values @ unit(list(targets.values())).T).max(axis=1)
    return [columns[at] for at in np.argsort(-closeness)[:MAX_COLUMNS] if closeness[at] > MIN_CORRELATION]


def values_of(sample: Sample, column: Feature) -> np.ndarray:
    """A category that is spelled like the classes is coded like them."""
    names = sample.outcome.names
    if column.kind == "categorical" and set(column.raw.cat.categories) <= set(names):
        return column.raw.astype(object).map({name: code for code, name in enumerate(names)}).to_numpy(float)
    return column.values


def matching_lag(x: np.ndarray, targets: dict[int, np.ndarray], known_from: int) -> int | None:
    """The unknown lag that the column matches, if it matches that far better than any known one."""
    unexplained = {lag: unexplained_by_line(x, y) for lag, y in targets.items() if has_enough_rows(x, y)}
    unknown = [lag for lag in unexplained if lag < known_from]
    best = min(unknown, key=lambda lag: (unexplained[lag], abs(lag)), default=None)
    honest = min((unexplained[lag] for lag in unexplained if lag >= known_from), default=1.0)
    return (
        best if best is not None and unexplained[best] < min(MAX_UNEXPLAINED, 0.2 * honest - 1e-12) else None
    )


def has_enough_rows(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether a match would rest on more than a few rows, or on a few spikes."""
    y = y[np.isfinite(x) & np.isfinite(y)]
    return len(y) >= 20 and np.sum(y != np.median(y)) >= 10


def spans_the_future(x: np.ndarray, targets: dict[int, np.ndarray], known_from: int) -> bool:
    """Whether the column is an exact mix of targets, such as a centred mean, that needs an unknown one."""
    lags = np.arange(-WINDOW, min(known_from, MAX_LAG) + WINDOW + 6)
    window = np.column_stack([targets[lag] for lag in lags.tolist()])
    rows = np.isfinite(window).all(axis=1) & np.isfinite(x) & (np.abs(x) < 1e100)
    if rows.sum() < 3 * len(lags) or np.sum(x[rows] != np.median(x[rows])) < len(lags):
        return False
    window, x = window[rows] - window[rows].mean(axis=0), x[rows] - x[rows].mean()

    def unexplained(columns: np.ndarray) -> float:
        mix = window[:, columns] @ np.linalg.lstsq(window[:, columns], x)[0]
        return float(np.sum((x - mix) ** 2) / np.sum(x**2))

    whole = unexplained(np.ones(len(lags), dtype=bool))
    return whole < 1e-4 and unexplained(lags >= known_from) > 100 * whole + 1e-9
