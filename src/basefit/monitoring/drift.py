"""Which columns have moved between the rows that a run learned from and later ones.

Every question about a column is one about a share of its rows: blank, new, of one category, or above a
threshold. A share has moved when the change is both large and beyond chance.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from basefit.data.samples import Inputs, kind_of
from basefit.evaluation.correlation import correlation, ranks
from basefit.models.fitted import Fitted
from basefit.monitoring.result import ColumnDrift, MovedShare

CHANCE = 0.05  # that any column is listed where none has moved
MIN_SIZE = 0.2  # Cohen's h: 50% to 60%, 5% to 10%, or none to 1%
THRESHOLD_QUANTILES = (0.01, *np.linspace(0.05, 0.95, 10), 0.5, 0.99)
MAX_CATEGORIES = 20
STRETCHES = 20  # of the earlier rows' time; neighbours within one may be alike
MIN_COMPARED, MAX_COMPARED = 10, 50_000  # rows of each side
# A change this large, as from 20% to 85%, is reported even if it is only the turn of a slow wave or a season.
HUGE_SIZE = 1.4
SHUFFLED_ROWS, MAX_MEASURED = 1000, 10


@dataclass(frozen=True)
class Period:
    X: pd.DataFrame  # typed columns
    unit: np.ndarray | None = None  # rows that share one are not independent
    time: np.ndarray | None = None

    def sampled(self) -> "Period":
        kept = np.sort(np.random.default_rng(0).permutation(len(self.X))[:MAX_COMPARED])
        unit, time = (None if values is None else values[kept] for values in (self.unit, self.time))
        return Period(self.X.take(kept), unit, time)


@dataclass(frozen=True)
class _YesOrNo:
    kind: Literal["blank", "new", "equal", "above", "longer"]
    values: Sequence[str | float | None]
    asked: np.ndarray  # which rows of both periods it is about
    answers: np.ndarray  # of those rows, for each value


def moved_columns(before: Period, now: Period) -> list[ColumnDrift]:
    if len(now.X) < MIN_COMPARED:
        return []
    before, now = before.sampled(), now.sampled()
    (units, stretches), found = _units(before, now), []
    is_new = np.arange(len(before.X) + len(now.X)) >= len(before.X)
    for name in now.X:
        questions = list(_questions(before, now, name))
        level = CHANCE / now.X.shape[1] / len(questions)
        shares = (
            _moved_share(question, is_new, units + stretches, level, MIN_SIZE)
            or (stretches and _moved_share(question, is_new, units, level, HUGE_SIZE))
            for question in questions
        )
        moved = [share for share in shares if share]
        if any(share.kind == "new" for share in moved):
            moved = [m for m in moved if m.kind != "equal" or m.before]  # which would say it again
        if moved:
            size = max(_size(share.before, share.now) for share in moved)
            found.append(ColumnDrift(name, float(size), tuple(moved)))
    return found


def importances(
    model: Fitted, inputs: Inputs, built: Mapping[str, Sequence[str]], segment: str | None
) -> dict[str, float]:
    """How far shuffling each column's features moves the predictions, as a share of what shuffling all does.

    Many columns share the rows that a few would get, so the time is linear in their number. Those that
    come first are then measured in full.
    """
    if len(built) <= MAX_MEASURED:
        return _shuffled(model, inputs, built, segment, SHUFFLED_ROWS) if built else {}
    rough = _shuffled(model, inputs, built, segment, max(2, SHUFFLED_ROWS * MAX_MEASURED // len(built)))
    first = sorted(rough, key=lambda column: -rough[column])[:MAX_MEASURED]
    return rough | importances(model, inputs, {column: built[column] for column in first}, segment)


def _shuffled(
    model: Fitted, inputs: Inputs, built: Mapping[str, Sequence[str]], segment: str | None, rows: int
) -> dict[str, float]:
    random = np.random.default_rng(0)
    inputs = inputs.take(random.permutation(max(len(inputs), SHUFFLED_ROWS))[:SHUFFLED_ROWS] % len(inputs))
    order, intact = random.permutation(len(inputs)), model.predict(inputs)
    # One stretch of rows for each column, in which it alone is shuffled.
    kept, stretch = np.tile(np.arange(rows), len(built)), np.arange(len(built)).repeat(rows)

    def shuffled_in(number: int) -> np.ndarray:
        return np.where(stretch == number, order[kept], kept)

    numbers = {name: number for number, names in enumerate(built.values()) for name in names}
    X = {name: values.array.take(shuffled_in(numbers.get(name, -1))) for name, values in inputs.X.items()}
    stacked = replace(inputs.take(kept), X=pd.DataFrame(X))
    if segment and segment in built and inputs.segment is not None:
        stacked = replace(stacked, segment=inputs.segment[shuffled_in(list(built).index(segment))])
    moves = np.abs(model.predict(stacked) - intact[kept]).reshape(len(built), -1).mean(axis=1)
    whole = np.abs(intact[order] - intact).mean()
    return dict(zip(built, (moves / whole if whole else 0 * moves).tolist(), strict=True))


def _units(before: Period, now: Period) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each way in which the rows of both periods may belong together; and their stretches of time."""
    units, stretches = [], []
    if before.unit is not None and now.unit is not None:
        units.append(np.r_[before.unit, now.unit])
    if before.time is not None and now.time is not None:
        old, new = (np.unique(period.time, return_inverse=True)[1] for period in (before, now))  # type: ignore[call-overload]
        units.append(np.r_[old, new])
        stretches.append(np.r_[old, new] // max(1, old.max() // STRETCHES))
    return units, stretches


def _questions(before: Period, now: Period, name: str) -> Iterator[_YesOrNo]:
    kind, sides = kind_of(before.X[name]), [before.X[name], now.X[name]]
    values = pd.concat([side.astype("str") for side in sides] if kind == "categorical" else sides)
    present = values.notna().to_numpy()
    yield _YesOrNo("blank", [None], np.ones(len(values), bool), ~present[:, None])
    if kind == "datetime" or not present.any() or _follows_time(before, name):
        return
    values = values[present]
    if kind != "categorical":
        numbers = (values.str.len() if kind == "text" else values).to_numpy(float)
        thresholds = np.unique(np.quantile(numbers, THRESHOLD_QUANTILES, method="lower"))
        above = numbers[:, None] > thresholds
        yield _YesOrNo("longer" if kind == "text" else "above", thresholds.tolist(), present, above)
        return
    (codes, labels), earlier = values.factorize(), int(sides[0].count())
    # New categories always come. They are expected as often as one stood in a single row or group before.
    unit = np.arange(earlier) if before.unit is None else before.unit[present[: len(sides[0])]]
    holders = pd.Series(unit).groupby(codes[:earlier]).nunique().reindex(range(len(labels)), fill_value=0)
    is_new = holders.to_numpy()[codes] == (np.arange(len(codes)) < earlier)
    example = values.iloc[earlier:][is_new[earlier:]].mode()
    yield _YesOrNo("new", [example.iloc[0] if len(example) else None], present, is_new[:, None])
    common = np.argsort(-np.bincount(codes), kind="stable")[:MAX_CATEGORIES]
    yield _YesOrNo("equal", labels[common].tolist(), present, codes[:, None] == common)


def _follows_time(before: Period, name: str) -> bool:
    """Whether a column only counts on with the time, as a year or a running number does."""
    if before.time is None or kind_of(column := before.X[name]) != "numeric":
        return False
    in_order = pd.Series(column.to_numpy()[np.lexsort((column, before.time))]).dropna()
    rising = in_order.is_monotonic_increasing and in_order.nunique() > 1
    return bool(rising or abs(correlation(ranks(column.to_numpy()), ranks(before.time))) > 0.98)


def _size(before: np.ndarray | float, now: np.ndarray | float) -> np.ndarray:
    return np.asarray(2 * abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before))))


