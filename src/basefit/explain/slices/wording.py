"""Scores by slice, as sentences, table rows and records."""

from typing import Any

from msgspec.structs import asdict

from basefit.errors import count, figure
from basefit.explain.result import SliceScores, SliceTable
from basefit.runs.result import Bounds, Score
from basefit.views.wording import direction, interval, percent, score, shortened

RATES = ("selection_rate", "recall", "false_positive_rate")
REASONS = {
    "errors": "errors: its typical errors are larger than those of the other rows.",
    "probabilities": "probabilities: it is wrong more often than other rows with the same predictions.",
    "ranking": "ranking: the classes are told apart less well in it than in the column's other slices.",
}
# A run's summary has room only for a slice with this many times the usual loss.
NOTABLE_RATIO = 1.5
Rows = list[tuple[str, ...]]


def heading(found: SliceTable) -> str:
    return (
        f"{found.metric} ({direction(found.greater_is_better)}) is {figure(found.overall)} "
        f"over {count(found.rows, 'out-of-fold row')}."
    )


def conclusion(found: SliceTable) -> list[str]:
    search = f", allowing for a search of {count(found.searched, 'column')}" if found.searched else ""
    if found.searched == 0:
        return ["No column has slices with enough rows to test.", *found.notes]
    if not (reasons := dict.fromkeys(own.reason for own in found.slices if own.reason)):
        return [f"No slice is shown to be worse than the rest{search}.", *found.notes]
    return [
        f"A slice with a word under 'worse' trails the rest beyond noise{search}.",
        *(REASONS[reason] for reason in reasons),
        *found.notes,
    ]


def notable(found: SliceTable | None) -> str | None:
    """The one slice that a run's summary names."""
    for own in found.slices if found else ():
        if found and own.worse and (own.ratio or 0) >= NOTABLE_RATIO and _known(own.score):
            scores = f"{found.metric} {figure(own.score)}, rest {figure(own.rest)}"
            return f"{shortened(slice_name(own), 36)}: {scores}"
    return None


def slice_name(own: SliceScores) -> str:
    joint = " " if own.value.startswith(("< ", ">= ")) else " in " if own.value.startswith("[") else " = "
    return f"{shortened(own.column, 40)}{joint}{shortened(own.value, 40)}"


def tables(found: SliceTable) -> list[Rows]:
    """The table of scores and that of class rates, where they have rows."""
    return [rows for rows in (score_rows(found), rate_rows(found)) if rows[1:]]


def score_rows(found: SliceTable) -> Rows:
    """The header, then a row a slice."""
    return [
        ("slice", "rows", found.metric, "95% interval", "rest", "worse"),
        *(
            (
                slice_name(own),
                f"{own.rows:,}",
                figure(own.score),
                interval(own.interval) if _known(own.interval[0]) else "-",
                score(own.rest),
                own.reason or "",
            )
            for own in found.slices
        ),
    ]


def rate_rows(found: SliceTable) -> Rows:
    """The header, then a row for each slice and class; nothing for a numeric target."""
    pairs = [(own, rates) for own in found.slices for rates in own.rates]
    if found.searched and len(pairs) > len(found.slices):  # too long a table for slices nobody asked for
        return []
    outputs = len({rates.output for _, rates in pairs}) > 1
    rows = [
        (
            slice_name(own),
            shortened(f"{rates.output} = {rates.label}" if outputs else rates.label, 30),
            *(_rate(getattr(rates, name), getattr(rates, f"{name}_interval")) for name in RATES),
        )
        for own, rates in pairs
    ]
    return [("slice", "class", "selection rate", "recall", "false-positive rate"), *rows] if rows else []


def slice_records(found: SliceTable) -> list[dict[str, Any]]:
    """For JSON and DataFrames. A binary target's rates stand beside the score, and others under `rates`."""
    records = []
    for own in found.slices:
        record, rates = asdict(own), [asdict(each) for each in own.rates]
        del record["rates"]
        if len(rates) == 1:
            record |= {name: value for name, value in rates[0].items() if name.startswith(RATES)}
        elif rates:
            record["rates"] = rates
        records.append(record)
    return records


def _rate(share: Score, ends: Bounds) -> str:
    if not _known(share):
        return "-"
    within = "-".join(f"{100 * (end or 0):.0f}" for end in ends)
    return f"{percent(share)} ({within})" if _known(ends[0]) else percent(share)


def _known(value: Score) -> bool:
    return value is not None and value == value
