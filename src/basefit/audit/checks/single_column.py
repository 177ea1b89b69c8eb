"""One column that all but determines the target.

Strength alone proves little, since honest features can be strong. An error also needs a sign of
something computed from the target: exactness, the target's own units, or a threshold with no margin.
"""

from itertools import islice

import numpy as np

from basefit.audit.binning import is_threshold, parts_of
from basefit.audit.columns import Feature, are_equivalent, numbers_of, unexplained_by_line
from basefit.audit.context import AuditContext, as_skill, same_goes_for
from basefit.audit.sample import Sample, distinct_rows
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import EXACT, NOISY_LABELS, Strength, strong_columns
from basefit.evaluation.correlation import ranks, standardised
from basefit.findings import Finding, Level

NEARLY_EXACT = 0.03

LeakSign = tuple[Level, str]  # the finding's level, and what it says of the column


def check(context: AuditContext, sample: Sample, level: Level = "error") -> list[Finding]:
    """One finding for each sign of this level, with all the columns that bear it."""
    families: dict[str, list[Strength]] = {}
    strong, dataset = strong_columns(context, sample), context.dataset
    for strength in strong:
        column = strength.column
        max_unexplained = EXACT if column.name in dataset.known_ahead else NOISY_LABELS
        # Every level of a category is one more thing that was fitted.
        choices = 1 + (0 if column.ordered else column.levels / 20)
        if strength.unexplained > max_unexplained or not sample.is_significant(strength.unexplained, choices):
            continue
        sign = (class_sign if sample.classes else numeric_sign)(sample, strength, strong)
        if sign and sign[0] == level and column.name not in dataset.trusted:
            families.setdefault(sign[1], []).append(strength)
    findings = []
    for description, family in families.items():
        names = [strength.column.name for strength in family]
        skill = as_skill(family[0].unexplained)
        message = f"{names[0]!r} {description} (skill {skill} alone).{same_goes_for(names[1:])}"
        findings += context.leak(names, message, level)
    return findings


def class_sign(sample: Sample, strength: Strength, strong: list[Strength]) -> LeakSign | None:
    """The sign, if any, that a strong column was computed from a class target."""
    column, target = strength.column, sample.outcome.column
    rivals = [other.unexplained for other in strong if not are_equivalent(other.column, column)]
    if column.discrete and (not column.ordered or column.levels <= 10):
        one_to_one = column.levels <= len(sample.outcome.classes) + 1
        alone = not any(NOISY_LABELS < unexplained < 0.5 for unexplained in rivals)
        if strength.unexplained < NEARLY_EXACT or (one_to_one and alone):
            return "error", f"is {target!r} in other words"
        return "warning", f"nearly spells out {target!r}"
    values, parts = column.values[column.present], parts_of(column.values, sample.y)
    if strength.unexplained < 2 * NEARLY_EXACT and copies_labels(parts):
        return "error", f"is {target!r} with a little noise"
    if strength.unexplained > NEARLY_EXACT + 2 / sample.rarest.sum():
        return None
    if is_threshold(all_values_by_class(sample, column) if len(sample.rare_rows) else parts):
        return "error", f"settles {target!r} by a threshold"
    tight = sum(part.var() * len(part) for part in parts) < 0.01 * values.var() * len(values)
    if tight and min(rivals, default=1) > NOISY_LABELS:
        return "error", f"is {target!r} with a little noise"
    return None


def all_values_by_class(sample: Sample, column: Feature) -> list[np.ndarray]:
    """Each class's values in all rows: a sample of the common class shows a margin where there is none."""
    rows = sample.head.samples
    kept = distinct_rows(rows)
    return parts_of(numbers_of(rows.X[column.raw.name])[kept], rows.y[kept])


def copies_labels(parts: list[np.ndarray]) -> bool:
    """Whether the classes centre on consecutive whole numbers from 0 or 1."""
    centres = np.array([np.median(part) for part in parts])
    return len(parts) > 1 and any(np.abs(centres - np.arange(len(parts)) - at).max() < 0.08 for at in (0, 1))


def numeric_sign(sample: Sample, strength: Strength, strong: list[Strength]) -> LeakSign | None:
    """The sign, if any, that a strong column was computed from a numeric target."""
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
    residuals = np.zeros(len(present))
    residuals[present] = y - x * (x @ y) / len(x)
    target = sample.target.of(residuals)
    return all(unexplained_by_cells(other.cells, target, shrink=5) > 0.97 for other in others)
