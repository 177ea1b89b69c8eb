"""Flags that spell out a class together, though each covers too few rows to stand out.

They are a finer verdict in one-hot form, the other classes of the same verdict, or the causes of a failure.
An honest category can be as strong, so this is only a warning.
"""

from collections.abc import Iterator

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, as_skill, quoted
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import NOISY_LABELS
from basefit.findings import Finding

MAX_FLAGS = 20
MAX_EXCEPTIONS = 0.05  # flagged rows of other classes, as a share of those expected by chance
MAX_CHANCE = 0.01  # that a flag's rows are of one class by luck

Flags = dict[Feature, np.ndarray]  # the rows in which each has its rarer value


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if not sample.classes:
        return []
    candidates = {column for column in context.candidates(sample) if column.levels == 2}
    flags = {
        column: column.cells == 1 + np.bincount(column.cells)[1:].argmin()
        for column in sample.columns
        if column in candidates
    }
    pure = {column: rows for column, rows in flags.items() if is_pure(sample, rows)}
    for family in (*one_hot_families(flags), pure):
        # A flag that does it alone has been judged alone.
        if not 1 < len(family) <= MAX_FLAGS or max(sample.skills[c] for c in family) > 1 - NOISY_LABELS:
            continue
        cells = np.select(list(family.values()), range(1, len(family) + 1))
        unexplained = unexplained_by_cells(cells, sample.target)
        if unexplained < NOISY_LABELS and sample.is_significant(unexplained, len(family)):
            names = [column.name for column in family]
            message = f"The flags {quoted(names)} together spell out {sample.outcome.column!r}"
            if findings := context.leak(names, f"{message} (skill {as_skill(unexplained)}).", "warning"):
                return findings
    return []


def one_hot_families(flags: Flags) -> Iterator[Flags]:
    """Flags that follow one another in the table, and of which no row has two."""
    family: Flags = {}
    for column, rows in flags.items():
        members = list(family.items())[-MAX_FLAGS:]
        if clashes := [place for place, (_, other) in enumerate(members) if (rows & other).any()]:
            yield family
            family = dict(members[clashes[-1] + 1 :])
        family[column] = rows
    yield family


def is_pure(sample: Sample, rows: np.ndarray) -> bool:
    """Whether the flagged rows are all but all of one class, beyond luck."""
    y, weight = sample.y.astype(int), sample.target.weight
    other = y != np.bincount(y[rows], weight[rows]).argmax()
    expected = np.average(other, weights=weight)
    exceptions = np.average(other[rows], weights=weight[rows])
    return bool(exceptions <= MAX_EXCEPTIONS * expected and np.mean(~other) ** rows.sum() < MAX_CHANCE)
