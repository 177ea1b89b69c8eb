"""What each column is worth, from runs that differ in `dataset.without` alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from basefit.comparison.contrasts import MARGIN, Contrast, contrasts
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
Family = dict[frozenset[str], Entry]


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
    found = [(_reference(family), family) for family in families.values() if len(family) > 1]
    differing = differences([family[own].settings | {WITHOUT: []} for own, family in found])
    return [
        _ablation(family, own, label_of(family[own].model, differs))
        for (own, family), differs in zip(found, differing, strict=True)
    ]


def _reference(family: Family) -> frozenset[str]:
    """The run that has every column of the others, or else the best."""
    common = frozenset.intersection(*family)
    return common if common in family else max(family, key=lambda own: family[own].sign * family[own].score)


def _ablation(family: Family, left_out: frozenset[str], label: str) -> Ablation:
    reference = family[left_out]
    others = {own: entry for own, entry in family.items() if own != left_out}
    complete = all(left_out < own for own in others)
    found = contrasts(reference, list(others.values()), picked=not complete)
    columns = [
        _worth(entry, left_out if complete else frozenset(), contrast, MARGIN * reference.error)
        for entry, contrast in zip(others.values(), found, strict=True)
    ]
    columns.sort(key=lambda column: np.inf if column.worth is None else -column.worth)
    return Ablation(
        label, reference.run, reference.score, sorted(left_out), reference.errors, complete, columns
    )


def _worth(entry: Entry, never_used: frozenset[str], contrast: Contrast, margin: float) -> ColumnWorth:
    lead = contrast.as_lead()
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
