"""Significance tests of how far each run trails a reference run.

Runs on the same folds are compared fold by fold with the corrected resampled t-test, or with a paired
bootstrap if there is one split. Runs on other folds get Welch's test. Holm's correction allows for their
number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from basefit.comparison.entries import Entry
from basefit.comparison.result import Relation, ScoreDifference, Standing, defined
from basefit.errors import BasefitError
from basefit.evaluation.intervals import NAN, Difference, bootstrap_scores, corrected_error, spread
from basefit.evaluation.metrics import FOR_CLASSES

ALPHA = 0.05
# A run is as good as another within this share of the other's error, as in tidymodels.
EQUIVALENCE_MARGIN = 0.02
# To lose every one of so many folds is no luck, however uneven the losses are.
MIN_UNANIMOUS_FOLDS = 10
# Scores this close, relative to their size, differ by rounding alone.
TOLERANCE = 1e-9
THRESHOLD_METRICS = {metric.name for metric in FOR_CLASSES if metric.uses_threshold}
# Resampled rows spent on all the paired bootstraps of one table.
MAX_BOOTSTRAP_ROWS = 20_000_000


@dataclass(frozen=True)
class Contrast:
    """The test of one run against the reference.

    Failing to prove a difference does not make two runs equal. So `relation` is what the test proves, and
    `standing` also tells its ties apart. `--fail-if-worse` goes by `relation` alone.
    """

    lead: Difference  # of the reference: positive when the other run trails
    paired: bool
    p_value: float  # allowing for the number of comparisons
    within_margin: bool
    unanimous: bool  # many folds, and the same winner on all

    @property
    def measurable(self) -> bool:
        return bool(np.isfinite(self.lead.mean) and np.isfinite(self.lead.se))

    @property
    def relation(self) -> Relation:
        if self.p_value >= ALPHA:
            return "tie"
        return "worse" if self.lead.mean > 0 else "better"

    @property
    def standing(self) -> Standing:
        if not self.measurable:
            return "unknown"
        if self.relation == "tie" and self.within_margin:
            return "as_good"
        if self.relation == "tie" and not self.unanimous:
            return "too_close"
        return "worse" if self.lead.mean > 0 else "better"

    def as_difference(self) -> ScoreDifference:
        low, high = map(defined, self.lead.interval())
        relation = self.relation if self.measurable else "unknown"
        return ScoreDifference(
            relation, self.standing, defined(self.lead.mean), (low, high), self.p_value, self.paired
        )


def contrasts(reference: Entry, others: Sequence[Entry], *, picked: bool) -> list[Contrast]:
    """Each of `others` against the reference. `picked`: the reference was chosen for its score."""
    measure = _DifferenceEstimator(reference, len(others))
    # A run that was repeated is one comparison, and costs the others no power.
    distinct = {_identity(entry): entry for entry in others}
    leads = {key: measure.lead_over(entry) for key, entry in distinct.items()}
    tested = [key for key, (lead, _) in leads.items() if key != _identity(reference) and lead.se >= 0]
    p_values = adjusted_p_values([leads[key][0] for key in tested], picked, _overlapping(reference))
    adjusted = dict(zip(tested, p_values, strict=True))
    return [
        Contrast(*leads[key], adjusted.get(key, 1.0), _within_margin(reference, e), _unanimous(reference, e))
        for key, e in zip(map(_identity, others), others, strict=True)
    ]


def _within_margin(reference: Entry, other: Entry) -> bool:
    behind = abs(reference.score - other.score)
    return behind <= max(EQUIVALENCE_MARGIN * reference.error, TOLERANCE * abs(reference.score))


def _unanimous(reference: Entry, other: Entry) -> bool:
    if reference.split != other.split or len(reference.folds) < MIN_UNANIMOUS_FOLDS:
        return False
    leads = reference.folds - other.folds + reference.correction - other.correction
    return bool((leads > 0).all() or (leads < 0).all())


def adjusted_p_values(leads: Sequence[Difference], picked: bool, overlapping: bool = False) -> list[float]:
    """Holm's correction over the comparisons made, and over every pair that could have been made.

    Picking the best first is looking at all pairs. The corrected t-test on K folds has tails so heavy that
    counting all pairs would let a dummy tie; there the second hurdle uses the normal's tails instead.
    """
    p_values = np.array([lead.p_value for lead in leads])
    adjusted = holm(p_values, len(leads))
    if picked and not overlapping:
        p_values = np.array([Difference(lead.mean, lead.se, np.inf).p_value for lead in leads])
    if picked:
        adjusted = np.maximum(adjusted, holm(p_values, len(leads) * (len(leads) + 1) // 2))
    return [float(value) for value in adjusted]


def holm(p_values: np.ndarray, family: int) -> np.ndarray:
    """Step-down adjusted p-values; members of the family that were not tested count as 1."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1.0)


