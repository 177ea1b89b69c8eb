"""A column that is filled in, or left blank, for one class alone."""

from collections.abc import Iterator

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import ASK, AuditContext
from basefit.audit.sample import Sample
from basefit.findings import Finding

PURITY = 0.99
CHANCE = 1e-4  # for the whole table


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if not sample.classes:
        return []
    findings = []
    for column in context.candidates(sample):
        for words, rows, cover in states(sample, column):
            if (label := only_class(sample, rows, cover)) is not None:
                outcome = sample.outcome
                message = (
                    f"Where {column.name!r} is {words}, {outcome.column!r} is {outcome.names[label]}. {ASK}"
                )
                findings += context.leak("suspicious_feature", "warning", [column.name], message)
                break
    return findings


def states(sample: Sample, column: Feature) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each telling state, its rows, and the share of a class that it must cover."""
    if not column.present.all():
        yield "filled in", column.present, 0.0
        yield "blank", ~column.present, 0.3
    # An amount that exists only after the event, such as a refund, is often 0 rather than blank.
    if sample.outcome.is_binary and column.kind == "numeric" and column.levels > 10:
        zero = column.values == 0
        if zero.mean() > 0.3:
            yield "not 0", column.present & ~zero, 0.3


def only_class(sample: Sample, rows: np.ndarray, cover: float) -> int | None:
    if not rows.any():
        return None
    y, weight = sample.y.astype(int), sample.target.weight
    amounts = np.bincount(y[rows], weight[rows])
    label = int(amounts.argmax())
    hits = rows & (y == label)
    if amounts[label] < PURITY * amounts.sum() or hits.sum() < cover * np.sum(y == label):
        return None
    from scipy.special import bdtrc

    group = sample.head.samples.group
    trials = int(rows.sum() if group is None else len(np.unique(group[sample.positions][rows])))
    chance = bdtrc(int(trials * hits.sum() / rows.sum()) - 1, trials, np.mean(y == label))
    return label if chance * len(sample.columns) * len(sample.outcome.classes) < CHANCE else None
