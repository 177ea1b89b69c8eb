"""A column whose state, such as being blank or filled in, occurs in one class alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, as_skill, same_goes_for
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import NOISY_LABELS
from basefit.findings import Finding

MAX_EXCEPTIONS = 0.02  # rows of other classes in the state, as a share of those expected by chance
MIN_COVERAGE = 0.3  # of the class; of a common one, whose honest states are often pure, a half
ALPHA = 1e-4  # for the whole table


@dataclass(frozen=True, eq=False)
class State:
    """The rows in which a column is blank, filled in, or not at its usual value."""

    column: Feature
    description: str
    rows: np.ndarray


def errors(context: AuditContext, sample: Sample) -> list[Finding]:
    """Findings for states that settle the class. A column that is only a flag is left to `single_column`."""
    findings, all_states = [], states(context, sample)
    for state in all_states:
        column = state.column
        like_a_blank = state.description == "blank" or (
            column.levels > 2 and state.description.startswith("not")
        )
        if not like_a_blank or column.name in context.dropped():
            continue
        unexplained = unexplained_by_cells(state.rows.astype(int), sample.target)
        if unexplained < NOISY_LABELS and sample.is_significant(unexplained, 1):
            names = nested_columns(sample, state, all_states)
            message = f"{column.name!r} gives {sample.outcome.column!r} away by being"
            message += (
                f" {state.description.removeprefix('not ')} or not (skill {as_skill(unexplained)} alone)."
            )
            findings += context.leak(names, message + same_goes_for(names[1:]))
    return findings


def warnings(context: AuditContext, sample: Sample) -> list[Finding]:
    """Findings for states that occur in one class alone, without settling it."""
    findings, all_states, outcome = [], states(context, sample), sample.outcome
    for state in all_states:
        if state.column.name not in context.dropped() and (label := only_class(sample, state)) is not None:
            names = nested_columns(sample, state, all_states)
            message = (
                f"Where {names[0]!r} is {state.description}, {outcome.column!r} is {outcome.names[label]}."
            )
            findings += context.leak(names, message + same_goes_for(names[1:]), "warning")
    return findings


def states(context: AuditContext, sample: Sample) -> list[State]:
    """The states of all candidate columns, those of most rows first."""

    def of(column: Feature) -> Iterator[State]:
        if not column.present.all():
            yield State(column, "filled in", column.present)
            yield State(column, "blank", ~column.present)
        # What exists only after the event, such as a refund, often has a usual value in place of a blank.
        amount = column.kind == "numeric" and column.levels > 10
        if sample.outcome.is_binary and (amount or column.levels == 2):
            values, first, sizes = np.unique(column.values, return_index=True, return_counts=True)
            for at in np.flatnonzero(
                np.isfinite(values) & (sizes > (MIN_COVERAGE * sizes.sum() if amount else 0))
            ):
                usual = f"{values[at]:g}" if column.kind == "numeric" else column.raw.iloc[first[at]]
                yield State(column, f"not {usual}", column.present & (column.values != values[at]))

    all_states = (
        [state for column in context.candidates(sample) for state in of(column)] if sample.classes else []
    )
    return sorted((state for state in all_states if state.rows.any()), key=lambda state: -state.rows.sum())


def nested_columns(sample: Sample, first: State, others: list[State]) -> list[str]:
    """The columns whose blanks nest in one another's beyond luck, as follow-ups do after a drop-out."""
    members = [first]
    for state in others:
        if state is not first and state.description == first.description in ("blank", "filled in"):
            around = [member.rows.mean() for member in members if member.rows[state.rows].all()]
            if around and min(around) ** state.rows.sum() < ALPHA:
                members.append(state)
    return [member.column.name for member in members]


def only_class(sample: Sample, state: State) -> int | None:
    """The one class that the state's rows have, if that is beyond chance."""
    y, weight, rows = sample.y.astype(int), sample.target.weight, state.rows
    label = int(np.bincount(y[rows], weight[rows]).argmax())
    other, hits = y != label, rows & (y == label)
    if np.average(other[rows], weights=weight[rows]) > MAX_EXCEPTIONS * np.average(other, weights=weight):
        return None
    # A value that is rarely filled in tells the class even where it covers little of it.
    coverage = 0 if state.description == "filled in" else MIN_COVERAGE if other.mean() > 0.5 else 0.5
    if hits.sum() < coverage * np.sum(~other):
        return None
    from scipy.special import bdtrc

    group = sample.head.samples.group
    trials = int(rows.sum() if group is None else len(np.unique(group[sample.positions][rows])))
    chance = bdtrc(int(trials * hits.sum() / rows.sum()) - 1, trials, np.mean(~other))
    return label if chance * len(sample.columns) * len(sample.outcome.classes) < ALPHA else None
