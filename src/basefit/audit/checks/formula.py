"""A numeric target that is a sum, difference, product or ratio of a few columns."""

from dataclasses import dataclass

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, as_skill, quoted
from basefit.audit.sample import Sample
from basefit.audit.strength import strength_of, unexplained_by_persistence
from basefit.audit.terms import OUTLIER_SHARE, Terms, find_terms
from basefit.findings import Finding

MAX_FORMULAS = 5
# Shares of the target's variance that a formula leaves unexplained.
EXACT = 1e-6
ROUNDED = 1e-3
CLOSE = 0.02


@dataclass(frozen=True)
class Formula:
    """A fit of the target on a few columns: linear, or for a product linear in their logarithms."""

    columns: list[Feature]
    terms: Terms
    product: bool
    mean: bool  # whether the target lies between its parts

    @property
    def has_unit_weights(self) -> bool:
        """Whether the weights are all 1 or -1 (or all alike, as in a mean), which nature seldom arranges."""
        sizes = np.abs(self.terms.weights)
        unit = 1 if self.product else np.median(sizes)
        # A fee that goes with one part bends its fitted weight, but the plain sum misses by fixed amounts.
        return self.terms.fixed_offsets or bool(np.abs(sizes / unit - 1).max() < 0.1)

    @property
    def certain(self) -> bool:
        """Whether it is bookkeeping: exact, or off by rounding or a fee. Measurements scatter."""
        unexplained = self.terms.unexplained
        return unexplained < EXACT or (
            self.has_unit_weights and (unexplained < ROUNDED or self.terms.fixed_offsets)
        )

    @property
    def operation(self) -> str:
        adds = (self.terms.weights > 0).all()
        if self.mean:
            return "mean"
        if not self.has_unit_weights:
            return "product of powers" if self.product else "weighted sum"
        return ("product" if adds else "ratio") if self.product else ("sum" if adds else "difference")


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if sample.classes:
        return []
    findings: list[Finding] = []
    columns = [column for column in context.candidates(sample) if column.ordered and column.levels > 1]
    # A column that does it alone, such as a trusted one, would stand in for every formula.
    alone = [column for column in columns[:MAX_FORMULAS] if strength_of(sample, column).unexplained < EXACT]
    columns = [column for column in columns if column not in alone]
    # One formula hides the next, so search again without the columns of each.
    while len(findings) < MAX_FORMULAS and (formula := best_formula(context, sample, columns)):
        names = [column.name for column in sample.columns if column in formula.columns]
        message = f"{sample.outcome.column!r} is a {formula.operation} of {quoted(names)}"
        message += f" (skill {as_skill(formula.terms.unexplained)})."
        leaks = context.leak(
            names, message, "error" if formula.certain else "warning", carriers(sample, formula)
        )
        findings += leaks
        gone = context.dropped() if leaks else names
        columns = [column for column in columns if column.name not in gone]
    return findings


def carriers(sample: Sample, formula: Formula) -> list[str]:
    """The parts that hold the target, which the fix drops. This is a guess from the values.

    They are every part of a sum or a mean, a product's factor with the most distinct values, a ratio's
    numerator, and the parts of a difference that predict the target alone (or all, if none does). The others,
    such as a size, a start or a denominator, only scale it.
    """
    parts, adds = formula.columns, formula.terms.weights > 0
    if formula.mean or (adds.all() and not formula.product):
        return [part.name for part in parts]
    if formula.product:
        parts = [part for part, above in zip(parts, adds, strict=True) if above] or parts
        # A rate worked out from the target has its many digits, while sizes and counts repeat.
        parts = [part for part in parts if part.levels > 0.9 * max(other.levels for other in parts)]
    return [part.name for part in [part for part in parts if sample.skills[part] > CLOSE] or parts]


def best_formula(context: AuditContext, sample: Sample, columns: list[Feature]) -> Formula | None:
    """The closest sum or product that is beyond luck and looks computed, if there is one."""
    if len(columns) < 2:
        return None
    X, y = np.column_stack([column.values for column in columns]), sample.y.astype(float)
    formulas = []
    for product in (False, True):
        terms = find_terms(logarithm(X), logarithm(y), CLOSE) if product else find_terms(X, y, CLOSE)
        if not terms or len(terms.chosen) < 2:
            continue
        parts = X[:, terms.chosen]
        outside = np.mean((y < parts.min(axis=1)) | (y > parts.max(axis=1)))
        mean = bool(
            outside < OUTLIER_SHARE and terms.weights.min() > 0 and abs(terms.weights.sum() - 1) < 0.1
        )
        formula = Formula([columns[index] for index in terms.chosen], terms, product, mean)
        significant = sample.is_significant(terms.unexplained, 2 * len(terms.chosen))
        suspicious = formula.has_unit_weights or mean or terms.unexplained < ROUNDED / 10
        # Beside a strong column that is known beforehand, a close fit is no sign against the weak ones.
        known = (*context.dataset.trusted, *context.dataset.known_ahead)
        if not formula.certain and any(sample.skills[c] > 0.9 for c in formula.columns if c.name in known):
            continue
        if significant and suspicious and beats_persistence(context, sample, terms.unexplained):
            formulas.append(formula)
    return min(formulas, key=lambda formula: (not formula.certain, formula.terms.unexplained), default=None)


def beats_persistence(context: AuditContext, sample: Sample, unexplained: float) -> bool:
    """Whether the fit is far better than the last target: lags of a smooth series add up to it honestly."""
    if not context.dataset.in_time or unexplained < 1e-12:
        return True
    persistence = unexplained_by_persistence(sample, context.timeline(sample).target_at(sample.positions, 1))
    return unexplained < 0.05 * persistence


def logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values == 0, np.nan, np.abs(values)))
