"""Picking generated numbers: those in some range of which the pilot errs to one side, beyond chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from basefit.models.generated.features import OPERATIONS, Arithmetic, GroupDeviation, Values
from basefit.models.generated.pilot import Residuals

Candidate = Arithmetic | GroupDeviation
BINS = 16
MAX_PICKED = 8
# All candidates are screened on a sample of about this many cells, and a short list on all the pilot's rows.
SCREENED_CELLS, SCREENED_ROWS, SHORT_LIST = 2_000_000, 5_000, 32
# The strongest columns that means by group are tried on.
MAX_AVERAGED, MAX_GROUPINGS = 6, 4
# Below this many codes, trees find a category's means themselves.
MIN_GROUPS = 6


def pick_numbers(
    values: Values, numbers: Sequence[str], codes: Mapping[str, int], residuals: Residuals
) -> list[Candidate]:
    """`numbers`, and the categories whose `codes` are counted, come strongest first.

    Each pick takes its part of the residuals with it, so the next one has to explain something else.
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
    # What a column explains alone is no merit of the candidates that are made from it.
    for name in numbers[: 2 * MAX_AVERAGED]:
        errors = _without_bin_means(np.argsort(values[name], kind="stable"), errors, variances)
    scores = _range_scores(
        _orders(candidates, values, screened), errors[:, :screened], variances[:, :screened]
    )
    short = [candidates[index] for index in np.argsort(-scores, kind="stable")[:SHORT_LIST]]
    orders, picked = _orders(short, values, rows), list[Candidate]()
    # About the largest squared z-score that so many ranges reach by chance.
    limit = 2 * math.log(len(candidates) * BINS * len(errors)) + 1
    while len(picked) < min(MAX_PICKED, len(short)):
        scores = _range_scores(orders, errors, variances)
        if scores[best := int(scores.argmax())] < limit:
            break
        picked.append(short.pop(best))
        errors = _without_bin_means(orders[best], errors, variances)
        orders = np.delete(orders, best, axis=0)
    return picked


def finished(feature: Candidate, values: Values, target: np.ndarray) -> Candidate:
    """With its range in the train rows. A ratio is turned the way that suits a straight line best."""
    if not isinstance(feature, Arithmetic):
        return feature

    def straightness(turned: Arithmetic) -> float:
        column = turned.transform(values)[:, 0]
        known = ~np.isnan(column)
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(abs(np.corrcoef(column[known], target[known])[0, 1])) * known.mean())

    if feature.sign == "/":
        feature = max(feature, replace(feature, columns=feature.columns[::-1]), key=straightness)
    column = feature.transform(values)
    return replace(feature, limits=(float(np.nanmin(column)), float(np.nanmax(column))))


def _orders(candidates: Sequence[Candidate], values: Values, rows: int) -> np.ndarray:
    """For each candidate, the first `rows` rows in the order of its values, with blanks last."""
    first = {name: column[:rows] for name, column in values.items()}
    with np.errstate(over="ignore"):
        columns = np.array([candidate.transform(first)[:, 0] for candidate in candidates], np.float32)
    # Each value's bits, made to sort as whole numbers, stand above its row's number. So no two keys tie, and
    # the quick sort, whose order of ties depends on the processor, gives the same order everywhere.
    bits = np.where(np.isnan(columns), np.float32(np.inf), columns + np.float32(0)).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(rows)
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
