"""Significance tests of whether a slice's rows are predicted worse than the rest.

A lower score alone proves little: inside one range of a strong feature, AUC and R² fall for any model, and
evenly mixed classes raise any model's log loss. So the tests compare like with like. `errors` sets capped
absolute errors against those of the other rows, `probabilities` sets the Brier loss against that of rows with
the same probabilities, and `ranking` sets 1 - AUC against that inside the column's other slices.

The tests are one-sided. A group, a block of time or a set of duplicates counts as one unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special, stats

from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions
from basefit.explain.slices.out_of_fold import OutOfFoldRows

Kind = Literal["errors", "probabilities", "ranking"]
ALPHA = 0.025  # of any false alarm among all the tests of one search
MIN_ROWS, MIN_CLASS_ROWS = 20, 10
# With enough rows any gap is beyond noise, even the little that a narrower range costs a ranking.
MIN_RATIO: dict[Kind, float] = {"errors": 1.1, "probabilities": 1.1, "ranking": 1.25}
CAPPED_SHARE = 0.05  # of the errors, so that a few outliers neither make a slice worse nor hide one
MAX_STRATA, MAX_RANKED_CLASSES = 20, 5
# A column that sets more of the predictions' order than this leaves too little to rank inside its slices.
MAX_EXPLAINED = 0.35


@dataclass(frozen=True)
class SliceTest:
    """The result of one test of one slice."""

    kind: Kind
    ratio: float  # the slice's loss over that of comparable rows
    p_value: float  # one-sided

    def is_significant(self, tests: int) -> bool:
        """Whether the gap is large enough, and beyond noise after Bonferroni's correction for `tests`."""
        return self.ratio >= MIN_RATIO[self.kind] and self.p_value * tests < ALPHA


@dataclass(frozen=True)
class _ClassRanks:
    """One class against the others, from the lowest probability up."""

    place: np.ndarray
    unit: np.ndarray
    weight: np.ndarray
    is_class: np.ndarray
    rank: np.ndarray


class SliceTester:
    """Tests the slices of any column. It computes the rows' losses and ranks once for all of them."""

    def __init__(self, oof: OutOfFoldRows, metric: Metric) -> None:
        heads = oof.heads
        self.kind: Kind = "probabilities" if heads[0].outcome.has_classes else "errors"
        self.place = np.concatenate(oof.places)
        self.weight = np.concatenate([p.weights for p in heads])
        if metric.name == "mase" and heads[0].scale is not None:
            self.weight = self.weight * np.concatenate([p.scale > 0 for p in heads if p.scale is not None])
        self.unit = np.unique(np.concatenate([p.units for p in heads]), return_inverse=True)[1]
        losses = [_brier_losses(p) if p.outcome.has_classes else _capped_errors(p, metric) for p in heads]
        self.loss, excess, strata = (np.concatenate(part) for part in zip(*losses, strict=True))
        head = np.repeat(np.arange(len(heads)), [len(p.y) for p in heads])
        self.stratum = np.unique(strata * len(heads) + head, return_inverse=True)[1]
        self.residual = excess - _means(excess, self.stratum, self.weight)
        repeats = np.concatenate([np.bincount(at)[at] for at in oof.places])
        self.variance = repeats * _means(self.residual**2, self.stratum, self.weight)
        units = np.split(self.unit, np.cumsum([len(p.y) for p in heads])[:-1])
        self.ranked = [
            ranks for parts in zip(heads, oof.places, units, strict=True) for ranks in _by_class(*parts)
        ]

    def of(self, codes: np.ndarray) -> list[list[SliceTest]]:
        """For each slice, the tests that it has the rows for. `codes` go with `OutOfFoldRows.rows`."""
        sizes, by_prediction = np.bincount(codes), codes[self.place]
        by_slice: list[list[SliceTest]] = [[] for _ in sizes]
        rankings = [_SliceRanks(ranked, codes, len(sizes)) for ranked in self.ranked]
        rankings = [ranking for ranking in rankings if ranking.explained <= MAX_EXPLAINED]
        for code in np.flatnonzero(np.minimum(sizes, len(codes) - sizes) >= MIN_ROWS).tolist():
            with np.errstate(all="ignore"):
                tests = (self._by_loss(by_prediction == code), self._by_ranking(rankings, code))
            by_slice[code] = [test for test in tests if test]
        return by_slice

    def _by_loss(self, inside: np.ndarray) -> SliceTest | None:
        """The slice's term in a regression of the loss on the strata, with errors clustered by unit."""
        centred = inside - _means(inside, self.stratum, self.weight)
        weighted = self.weight * centred
        if not (total := (weighted * centred).sum()) > 0:
            return None
        gap = (weighted * self.residual).sum() / total
        influence = np.bincount(self.unit, weighted * (self.residual - gap * centred)) / total
        min_variance = (weighted**2 * self.variance).sum() / total**2
        p_value = _p_value(gap, influence, np.bincount(self.unit, weighted**2), min_variance)
        loss = (self.weight * self.loss)[inside].sum() / self.weight[inside].sum()
        return SliceTest(self.kind, _ratio(loss, loss - gap), p_value)

    def _by_ranking(self, rankings: Sequence["_SliceRanks"], code: int) -> SliceTest | None:
        """The share of pairs in the wrong order, against that inside the other slices (after DeLong)."""
        rankings = [ranks for ranks in rankings if ranks.usable[code] and ranks.usable.sum() > 1]
        if not rankings:
            return None
        size = self.unit.max() + 1
        inside, outside, influence, leverage = 0.0, 0.0, np.zeros(size), np.zeros(size)
        for ranks in rankings:
            shares = ranks.information * ranks.usable
            shares[code] = 0
            shares /= -shares.sum()
            inside, outside = inside + ranks.wrong[code], outside - shares @ ranks.wrong
            shares[code] = 1
            lever = shares[ranks.codes] * ranks.share
            influence += np.bincount(ranks.unit, lever * ranks.residual, size)
            leverage += np.bincount(ranks.unit, lever**2, size)
        return SliceTest("ranking", _ratio(inside, outside), _p_value(inside - outside, influence, leverage))