def _overlapping(entry: Entry) -> bool:
    """Whether the val sets are random draws, for which the corrected error has no margin to spare."""
    return entry.result.split.method in ("shuffle", "holdout")


def _identity(entry: Entry) -> tuple[str, bytes, float, tuple[float, float] | None]:
    # Different predictions easily share one score, so a single split needs more to tell them apart.
    single = np.isfinite(entry.folds).sum() == 1
    return entry.split, entry.folds.tobytes(), entry.correction, entry.interval if single else None


class _DifferenceEstimator:
    """Estimates the reference's lead over other runs, and reuses its bootstrap scores."""

    def __init__(self, reference: Entry, comparisons: int) -> None:
        self.reference = reference
        self.rows = max(1, reference.result.rows.val)
        self.draws = int(np.clip(MAX_BOOTSTRAP_ROWS // (self.rows * (comparisons + 1)), 100, 1000))
        self.resampled: dict[int, np.ndarray] = {}

    def lead_over(self, other: Entry) -> tuple[Difference, bool]:
        """The reference's lead, and whether it is paired."""
        reference = self.reference
        if reference.split == other.split and (lead := self._paired(other)):
            paired = True
        else:
            lead, paired = _unpaired(reference, other), False
        if abs(lead.mean) <= TOLERANCE * max(abs(reference.val), abs(other.val)):
            lead = Difference(0.0, lead.se, lead.df)
        return lead, paired

    def _paired(self, other: Entry) -> Difference | None:
        reference = self.reference
        leads = reference.sign * (reference.folds - other.folds + reference.correction - other.correction)
        if np.isfinite(leads).sum() == 1:
            return self._bootstrapped(other, int(np.nanargmax(leads)), float(np.nanmax(leads)))
        mean, se, df = corrected_error(leads, reference.val_over_train)
        if reference.metric_name in THRESHOLD_METRICS and mean:
            # Such scores move a row at a time, so folds can agree exactly by chance.
            se = max(se, 0.5 / self.rows * np.sqrt(1 / max(df + 1, 1) + reference.val_over_train))
        return Difference(mean, float(se), df)

    def _bootstrapped(self, other: Entry, fold: int, lead: float) -> Difference | None:
        try:
            if fold not in self.resampled:
                self.resampled[fold] = self._scores(self.reference, fold)
            first = self.reference.members[0].predictions[fold][0]
            units = len(np.unique(first.row if first.unit is None else first.unit))
            return Difference(lead, spread(self.resampled[fold] - self._scores(other, fold)), units - 1)
        except (BasefitError, IndexError):
            return None  # with no predictions to pair, the stored intervals still serve

    def _scores(self, entry: Entry, fold: int) -> np.ndarray:
        metric = self.reference.metric
        draws = self.draws if metric.builtin else 100
        # The first model decides the resamples, so they are the same for every entry.
        like = self.reference.members[0].predictions[fold]
        models = [member.predictions[fold] for member in entry.members]
        shapes = {tuple(None if p.unit is None else p.unit.tobytes() for p in h) for h in (like, *models)}
        extra = [like] if len(shapes) > 1 else []
        return np.mean(bootstrap_scores(metric, *extra, *models, draws=draws)[len(extra) :], axis=0)


def _unpaired(reference: Entry, other: Entry) -> Difference:
    """Welch's test, on each run's own corrected error."""
    errors, dfs = np.array([_standard_error(reference), _standard_error(other)]).T
    variance = float((errors**2).sum())
    df = variance**2 / float((errors**4 / dfs).sum()) if variance > 0 else float(dfs.min())
    return Difference(reference.sign * (reference.score - other.score), variance**0.5, df)


def _standard_error(entry: Entry) -> tuple[float, float]:
    """The standard error of an entry's val score, and its degrees of freedom."""
    _, se, df = corrected_error(entry.folds, entry.val_over_train)
    if df > 0:
        return se, df
    if df < 0:
        return NAN, NAN
    # The wider side, since the other may have been clipped at the metric's end.
    df = max(1, entry.result.rows.val - 1)
    half = max(entry.val - entry.interval[0], entry.interval[1] - entry.val)
    return half / float(special.stdtrit(df, 0.975)), df
