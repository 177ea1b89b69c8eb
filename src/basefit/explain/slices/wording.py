"""Scores by slice, as sentences, table rows and records."""

from itertools import permutations
from typing import Any

from msgspec.structs import asdict

from basefit.errors import count, figure, listing
from basefit.explain.result import ClassRates, SliceScores, SliceTable
from basefit.runs.result import Bounds, Score
from basefit.views.wording import direction, interval, percent, score, shortened

RATES = ("selection_rate", "recall", "false_positive_rate")
REASONS = {
    "errors": "errors: its typical errors are larger than those of the other rows.",
    "probabilities": "probabilities: it is wrong more often than other rows with the same predictions.",
    "ranking": "ranking: the classes are told apart less well in it than in the column's other slices.",
}
# A run's summary has room only for a slice with this many times the usual loss.
MIN_NOTABLE_RATIO = 1.5
Rows = list[tuple[str, ...]]
RatedSlice = tuple[SliceScores, ClassRates]


def heading(table: SliceTable) -> str:
    """The score over all rows, which opens a table of slices."""
    return (
        f"{table.metric} ({direction(table.greater_is_better)}) is {figure(table.overall)} "
        f"over {count(table.rows, 'out-of-fold row')}."
    )


def conclusion(table: SliceTable) -> list[str]:
    """The lines that close a table of slices: which are worse, and on what evidence."""
    search = f", allowing for a search of {count(table.searched, 'column')}" if table.searched else ""
    if table.searched == 0:
        return ["No column has slices with enough rows to test.", *table.notes]
    if not (reasons := dict.fromkeys(scored.reason for scored in table.slices if scored.reason)):
        return [f"No slice is shown to be predicted worse than the rest{search}.", *table.notes]
    return [
        f"A slice with a word under 'worse' trails the rest beyond noise{search}.",
        *(REASONS[reason] for reason in reasons),
        *table.notes,
    ]


def typical_errors_note(slices: list[SliceScores]) -> tuple[str, ...]:
    """A note on the slices that have larger typical errors than the rest, yet no worse a score."""
    names = [slice_name(scored) for scored in slices if scored.ratio and not scored.worse]
    note = (
        f"Typical errors are larger for {listing(names, 3)}, but large errors elsewhere put the rest behind."
    )
    return (note,) * bool(names)


def selection_gaps(table: SliceTable | None) -> list[str]:
    """For each column, the widest gap in how often two slices get a class, if their intervals part."""
    by_column: dict[str, dict[tuple[str, str], list[RatedSlice]]] = {}
    for scored in table.slices if table else ():
        for rates in scored.rates:
            if _known(rates.selection_rate_interval[0]):
                of_column = by_column.setdefault(scored.column, {})
                of_column.setdefault((rates.output, rates.label), []).append((scored, rates))
    widest = []
    for by_class in by_column.values():
        pairs = (pair for slices in by_class.values() for pair in permutations(slices, 2))
        if parted := [(a, b) for a, b in pairs if _ends(a[1])[0] > _ends(b[1])[1]]:
            widest.append(max(parted, key=_gap))
    return [
        f"{shortened(often.output, 30)} = {shortened(often.label, 30)} is predicted for "
        f"{often.selection_rate:.0%} of the rows with {slice_name(high)}, and for "
        f"{seldom.selection_rate:.0%} of those with {slice_name(low)}."
        for (high, often), (low, seldom) in sorted(widest, key=_gap, reverse=True)
    ]


def notable(table: SliceTable | None) -> str | None:
    """The one slice that a run's summary names, if any is much worse than the rest."""
    for scored in table.slices if table else ():
        if table and scored.worse and (scored.ratio or 0) >= MIN_NOTABLE_RATIO and _known(scored.score):
            scores = f"{table.metric} {figure(scored.score)}, rest {figure(scored.rest)}"
            return f"{shortened(slice_name(scored), 36)}: {scores}"
    return None