def _moved_share(
    question: _YesOrNo, is_new: np.ndarray, units: Sequence[np.ndarray], level: float, least: float
) -> MovedShare | None:
    """Of the shares that have moved, the one that did so for the most rows."""
    is_new, answers = is_new[question.asked], question.answers
    if is_new.all() or not is_new.any():
        return None
    before, now = answers[~is_new].mean(axis=0), answers[is_new].mean(axis=0)
    large = (_size(before, now) >= least) & ((now > before) | (question.kind != "new"))
    if not large.any():
        return None
    old, new = _effective_rows(answers, is_new, [unit[question.asked] for unit in units])
    # Fisher's exact test.
    yes_old, yes_new = np.round(before * old), np.round(now * new)
    chance = stats.hypergeom(old + new, yes_old + yes_new, new)
    certain = 2 * np.minimum(chance.cdf(yes_new), chance.sf(yes_new - 1)) < level / len(before)
    if not (large & certain).any():
        return None
    most = int(np.argmax(abs(now - before) * (large & certain)))
    return MovedShare(question.kind, question.values[most], float(before[most]), float(now[most]))


def _effective_rows(answers: np.ndarray, is_new: np.ndarray, units: Sequence[np.ndarray]) -> tuple[int, int]:
    """How many independent rows each period is worth, by Kish's design effect."""
    sides, effects = (~is_new, is_new), np.ones(2)
    for unit in units:
        codes = [pd.factorize(unit[side])[0] for side in sides]
        alike = max(_likeness(answers[side], code) for side, code in zip(sides, codes, strict=True))
        effects = np.maximum(effects, [1 + alike * (np.bincount(code)[code].mean() - 1) for code in codes])
    old, new = (max(1, round(side.sum() / effect)) for side, effect in zip(sides, effects, strict=True))
    return old, new


def _likeness(answers: np.ndarray, unit: np.ndarray) -> float:
    """The correlation between the answers of two rows of one unit."""
    sizes, apart = np.bincount(unit), answers - answers.mean(axis=0)
    squares, pairs = float((apart**2).sum()), float(sizes @ (sizes - 1))
    if not squares or not pairs or len(sizes) < 2:
        return 0.0
    between = (
        sum((np.bincount(unit, column) ** 2).sum() for column in apart.T) * len(sizes) / (len(sizes) - 1)
    )
    return float(np.clip((between / squares - 1) * len(unit) / pairs, 0, 1))
