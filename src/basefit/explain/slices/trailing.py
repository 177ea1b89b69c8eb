"""Whether a slice's rows are predicted worse than the rest, beyond noise. docs/slices.md has the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special, stats

from basefit.evaluation.metrics import Metric
from basefit.evaluation.predictions import Predictions
from basefit.explain.slices.stack import Stack

Kind = Literal["errors", "probabilities", "ranking"]
ALPHA = 0.025  # of any false alarm among all the tests of one search
MIN_ROWS, MIN_OF_CLASS = 20, 10
# With enough rows any gap is beyond noise, even the little that a narrower range costs a ranking.
MIN_RATIO: dict[Kind, float] = {"errors": 1.1, "probabilities": 1.1, "ranking": 1.25}
CAPPED_SHARE = 0.05  # of the errors, so that a few wild rows neither make a slice worse nor hide one
STRATA, RANKED_CLASSES = 20, 5
# A column that sets more of the predictions' order than this leaves too little to rank inside its slices.
MAX_EXPLAINED = 0.35


@dataclass(frozen=True)
class Shortfall:
    kind: Kind
    ratio: float  # the slice's loss over that of comparable rows
    p_value: float  # one-sided

    def stands(self, tests: int) -> bool:
        return self.ratio >= MIN_RATIO[self.kind] and self.p_value * tests < ALPHA


@dataclass(frozen=True)
class _Ranked:
    """One class against the others, from the lowest probability up."""

    place: np.ndarray
    unit: np.ndarray
    weight: np.ndarray
    is_class: np.ndarray
    rank: np.ndarray


class ShortfallTests:
    """What the tests of all columns share."""

    def __init__(self, stack: Stack, metric: Metric) -> None:
        heads = stack.heads
        self.kind: Kind = "probabilities" if heads[0].outcome.has_classes else "errors"
        self.place = np.concatenate(stack.places)
        self.weight = np.concatenate([p.weights for p in heads])
        if metric.name == "mase" and heads[0].scale is not None:
            self.weight = self.weight * np.concatenate([p.scale > 0 for p in heads if p.scale is not None])
        self.unit = np.unique(np.concatenate([p.units for p in heads]), return_inverse=True)[1]
        losses = [_surprise(p) if p.outcome.has_classes else _capped_errors(p, metric) for p in heads]
        self.loss, excess, strata = (np.concatenate(part) for part in zip(*losses, strict=True))
        head = np.repeat(np.arange(len(heads)), [len(p.y) for p in heads])
        self.stratum = np.unique(strata * len(heads) + head, return_inverse=True)[1]
        self.residual = excess - _means(excess, self.stratum, self.weight)
        repeats = np.concatenate([np.bincount(at)[at] for at in stack.places])
        self.variance = repeats * _means(self.residual**2, self.stratum, self.weight)
        units = np.split(self.unit, np.cumsum([len(p.y) for p in heads])[:-1])
        self.ranked = [
            own for parts in zip(heads, stack.places, units, strict=True) for own in _by_class(*parts)
        ]

    def of(self, codes: np.ndarray) -> list[list[Shortfall]]:
        """For each slice, the tests that it has the rows for. `codes` go with the stack's rows."""
        sizes, own = np.bincount(codes), codes[self.place]
        found: list[list[Shortfall]] = [[] for _ in sizes]
        rankings = [_SliceRanks(ranked, codes, len(sizes)) for ranked in self.ranked]
        rankings = [ranking for ranking in rankings if ranking.explained <= MAX_EXPLAINED]
        for code in np.flatnonzero(np.minimum(sizes, len(codes) - sizes) >= MIN_ROWS).tolist():
            with np.errstate(all="ignore"):
                tests = (self._by_loss(own == code), self._by_ranking(rankings, code))
            found[code] = [test for test in tests if test]
        return found

    def _by_loss(self, inside: np.ndarray) -> Shortfall | None:
        """The slice's term in a regression of the loss on the strata, with errors clustered by unit."""
        apart = inside - _means(inside, self.stratum, self.weight)
        lever = self.weight * apart
        if not (total := (lever * apart).sum()) > 0:
            return None
        gap = (lever * self.residual).sum() / total
        influence = np.bincount(self.unit, lever * (self.residual - gap * apart)) / total
        least = (lever**2 * self.variance).sum() / total**2
        p_value = _p_value(gap, influence, np.bincount(self.unit, lever**2), least)
        loss = (self.weight * self.loss)[inside].sum() / self.weight[inside].sum()
        return Shortfall(self.kind, _ratio(loss, loss - gap), p_value)

    def _by_ranking(self, rankings: Sequence["_SliceRanks"], code: int) -> Shortfall | None:
        """The share of pairs in the wrong order, against that inside the other slices (after DeLong)."""
        rankings = [own for own in rankings if own.usable[code] and own.usable.sum() > 1]
        if not rankings:
            return None
        size = self.unit.max() + 1
        inside, outside, influence, leverage = 0.0, 0.0, np.zeros(size), np.zeros(size)
        for own in rankings:
            shares = own.information * own.usable
            shares[code] = 0
            shares /= -shares.sum()
            inside, outside = inside + own.wrong[code], outside - shares @ own.wrong
            shares[code] = 1
            lever = shares[own.codes] * own.share
            influence += np.bincount(own.unit, lever * own.residual, size)
            leverage += np.bincount(own.unit, lever**2, size)
        return Shortfall("ranking", _ratio(inside, outside), _p_value(inside - outside, influence, leverage))