def slice_name(scored: SliceScores) -> str:
    """A slice as a condition, such as `region = north`."""
    joint = (
        " " if scored.value.startswith(("< ", ">= ")) else " in " if scored.value.startswith("[") else " = "
    )
    return f"{shortened(scored.column, 40)}{joint}{shortened(scored.value, 40)}"


def tables(table: SliceTable) -> list[Rows]:
    """The table of scores and that of class rates, where they have rows."""
    return [rows for rows in (score_rows(table), rate_rows(table)) if rows[1:]]


def report_tables(table: SliceTable) -> list[Rows]:
    """The same for a page. What matters most comes first, since a phone shows no more."""
    scores = [
        (name, value, worse, rest, ends, rows) for name, rows, value, ends, rest, worse in score_rows(table)
    ]
    rates = rate_rows(table, missed=True)
    if len({row[1] for row in rates[1:]}) == 1:
        rates = [(name, *shares) for name, _, *shares in rates]
        rates[0] = (rates[0][0], "share acted on", *rates[0][2:])
    return [list(rows) for rows in (scores, rates) if rows[1:]]


def rates_legend(table: SliceTable) -> str:
    """What the rates of `report_tables` are. Empty if it shows none."""
    if not rate_rows(table):
        return ""
    classes = {(rates.output, rates.label) for scored in table.slices for rates in scored.rates}
    named = " = ".join(shortened(part, 40) for part in min(classes)) if len(classes) == 1 else "the class"
    return (
        f"The first rate is the share of the rows that are predicted as {named}. A false positive is "
        "predicted so and is not; a false negative is so and is not predicted. 95% intervals are in brackets."
    )


def score_rows(table: SliceTable) -> Rows:
    """The table of scores: the header, then a row for each slice."""
    return [
        ("slice", "rows", table.metric, "95% interval", "rest", "worse"),
        *(
            (
                slice_name(scored),
                f"{scored.rows:,}",
                figure(scored.score),
                interval(scored.interval) if _known(scored.interval[0]) else "-",
                score(scored.rest),
                scored.reason or "",
            )
            for scored in table.slices
        ),
    ]


def rate_rows(table: SliceTable, missed: bool = False) -> Rows:
    """The header, then a row for each slice and class; nothing for a numeric target.

    `missed` gives the false-negative rate in place of recall.
    """
    pairs = [(scored, rates) for scored in table.slices for rates in scored.rates]
    if table.searched and len(pairs) > len(table.slices):  # too long a table for slices nobody asked for
        return []
    outputs = len({rates.output for _, rates in pairs}) > 1
    rows = [
        (
            slice_name(scored),
            shortened(f"{rates.output} = {rates.label}" if outputs else rates.label, 30),
            _rate(rates.selection_rate, rates.selection_rate_interval),
            _missed(rates) if missed else _rate(rates.recall, rates.recall_interval),
            _rate(rates.false_positive_rate, rates.false_positive_rate_interval),
        )
        for scored, rates in pairs
    ]
    second = "false-negative rate" if missed else "recall"
    return [("slice", "class", "selection rate", second, "false-positive rate"), *rows] if rows else []


def slice_records(table: SliceTable) -> list[dict[str, Any]]:
    """The slices as records. A binary target's rates stand beside the score, and others under `rates`."""
    records = []
    for scored in table.slices:
        record, rates = asdict(scored), [asdict(each) for each in scored.rates]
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


def _missed(rates: ClassRates) -> str:
    share, high, low = (None if v is None else 1 - v for v in (rates.recall, *rates.recall_interval))
    return _rate(share, (low, high))


def _gap(pair: tuple[RatedSlice, RatedSlice]) -> float:
    return (pair[0][1].selection_rate or 0) - (pair[1][1].selection_rate or 0)


def _ends(rates: ClassRates) -> list[float]:
    return [end or 0 for end in rates.selection_rate_interval]


def _known(value: Score) -> bool:
    return value is not None and value == value
