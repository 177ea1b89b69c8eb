"""The uncertainty of a score, and of the difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from basefit.data.samples import Samples
from basefit.evaluation.costs import Costs
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions, pooled

Interval = tuple[float, float]
Scores = Sequence[float] | np.ndarray
NAN = float("nan")
# Resampled rows held in memory at once, and spent on one bootstrap.
CHUNK_CELLS, BUDGET_CELLS = 500_000, 5_000_000
# A bootstrap misses much of the spread of a class with fewer rows, and all of it with one.
FEW_OF_A_CLASS = 10


def mean_defined(scores: Scores) -> float:
    """The mean of the scores that are not NaN."""
    defined = _defined(scores)
    return float(defined.mean()) if len(defined) else NAN


def spread(scores: Scores) -> float:
    """The sample standard deviation of the scores that are not NaN."""
    defined = _defined(scores)
    return float(defined.std(ddof=1)) if len(defined) > 1 else NAN


def corrected_error(scores: Scores, val_over_train: float) -> tuple[float, float, float]:
    """Mean, standard error and degrees of freedom, allowing for shared train rows (Nadeau and Bengio)."""
    folds = len(_defined(scores))
    error = spread(scores) * np.sqrt(1 / max(folds, 1) + val_over_train)
    return mean_defined(scores), float(error), folds - 1


def t_interval(mean: float, se: float, df: float, confidence: float = 0.95) -> Interval:
    """Student's interval around a mean. NaN without degrees of freedom."""
    half = float(special.stdtrit(df, (1 + confidence) / 2)) * se if df > 0 else NAN
    return mean - half, mean + half


def fold_interval(scores: Scores, val_over_train: float, metric: Metric) -> Interval:
    """The 95% interval of the mean of the folds' scores, within the metric's range."""
    return _within_range(t_interval(*corrected_error(scores, val_over_train)), metric)


def resampling_units(*samples: Samples) -> np.ndarray | None:
    """Codes of the rows that are not independent: a group, a block of time, or copies."""
    for role in ("group", "time", "copy"):
        if all(getattr(part, role) is not None for part in samples):
            codes = np.concatenate([getattr(part, role) for part in samples])
            if role != "time":
                return codes
            times, ranks = np.unique(codes, return_inverse=True)
            return ranks // max(1, round(len(times) ** (1 / 3)))
    return None