class _SliceRanks:
    """How well one class is ranked inside each slice."""

    def __init__(self, ranked: _Ranked, codes: np.ndarray, size: int) -> None:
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
            below.append(_over(before, total[self.codes]))
        misplaced = np.where(is_class, 1 - below[0], below[1])
        self.share = _over(weight, np.where(is_class, totals[1][self.codes], totals[0][self.codes]))
        self.wrong = np.bincount(self.codes, self.share * misplaced, size) / 2
        self.residual = misplaced - self.wrong[self.codes]
        self.information = _over(totals[0] * totals[1], totals[0] + totals[1])
        members = np.zeros(len(codes), bool)
        members[ranked.place[ranked.is_class]] = True
        fewest = np.minimum(np.bincount(codes, members, size), np.bincount(codes, ~members, size))
        self.usable = (fewest >= MIN_OF_CLASS) & (self.information > 0)


def explained_share(values: np.ndarray, codes: np.ndarray) -> float:
    """The share of the variance that lies between the slices."""
    return float(_means(values, codes, np.ones(len(codes))).var() / (values.var() or 1))


def _capped_errors(p: Predictions, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    errors = metric.statistic.losses(p.y, p.values)
    if metric.statistic.kind in ("mean", "log_mean"):  # their losses are squares
        errors = np.sqrt(errors)
    if metric.name == "mape":
        errors = _over(errors, np.abs(p.y))
    # These two measure an error against its series, so a slice of large values is no worse for that.
    if metric.name == "mase" and p.scale is not None:
        errors = _over(errors, np.nan_to_num(p.scale))
    if metric.name == "wape":
        errors = _over(errors, np.abs(p.y) + np.abs(p.values))
    if errors.any():
        errors = np.minimum(errors, np.quantile(errors[errors > 0], 1 - CAPPED_SHARE))
        errors = errors / errors.mean()  # outputs differ in their units
    return errors, errors, np.zeros(len(errors), int)


def _surprise(p: Predictions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Brier loss, its excess over what the model itself expects, and strata of like predictions."""
    squares = (p.values**2).sum(axis=1)
    loss = 1 - 2 * p.values[np.arange(len(p.y)), p.y] + squares
    level = p.values[:, 1] if p.outcome.is_binary else squares
    count = int(np.clip(len(np.unique(p.row)) // 50, 2, STRATA))
    strata = np.searchsorted(np.quantile(level, np.arange(1, count) / count), level)
    # Where the model only names classes, the class is all that makes two predictions alike.
    return loss, loss - (1 - squares), p.decided if (squares == 1).all() else strata


def _by_class(p: Predictions, place: np.ndarray, unit: np.ndarray) -> list[_Ranked]:
    if not p.outcome.has_classes:
        return []
    found = []
    for label in [1] if p.outcome.is_binary else np.argsort(-np.bincount(p.y))[:RANKED_CLASSES]:
        order = np.argsort(p.values[:, label], kind="stable")
        rank = stats.rankdata(p.values[order, label])
        found.append(_Ranked(place[order], unit[order], p.weights[order], p.y[order] == label, rank))
    return found


def _p_value(gap: float, influence: np.ndarray, leverage: np.ndarray, least_variance: float = 0.0) -> float:
    """A t-test with the degrees of freedom of the units that carry the comparison, by Kish's count."""
    units = leverage.sum() ** 2 / (leverage**2).sum()
    variance = max((influence**2).sum() * units / (units - 1), least_variance)
    if not (units >= 2 and variance > 0):
        return 1.0
    return float(special.stdtr(units - 1, -gap / np.sqrt(variance)))


def _ratio(loss: float, usual: float) -> float:
    return float(loss / max(usual, loss / 100)) if loss > 0 else 0.0


def _means(values: np.ndarray, codes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each value, the mean of those that share its code."""
    return np.asarray(_over(np.bincount(codes, weight * values), np.bincount(codes, weight))[codes])


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))
