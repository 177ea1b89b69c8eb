"""A column whose state, such as being blank or filled in, occurs in one class alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, as_skill, likewise
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import NOISY_LABELS
from basefit.findings import Finding

STRAYS = 0.02  # rows of other classes in the state, as a share of those that chance would put there
COVER = 0.3  # of the class; of a common one, whose honest marks are often pure, a half
CHANCE = 1e-4  # for the whole table


@dataclass(frozen=True, eq=False)
class State:
    column: Feature
    words: str
    rows: np.ndarray


def errors(context: AuditContext, sample: Sample) -> list[Finding]:
    """The state settles the class. A column that is nothing but its state is judged as a whole."""
    findings, found = [], states(context, sample)
    for state in found:
        column = state.column
        telling = state.words == "blank" or (column.levels > 2 and state.words.startswith("not"))
        if not telling or column.name in context.dropped():
            continue
        unexplained = unexplained_by_cells(state.rows.astype(int), sample.target)
        if unexplained < NOISY_LABELS and sample.is_significant(unexplained, 1):
            names = family(sample, state, found)
            message = f"{column.name!r} gives {sample.outcome.column!r} away by being"
            message += f" {state.words.removeprefix('not ')} or not (skill {as_skill(unexplained)} alone)."
            findings += context.leak(names, message + likewise(names[1:]))
    return findings


def warnings(context: AuditContext, sample: Sample) -> list[Finding]:
    findings, found, outcome = [], states(context, sample), sample.outcome
    for state in found:
        if state.column.name not in context.dropped() and (label := only_class(sample, state)) is not None:
            names = family(sample, state, found)
            message = f"Where {names[0]!r} is {state.words}, {outcome.column!r} is {outcome.names[label]}."
            findings += context.leak(names, message + likewise(names[1:]), "warning")
    return findings


def states(context: AuditContext, sample: Sample) -> list[State]:
    """Those of most rows come first."""

    def of(column: Feature) -> Iterator[State]:
        if not column.present.all():
            yield State(column, "filled in", column.present)
            yield State(column, "blank", ~column.present)
        # What exists only after the event, such as a refund, often has a usual value in place of a blank.
        amount = column.kind == "numeric" and column.levels > 10
        if sample.outcome.is_binary and (amount or column.levels == 2):
            values, first, sizes = np.unique(column.values, return_index=True, return_counts=True)
            for at in np.flatnonzero(np.isfinite(values) & (sizes > (COVER * sizes.sum() if amount else 0))):
                usual = f"{values[at]:g}" if column.kind == "numeric" else column.raw.iloc[first[at]]
                yield State(column, f"not {usual}", column.present & (column.values != values[at]))

    found = [state for column in context.candidates(sample) for state in of(column)] if sample.classes else []
    return sorted((state for state in found if state.rows.any()), key=lambda state: -state.rows.sum())


def family(sample: Sample, first: State, others: list[State]) -> list[str]:
    """The columns whose blanks nest in one another's beyond luck, as follow-ups do after a drop-out."""
    members = [first]
    for state in others:
        if state is not first and state.words == first.words in ("blank", "filled in"):
            around = [member.rows.mean() for member in members if member.rows[state.rows].all()]
            if around and min(around) ** state.rows.sum() < CHANCE:
                members.append(state)
    return [member.column.name for member in members]


def only_class(sample: Sample, state: State) -> int | None:
    y, weight, rows = sample.y.astype(int), sample.target.weight, state.rows
    label = int(np.bincount(y[rows], weight[rows]).argmax())
    other, hits = y != label, rows & (y == label)
    if np.average(other[rows], weights=weight[rows]) > STRAYS * np.average(other, weights=weight):
        return None
    # A value that is rarely filled in tells the class even where it covers little of it.
    cover = 0 if state.words == "filled in" else COVER if other.mean() > 0.5 else 0.5
    if hits.sum() < cover * np.sum(~other):
        return None
    from scipy.special import bdtrc

    group = sample.head.samples.group
    trials = int(rows.sum() if group is None else len(np.unique(group[sample.positions][rows])))
    chance = bdtrc(int(trials * hits.sum() / rows.sum()) - 1, trials, np.mean(~other))
    return label if chance * len(sample.columns) * len(sample.outcome.classes) < CHANCE else None