def bootstrap_scores(
    metric: Metric, *models: Sequence[Predictions], draws: int | None = None, seed: int = 0
) -> np.ndarray:
    """Each model's score on the same resamples. The models' heads hold the same rows in the same order."""
    units, size = _unit_codes(models[0])
    rows = sum(len(codes) for codes in units)
    if draws is None:
        draws = int(np.clip(BUDGET_CELLS // max(rows, 1), 100, 1000 if metric.builtin else 200))
    random = np.random.default_rng(seed)
    step, chunks = max(1, CHUNK_CELLS // max(rows, 1)), []
    # The outputs that a model's score covers. A resample counts only if it scores them all.
    covered = [[len(heads) == 1 or not np.isnan(metric.score(p)) for p in heads] for heads in models]
    for start in range(0, draws, step):
        picks = random.integers(size, size=(min(step, draws - start), size))
        counts = np.stack([np.bincount(pick, minlength=size) for pick in picks])
        drawn = [counts[:, codes] for codes in units]
        scores = [np.array(list(map(metric.resampled, heads, drawn))) for heads in models]
        chunks.append(
            [
                (by_head[kept] if any(kept) else by_head).mean(axis=0)
                for by_head, kept in zip(scores, covered, strict=True)
            ]
        )
    return np.concatenate(chunks, axis=1)


def bootstrap_interval(metric: Metric, heads: Sequence[Predictions]) -> Interval:
    """The 95% interval of a score on one set of rows, by resampling their units."""
    score, units = metric.over(heads), float(_unit_codes(heads)[1])
    if np.isnan(score) or units < 2:
        return NAN, NAN
    units = _telling_units(metric, heads, units)
    if metric.costs:
        return _within_range(_cost_interval(metric.costs, heads, score, units), metric)
    error = spread(bootstrap_scores(metric, heads)[0]) * np.sqrt(units / (units - 1))
    low, high = t_interval(score, error, units - 1)
    if metric.is_share and score in (0, 1):
        return _at_an_end(metric, score, heads[0])
    if metric.is_share and error > 0:
        # Near an end a share's errors lean inward, which a symmetric interval misses.
        inward = wilson_interval(score, score * (1 - score) / error**2)
        low, high = min(low, inward[0]), max(high, inward[1])
    return _within_range((low, high), metric)


def _cost_interval(costs: Costs, heads: Sequence[Predictions], score: float, units: float) -> Interval:
    """A mean over rows needs no resampling."""
    codes, size = _unit_codes(heads)
    totals, rows = np.zeros(size), np.inf
    for p, unit in zip(heads, codes, strict=True):
        weight = np.ones(len(p.y)) if p.weight is None else p.weight
        if weight.any():
            shares, paid = weight / weight.sum(), costs.of_rows(p)
            totals += np.bincount(unit, shares * (paid - shares @ paid), size) / len(heads)
            rows = min(rows, 1 / (shares @ shares))
    t = float(special.stdtrit(units - 1, 0.975))
    half = t * np.sqrt(totals @ totals * units / (units - 1))
    # A higher cost means more of the dearest mistake, and so more spread, as in Wilson's interval.
    lean = special.ndtri(0.975) ** 2 * (max(costs.fp, costs.fn) - score) / rows / 2
    return float(score - half), float(score + lean + np.hypot(lean, half))


def _telling_units(metric: Metric, heads: Sequence[Predictions], units: float) -> float:
    """A score of two classes rests on the groups that hold the rarer one, by Kish's effective count."""
    p = heads[0]
    if len(heads) > 1 or not p.outcome.is_binary or metric.rests_on != "rarest class":
        return units
    if p.unit is None:
        rarer = min(np.count_nonzero(p.y == p.y[0]), np.count_nonzero(p.y != p.y[0]))
        return max(2.0, float(rarer)) if 0 < rarer < FEW_OF_A_CLASS else units
    sizes = (np.unique(p.unit[p.y == label], return_counts=True)[1] for label in np.unique(p.y))
    return max(2.0, min(float(rows.sum() ** 2 / (rows**2).sum()) for rows in sizes))


def wilson_interval(share: float, trials: float) -> Interval:
    """Wilson's 95% interval of a share."""
    pull = special.ndtri(0.975) ** 2 / trials
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return float((share + pull / 2 - half) / (1 + pull)), float((share + pull / 2 + half) / (1 + pull))


def _at_an_end(metric: Metric, score: float, rows: Predictions) -> Interval:
    """A score of exactly 0 or 1 has no spread, yet it rests on only so many rows."""
    units = rows.row if rows.unit is None else rows.unit
    if metric.rests_on == "rows":
        trials = len(np.unique(units))
    else:
        labels = rows.decided if metric.rests_on == "predicted positives" else rows.y
        positive = None if metric.rests_on == "rarest class" else rows.outcome.positive
        classes = np.unique(labels) if positive is None else [positive]
        trials = min(len(np.unique(units[labels == label])) for label in classes)
    low, high = wilson_interval(score, max(trials, 1))
    return (low, 1.0) if score else (0.0, high)


def score_interval(metric: Metric, folds: Sequence[Sequence[Predictions]], val_over_train: float) -> Interval:
    """The 95% interval of a run's val score: from the folds, or a bootstrap if only one has a score."""
    scores = [metric.over(heads) for heads in folds]
    if len(_defined(scores)) == 1:
        return bootstrap_interval(metric, folds[int(np.nanargmax(scores))])
    if metric.is_share and (score := mean_defined(scores)) in (0, 1):
        return _at_an_end(metric, score, pooled([heads[0] for heads in folds]))
    interval = fold_interval(scores, val_over_train, metric)
    if metric.costs and len(_defined(scores)):
        # Stratified folds agree on the share of positives, which a cost rests on and new rows will not keep.
        rows = [pooled(by_fold) for by_fold in zip(*folds, strict=True)]
        low, high = np.add(bootstrap_interval(metric, rows), mean_defined(scores) - metric.over(rows))
        return _within_range(widest(interval, (low, high)), metric)
    return interval


def widest(first: Interval, second: Interval) -> Interval:
    """The interval that holds both, or the one that is known."""
    return float(np.fmin(first[0], second[0])), float(np.fmax(first[1], second[1]))


@dataclass(frozen=True)
class Difference:
    """The mean difference between two models' scores, with its standard error."""

    mean: float  # positive when the first model is better
    se: float
    df: float

    def interval(self, confidence: float = 0.95) -> Interval:
        return t_interval(self.mean, self.se, self.df, confidence)

    @property
    def p_value(self) -> float:
        """Two-sided; 1 where nothing can be told."""
        if not (self.df > 0 and self.se >= 0 and abs(self.mean) > 0):
            return 1.0
        return float(2 * special.stdtr(self.df, -abs(self.mean) / self.se)) if self.se else 0.0


def paired_difference(
    metric: Metric,
    a: Sequence[Sequence[Predictions]],
    b: Sequence[Sequence[Predictions]],
    val_over_train: float,
) -> Difference:
    """Two models on the same folds: the corrected t-test, or a paired bootstrap for one split."""
    leads = [metric.sign * (metric.over(x) - metric.over(y)) for x, y in zip(a, b, strict=True)]
    if len(_defined(leads)) != 1:
        return Difference(*corrected_error(leads, val_over_train))
    fold = int(np.nanargmax(leads))
    first, second = bootstrap_scores(metric, a[fold], b[fold])
    return Difference(leads[fold], spread(first - second), _unit_codes(a[fold])[1] - 1)


def _defined(scores: Scores) -> np.ndarray:
    values = np.asarray(scores, float)
    return values[np.isfinite(values)]


def _unit_codes(heads: Sequence[Predictions]) -> tuple[list[np.ndarray], int]:
    """Each head's rows as codes of units that all heads share, and the number of units."""
    labels = [p.row if p.unit is None else p.unit for p in heads]
    distinct = np.unique(np.concatenate(labels))
    return [np.searchsorted(distinct, head) for head in labels], len(distinct)


def _within_range(interval: Interval, metric: Metric) -> Interval:
    best = metric.ceiling if metric.perfect is None else metric.perfect
    ends = (metric.worst, best) if metric.greater_is_better else (best, metric.worst)
    low, high = np.clip(
        interval, -np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1]
    )
    return float(low), float(high)
