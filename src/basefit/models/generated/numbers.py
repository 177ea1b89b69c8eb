"""Picking generated numbers: those in some range of which the pilot errs to one side, beyond chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, compress, islice, product

import numpy as np

from basefit.models.generated.features import OPERATIONS, Arithmetic, GroupDeviation, Values
from basefit.models.generated.pilot import Residuals

Candidate = Arithmetic | GroupDeviation
BINS, CHANCE = 16, 0.1
MAX_PICKED, MAX_ADDED = 8, 12
# Operations on one pair whose scores are this near each other serve a tree alike.
NEAR_TIE = 0.5
# The F statistic from which one of them is clearly the straighter.
MIN_F = 10
# Strong picks crowd the short list, so it is drawn up again once they have explained their part.
ROUNDS = 2
# All candidates are screened on a sample of about this many cells, and a short list on all the pilot's rows.
SCREENED_CELLS, SCREENED_ROWS, SHORT_LIST = 2_000_000, 5_000, 32
# The strongest columns that means by group are tried on.
MAX_AVERAGED, MAX_GROUPINGS = 6, 4
# Below this many codes, trees find a category's means themselves.
MIN_GROUPS = 6


def pick_numbers(
    values: Values, numbers: Sequence[str], codes: Mapping[str, int], residuals: Residuals, strict: bool
) -> list[Candidate]:
    """`numbers`, and the categories whose `codes` are counted, come strongest first.

    Each pick takes its part of the residuals with it, so the next one has to explain something else.
    A `strict` pick must also add to the sum of all that the columns explain one by one, which a booster
    learns by itself.
    """
    errors, variances = residuals.errors, residuals.variances
    rows = errors.shape[1]
    screened = min(rows, SCREENED_ROWS)
    numbers = numbers[: math.isqrt(SCREENED_CELLS // screened // 2)]
    groupings = [name for name, count in codes.items() if count >= MIN_GROUPS][:MAX_GROUPINGS]
    candidates: list[Candidate] = [
        Arithmetic(*each) for each in product(combinations(numbers, 2), OPERATIONS)
    ]
    for number, category in product(numbers[:MAX_AVERAGED], groupings):
        candidates.append(GroupDeviation.fit(number, category, values, codes[category]))
    if not candidates:
        return []
    for name in numbers[:MAX_ADDED] if strict else ():
        errors = _without_bin_means(_orders([values[name][:, None]])[0], errors, variances)
    first = {name: column[:screened] for name, column in values.items()}
    screen = _orders([candidate.transform(first) for candidate in candidates])
    columns = [values[name][:, None] for name in numbers]
    # A squared z-score that the best of so many ranges seldom reaches by chance.
    limit = 2 * math.log(len(candidates) * BINS * len(errors) / CHANCE)
    picked: list[Candidate] = []
    for _ in range(ROUNDS):
        scores = _range_scores(screen, errors[:, :screened], variances[:, :screened])
        best_first = (candidates[index] for index in np.argsort(-scores, kind="stable"))
        short = [each for each in islice(best_first, SHORT_LIST) if each not in picked]
        # The columns compete too: what one explains alone is no merit of a candidate that is made from it.
        orders = _orders([*columns, *(candidate.transform(values) for candidate in short)])
        waiting: list[Candidate | None] = [*[None] * len(columns), *short]
        while waiting and len(picked) < MAX_PICKED:
            scores = _range_scores(orders, errors, variances)
            if scores[best := int(scores.argmax())] < limit:
                break
            if feature := waiting[best]:
                near = [each for each in compress(waiting, scores >= NEAR_TIE * scores[best]) if each]
                picked.append(_straightest(feature, near, values, residuals.target))
            del waiting[best]
            errors = _without_bin_means(orders[best], errors, variances)
            orders = np.delete(orders, best, axis=0)
        if len(picked) == MAX_PICKED or len(waiting) == len(columns) + len(short):
            break
    return list(dict.fromkeys(picked))


def with_limits(feature: Candidate, values: Values) -> Candidate:
    """A ratio is held to its range in these rows, so that a divisor near zero cannot throw a linear model."""
    if not isinstance(feature, Arithmetic) or feature.sign != "/":
        return feature
    column = feature.transform(values)
    return replace(feature, limits=(float(np.nanmin(column)), float(np.nanmax(column))))


def _straightest(feature: Candidate, near: Sequence[Candidate], values: Values, y: np.ndarray) -> Candidate:
    """The feature, unless a near tie on the same pair adds clearly more to a line in the two columns."""
    if not isinstance(feature, Arithmetic):
        return feature
    rivals = [each for each in near if isinstance(each, Arithmetic) and each.columns == feature.columns]
    rivals += [replace(each, columns=each.columns[::-1]) for each in rivals if each.sign == "/"]

    def squared_error(rival: Arithmetic) -> float:
        X = np.column_stack([*(values[name] for name in feature.columns), rival.transform(values)])
        with np.errstate(all="ignore"):
            X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0), posinf=0, neginf=0)
        return float(np.var(y - X @ np.linalg.lstsq(X, y - y.mean())[0]))

    best = min(rivals, key=squared_error)
    return best if squared_error(best) * (1 + MIN_F / len(y)) < squared_error(feature) else feature


def _orders(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """For each column, the rows in the order of its values, with blanks last."""
    with np.errstate(over="ignore"):
        columns = np.array([block[:, 0] for block in blocks], np.float32)
    # Each value's bits, made to sort as whole numbers, stand above its row's number. So no two keys tie, and
    # the quick sort, whose order of ties depends on the processor, gives the same order everywhere.
    bits = np.where(np.isnan(columns), np.float32(np.inf), columns + np.float32(0)).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(bits.shape[1])
    keys.sort(axis=1)
    return np.asarray(keys & 0xFFFFFFFF)


def _bin_starts(rows: int) -> np.ndarray:
    return np.arange(BINS) * rows // BINS


def _bin_sums(orders: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of `values` over equal stretches of each order."""
    return np.asarray(np.add.reduceat(values[orders], _bin_starts(orders.shape[-1]), axis=-1))


def _range_scores(orders: np.ndarray, errors: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each order of the rows, the largest squared z-score of the errors in any range of its bins."""
    low, high = np.triu_indices(BINS, 1)
    best = np.zeros(len(orders))
    for error, variance in zip(errors, variances, strict=True):
        spread, sums = (_bin_sums(orders, each).cumsum(axis=1) for each in (variance, error))
        sums -= spread * (sums[:, -1:] / spread[:, -1:])
        inside = spread[:, high] - spread[:, low]
        chance = np.maximum(inside * (1 - inside / spread[:, -1:]), 1e-12)
        best = np.maximum(best, ((sums[:, high] - sums[:, low]) ** 2 / chance).max(axis=1))
    return best


def _without_bin_means(order: np.ndarray, errors: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The errors that are left once this order's bins have explained what they can."""
    bins = np.empty(len(order), int)
    bins[order] = np.searchsorted(_bin_starts(len(order)), np.arange(len(order)), "right") - 1
    pairs = zip(errors, variances, strict=True)
    return np.array([e - v * (_bin_sums(order, e) / _bin_sums(order, v))[bins] for e, v in pairs])
