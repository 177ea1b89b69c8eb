"""One column that all but determines the target.

Strength alone proves little, since honest features can be strong. An error also needs the mark of
something computed from the target: exactness, the target's own units, or a cut with no margin.
"""

from itertools import islice, pairwise

import numpy as np

from basefit.audit.columns import Feature, numbers_of, ranks, standardised, twins, unexplained_by_line
from basefit.audit.context import ASK, AuditContext, as_skill
from basefit.audit.sample import Sample, distinct_rows
from basefit.audit.skill import dense_at_cut, unexplained_by_cells
from basefit.audit.strength import Strength, strong_columns
from basefit.findings import Finding, Level

EXACT = 0.001
NEARLY_EXACT = 0.03
# What a copy of two even classes leaves when about 3% of its labels are wrong.
NOISY_LABELS = 0.13

Mark = tuple[Level, str]


def errors(context: AuditContext, sample: Sample) -> list[Finding]:
    return [finding for finding in marked(context, sample) if finding.level == "error"]


def warnings(context: AuditContext, sample: Sample) -> list[Finding]:
    """Asked later, since a column that falls short alone may be part of an exact formula."""
    return [finding for finding in marked(context, sample) if finding.level == "warning"]


def marked(context: AuditContext, sample: Sample) -> list[Finding]:
    findings = []
    strong = strong_columns(context, sample)
    for strength in strong:
        column = strength.column
        # Every level of a category is one more thing that was fitted.
        choices = 1 + (0 if column.ordered else column.levels / 20)
        if strength.unexplained > NOISY_LABELS or not sample.is_significant(strength.unexplained, choices):
            continue
        marks = class_mark if sample.classes else number_mark
        if mark := missing_mark(sample, column) or marks(sample, strength, strong):
            level, words = mark
            message = f"{column.name!r} {words} (skill {as_skill(strength.unexplained)} alone)."
            if level == "error":
                findings += context.leak("target_leak", level, [column.name], message)
            else:
                findings += context.leak("suspicious_feature", level, [column.name], f"{message} {ASK}")
    return findings


def missing_mark(sample: Sample, column: Feature) -> Mark | None:
    if unexplained_by_cells(column.present.astype(int), sample.ranked) < NOISY_LABELS:
        return "error", f"gives {sample.outcome.column!r} away by being blank or not"
    return None


def class_mark(sample: Sample, strength: Strength, strong: list[Strength]) -> Mark | None:
    column, target = strength.column, sample.outcome.column
    rivals = [other.unexplained for other in strong if not twins(other.column, column)]
    if column.discrete and (not column.ordered or column.levels <= 10):
        one_to_one = column.levels <= len(sample.outcome.classes) + 1
        alone = not any(NOISY_LABELS < unexplained < 0.5 for unexplained in rivals)
        if strength.unexplained < NEARLY_EXACT or (one_to_one and alone):
            return "error", f"is {target!r} in other words"
        return "warning", f"nearly spells out {target!r}"
    values, y = column.values[column.present], sample.y[column.present]
    parts = sorted((values[y == label] for label in np.unique(y)), key=np.median)
    if strength.unexplained < 2 * NEARLY_EXACT and copies_labels(parts):
        return "error", f"is {target!r} with a little noise"
    if strength.unexplained > NEARLY_EXACT + 2 / sample.rarest.sum():
        return None
    if any(len(part) >= 10 and np.mean(part == np.median(part)) > 0.98 for part in parts):
        return "error", f"takes one value for a whole class of {target!r}"
    if is_threshold(unthinned(sample, column) if len(sample.rare_rows) else parts):
        return "error", f"settles {target!r} by a threshold"
    tight = sum(part.var() * len(part) for part in parts) < 0.01 * values.var() * len(values)
    if tight and min(rivals, default=1) > NOISY_LABELS:
        return "error", f"is {target!r} with a little noise"
    return None


def unthinned(sample: Sample, column: Feature) -> list[np.ndarray]:
    """Each class's values in all rows: a sample of the common class shows a margin where there is none."""
    rows = sample.head.samples
    kept = distinct_rows(rows)
    values, y = numbers_of(rows.X[column.raw.name])[kept], rows.y[kept]
    parts = (values[(y == label) & np.isfinite(values)] for label in np.unique(y))
    return sorted(filter(len, parts), key=np.median)


def copies_labels(parts: list[np.ndarray]) -> bool:
    """Whether the classes centre on consecutive whole numbers from 0 or 1."""
    centres = np.array([np.median(part) for part in parts])
    return len(parts) > 1 and any(np.abs(centres - np.arange(len(parts)) - at).max() < 0.08 for at in (0, 1))


def is_threshold(parts: list[np.ndarray]) -> bool:
    """Whether neighbouring parts meet at cuts with no margin, and next to no row lies on the wrong side."""
    cuts = []
    for low, high in pairwise(parts):
        if np.quantile(low, 0.995) > np.quantile(high, 0.005):
            return False
        cuts.append(dense_at_cut(np.r_[low, high], np.arange(len(low) + len(high)) < len(low)))
    return 2 * sum(cuts) > len(cuts)


def number_mark(sample: Sample, strength: Strength, strong: list[Strength]) -> Mark | None:
    column, target = strength.column, sample.outcome.column
    distance = distance_from_target(sample, column)
    if distance < 1e-12:
        return "error", f"is a copy of {target!r}"
    if distance < NEARLY_EXACT:
        return "error", f"is {target!r} with a little noise"
    if strength.unexplained < EXACT:
        return (
            "error",
            f"is {target!r} {'on another scale' if strength.monotone < EXACT else 'in other words'}",
        )
    if strength.monotone < NEARLY_EXACT and makes_the_rest_redundant(sample, column, strong):
        return "error", f"tracks {target!r} and makes all other columns useless"
    if strength.unexplained < NEARLY_EXACT / 3 or distance < 2 * NEARLY_EXACT:
        return "warning", f"all but determines {target!r}"
    return None


def distance_from_target(sample: Sample, column: Feature) -> float:
    """Squared error over variance when the column itself is the prediction."""
    x, y = column.values[column.present], sample.y[column.present]
    if column.kind != "numeric" or y.min() == y.max():
        return np.inf
    scale = max(np.abs(x).max(), np.abs(y).max())
    return float(np.mean((x / scale - y / scale) ** 2) / max((y / scale).var(), 1e-300))


def makes_the_rest_redundant(sample: Sample, column: Feature, strong: list[Strength]) -> bool:
    """Whether other columns predict the target, yet say nothing of what this one misses.

    That is how an effect of the target behaves. A strong cause leaves the other causes their share.
    """
    close = {other.column for other in strong if other.unexplained < NOISY_LABELS}
    others = list(islice((other for other in sample.skills if other not in close), 30))
    if not others or sample.skills[others[0]] < 0.1:
        return False
    present = column.present
    pairs = [(column.values[present], sample.y[present])]
    pairs.append((ranks(pairs[0][0]), ranks(pairs[0][1])))
    x, y = map(standardised, min(pairs, key=lambda pair: unexplained_by_line(*pair)))
    missed = np.zeros(len(present))
    missed[present] = y - x * (x @ y) / len(x)
    target = sample.target.of(missed)
    return all(unexplained_by_cells(other.cells, target, shrink=5) > 0.97 for other in others)
