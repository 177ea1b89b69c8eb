"""Rows that a report puts around its data: units, repeated headers, totals and footnotes."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from basefit.data.values.labels import NO_NUMBER, fold, spelled_as
from basefit.data.values.numbers import marks_shown, parts_of, read_numbers
from basefit.errors import count, listing

TOTAL_WORDS = "(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|average|mean|合计|总计|合計|итого"
TOTAL = f"(?i)(?:{TOTAL_WORDS}|all|overall)(?::| |$)"
SUBTOTAL = "(?i)(?:^| )(?:(?:sub-?)?total|summe|zwischensumme|ergebnis)(?::| |$)|小计|小計|汇总"
TOTAL_ALONE = re.compile(f"(?i)(?:{TOTAL_WORDS}):?")
MOST_BELOW = 5


def without_margins(frame: pd.DataFrame, top: bool, bottom: bool) -> tuple[pd.DataFrame, list[str]]:
    """A block of text without the rows that hold no data, and notes on them."""
    notes = []
    if frame.shape[1] > 1 and (repeats := _repeated_headers(frame)):
        frame = frame.drop(index=repeats)
        notes.append(f"{count(len(repeats), 'row')} repeating the header left out.")
    if top and len(frame) > 3 and _is_units(frame):
        notes.append(f"The row under the header is left out, as units or subtitles: {_shown(frame.iloc[0])}.")
        frame = frame.iloc[1:]
    for _ in range(MOST_BELOW * bottom):
        if len(frame) <= 3 or not (kind := "note" if _is_note(frame) else "total" * _is_total(frame)):
            break
        notes.append(f"The last row is left out, as a {kind}: {_shown(frame.iloc[-1])}.")
        frame = frame.iloc[:-1]
    if subtotals := _subtotals(frame):
        notes.append(
            f"{count(len(subtotals), 'subtotal')} left out, such as: {_shown(frame.loc[subtotals[0]])}."
        )
        frame = frame.drop(index=subtotals)
    return frame.reset_index(drop=True), notes


def without_empty_rows(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    empty = np.ones(len(frame), bool)
    for _, values in frame.items():
        empty &= values.isna().to_numpy()
        if not empty.any():
            return frame, []
    return frame[~empty].reset_index(drop=True), [f"{count(int(empty.sum()), 'empty row')} left out."]


def without_empty_ends(frame: pd.DataFrame, top: bool, bottom: bool) -> pd.DataFrame:
    """An empty row between others stays, so that predictions line up with the file."""
    filled = frame.notna().any(axis=1)
    kept = (filled.cummax() | (not top)) & (filled[::-1].cummax() | (not bottom))
    return frame if kept.all() else frame[kept].reset_index(drop=True)


def _shown(row: pd.Series) -> str:
    return listing(row.dropna(), 4)


def _repeated_headers(frame: pd.DataFrame) -> list[int]:
    names = [name for name in frame if not name.startswith("Unnamed: ")]
    if not names or all(name.isdecimal() for name in names):
        return []
    rows = frame[frame[names[-1]] == names[-1]]
    return [
        at for at, *cells in rows[names].fillna("").itertuples() if [*map(fold, cells)] == [*map(fold, names)]
    ]


def _are_numbers(cells: pd.DataFrame) -> np.ndarray:
    flat = pd.Series(cells.to_numpy(object).ravel(), dtype="str")
    return np.asarray(parts_of(flat)["digits"].notna()).reshape(cells.shape)


def _is_units(frame: pd.DataFrame) -> bool:
    top, first = frame.iloc[:21, :200], frame.iloc[0, :200].astype("str")
    numbers = _are_numbers(top)
    numeric = numbers[1:].mean(axis=0) > 0.7
    words = first.notna().to_numpy() & ~spelled_as(first, NO_NUMBER)
    if numbers[0].any() or not numeric.any() or (words & numeric).sum() < numeric.sum() / 2:
        return False
    # A row of data with a stray word has labels that other rows have too.
    repeated = any((frame[name] == first[name]).sum() > 1 for name in first.index[words])
    return not repeated and ((words & numeric).sum() > 1 or not (words & ~numeric).any())


def _is_note(frame: pd.DataFrame) -> bool:
    last = frame.iloc[-1]
    if frame.shape[1] < 3 or last.count() != 1 or pd.isna(last.iloc[0]):
        return False
    sentence = len(last.iloc[0].split()) > 1 or not last.iloc[0][0].isalnum()
    return bool(sentence and not _are_numbers(frame.iloc[-1:, :1]).all())


def _is_total(frame: pd.DataFrame) -> bool:
    """Called a total and otherwise without labels; or holding the sums of the rows above."""
    last = frame.iloc[-1].dropna().astype("str")
    called = [name for name in last.index[last.str.match(TOTAL)] if (frame[name] == last[name]).sum() == 1]
    numeric = parts_of(last)["digits"].notna()
    labels = set(last.index[~numeric & ~spelled_as(last, NO_NUMBER)]) - set(called)
    blank = any(frame[name].iloc[-4:-1].notna().all() for name in frame.columns.difference(last.index))
    if labels or not (called or blank):
        return False
    if called and TOTAL_ALONE.fullmatch(last[called[0]]):
        return True
    sums = [_is_sum(frame[name].dropna()) for name in last.index[numeric][:20]]
    return bool(sums) and sum(sums) > len(sums) / 2


def _subtotals(frame: pd.DataFrame) -> list[int]:
    """Rows called a total, if they do hold the sums of the rows since the one before."""
    labels = [texts for _, texts in frame.iloc[:, :2].items() if not texts[:9].str.match("-?[0-9]").all()]
    called = np.flatnonzero(np.any([texts.str.contains(SUBTOTAL, na=False) for texts in labels], axis=0))
    spans = [(start + 1, end + 1) for start, end in pairwise([-1, *called])][:5]

    def adds_up(rows: pd.DataFrame) -> bool:
        return any(_is_sum(rows[name].dropna(), 2) for name in rows.iloc[-1].dropna().index[:20])

    proven = sum(adds_up(frame.iloc[start:end]) for start, end in spans)
    return frame.index[called].tolist() if proven > len(spans) / 2 else []


def _is_sum(texts: pd.Series, fewest: int = 3) -> bool:
    parts = parts_of(texts)
    shown = marks_shown(parts["digits"])
    numbers = read_numbers(texts, max(shown, key=shown.__getitem__), parts["unit"].iloc[-1])
    above = numbers.iloc[:-1]
    return bool(
        (above.abs() > 0).sum() >= fewest and np.isclose(above.sum(), numbers.iloc[-1], rtol=1e-4, atol=0)
    )