class _SliceRanks:
    """How well one class is ranked inside each slice."""

    def __init__(self, ranked: _ClassRanks, codes: np.ndarray, size: int) -> None:
        order = np.argsort(codes[ranked.place], kind="stable")
        self.codes, self.unit = codes[ranked.place][order], ranked.unit[order]
        weight, is_class, rank = ranked.weight[order], ranked.is_class[order], ranked.rank[order]
        self.explained = explained_share(rank, self.codes)
        tie = np.cumsum(np.r_[False, (np.diff(rank) != 0) | (np.diff(self.codes) != 0)])
        totals, below = [], []
        for side in (weight * ~is_class, weight * is_class):
            total, tied = np.bincount(self.codes, side, size), np.bincount(tie, side)
            before = (tied.cumsum() - tied / 2)[tie] - (total.cumsum() - total)[self.codes]
            totals.append(total)
            below.append(_divide(before, total[self.codes]))
        misplaced = np.where(is_class, 1 - below[0], below[1])
        self.share = _divide(weight, np.where(is_class, totals[1][self.codes], totals[0][self.codes]))
        self.wrong = np.bincount(self.codes, self.share * misplaced, size) / 2
        self.residual = misplaced - self.wrong[self.codes]
        self.information = _divide(totals[0] * totals[1], totals[0] + totals[1])
        members = np.zeros(len(codes), bool)
        members[ranked.place[ranked.is_class]] = True
        fewest = np.minimum(np.bincount(codes, members, size), np.bincount(codes, ~members, size))
        self.usable = (fewest >= MIN_CLASS_ROWS) & (self.information > 0)


def explained_share(values: np.ndarray, codes: np.ndarray) -> float:
    """The share of the variance that lies between the slices."""
    return float(_means(values, codes, np.ones(len(codes))).var() / (values.var() or 1))


def _capped_errors(p: Predictions, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Absolute errors on the metric's scale, with the largest capped. Shaped as `_brier_losses`."""
    errors = metric.statistic.losses(p.y, p.values)
    if metric.statistic.kind in ("mean", "log_mean"):  # their losses are squares
        errors = np.sqrt(errors)
    if metric.name == "mape":
        errors = _divide(errors, np.abs(p.y))
    # These two measure an error against its series, so a slice of large values is no worse for that.
    if metric.name == "mase" and p.scale is not None:
        errors = _divide(errors, np.nan_to_num(p.scale))
    if metric.name == "wape":
        errors = _divide(errors, np.abs(p.y) + np.abs(p.values))
    if errors.any():
        errors = np.minimum(errors, np.quantile(errors[errors > 0], 1 - CAPPED_SHARE))
        errors = errors / errors.mean()  # outputs differ in their units
    return errors, errors, np.zeros(len(errors), int)


def _brier_losses(p: Predictions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Brier loss, its excess over what the model itself expects, and strata of like predictions."""
    squares = (p.values**2).sum(axis=1)
    loss = 1 - 2 * p.values[np.arange(len(p.y)), p.y] + squares
    level = p.values[:, 1] if p.outcome.is_binary else squares
    count = int(np.clip(len(np.unique(p.row)) // 50, 2, MAX_STRATA))
    strata = np.searchsorted(np.quantile(level, np.arange(1, count) / count), level)
    # Where the model only names classes, the class is all that makes two predictions alike.
    return loss, loss - (1 - squares), p.decided if (squares == 1).all() else strata


def _by_class(p: Predictions, place: np.ndarray, unit: np.ndarray) -> list[_ClassRanks]:
    if not p.outcome.has_classes:
        return []
    by_class = []
    for label in [1] if p.outcome.is_binary else np.argsort(-np.bincount(p.y))[:MAX_RANKED_CLASSES]:
        order = np.argsort(p.values[:, label], kind="stable")
        rank = stats.rankdata(p.values[order, label])
        by_class.append(_ClassRanks(place[order], unit[order], p.weights[order], p.y[order] == label, rank))
    return by_class


def _p_value(gap: float, influence: np.ndarray, leverage: np.ndarray, min_variance: float = 0.0) -> float:
    """A t-test with the degrees of freedom of the units that carry the comparison, by Kish's count."""
    units = leverage.sum() ** 2 / (leverage**2).sum()
    variance = max((influence**2).sum() * units / (units - 1), min_variance)
    if not (units >= 2 and variance > 0):
        return 1.0
    return float(special.stdtr(units - 1, -gap / np.sqrt(variance)))


def _ratio(loss: float, usual: float) -> float:
    return float(loss / max(usual, loss / 100)) if loss > 0 else 0.0


def _means(values: np.ndarray, codes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each value, the mean of those that share its code."""
    return np.asarray(_divide(np.bincount(codes, weight * values), np.bincount(codes, weight))[codes])


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where `bottom` is 0."""
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))
