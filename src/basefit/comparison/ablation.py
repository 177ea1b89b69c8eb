"""Ablations: what each column adds to the val score, from runs that differ in `dataset.without` alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from basefit.comparison.contrasts import EQUIVALENCE_MARGIN, Contrast, contrasts
from basefit.comparison.entries import Entry
from basefit.comparison.result import Ablation, ColumnWorth, Effect, Standing
from basefit.comparison.settings import WITHOUT, differences, fingerprint, label_of

# By the standing of the run that lacks the column.
EFFECTS: dict[Standing, Effect] = {
    "worse": "helps",
    "better": "hurts",
    "as_good": "little",
    "too_close": "too_close",
    "unknown": "unknown",
}
Family = dict[frozenset[str], Entry]  # runs, by the columns that they leave out


def ablations(entries: Sequence[Entry]) -> list[Ablation]:
    """One for each model, or other setting, that ran with different columns left out."""
    if not any(entry.settings.get(WITHOUT) for entry in entries):
        return []
    families: dict[str, Family] = defaultdict(dict)
    # Of repeated runs, the newest stands.
    for entry in sorted(entries, key=lambda entry: (entry.result.created, entry.run)):
        if entry.result.has_model and not (entry.is_dummy or np.isnan(entry.score)):
            rest = fingerprint(entry.settings, (WITHOUT, "evaluation.level"))
            families[rest][frozenset(entry.settings.get(WITHOUT) or ())] = entry
    with_reference = [(_reference(family), family) for family in families.values() if len(family) > 1]
    differing = differences(
        [family[left_out].settings | {WITHOUT: []} for left_out, family in with_reference]
    )
    return [
        _ablation(family, left_out, label_of(family[left_out].model, differs))
        for (left_out, family), differs in zip(with_reference, differing, strict=True)
    ]


def _reference(family: Family) -> frozenset[str]:
    """What the reference run leaves out. It is the run with every column of the others, or else the best."""
    common = frozenset.intersection(*family)
    return (
        common
        if common in family
        else max(family, key=lambda left_out: family[left_out].sign * family[left_out].score)
    )


def _ablation(family: Family, left_out: frozenset[str], label: str) -> Ablation:
    reference = family[left_out]
    others = {without: entry for without, entry in family.items() if without != left_out}
    complete = all(left_out < without for without in others)
    against_reference = contrasts(reference, list(others.values()), picked=not complete)
    columns = [
        _worth(entry, left_out if complete else frozenset(), contrast, EQUIVALENCE_MARGIN * reference.error)
        for entry, contrast in zip(others.values(), against_reference, strict=True)
    ]
    columns.sort(key=lambda column: np.inf if column.worth is None else -column.worth)
    return Ablation(
        label, reference.run, reference.score, sorted(left_out), reference.errors, complete, columns
    )


def _worth(entry: Entry, never_used: frozenset[str], contrast: Contrast, margin: float) -> ColumnWorth:
    lead = contrast.as_difference()
    effect = EFFECTS[lead.standing]
    # People drop a column that adds little, so the whole interval must say so.
    if effect == "little" and (lead.difference_interval[1] or 0) > margin:
        effect = "too_close"
    return ColumnWorth(
        columns=[name for name in entry.settings[WITHOUT] if name not in never_used],
        run=entry.run,
        worth=lead.difference,
        interval=lead.difference_interval,
        effect=effect,
        p_value=lead.p_value,
        paired=lead.paired,
    )
