"""Rows that a report puts around its data: units, repeated headers and footnotes."""

import re

import numpy as np
import pandas as pd

from basefit.data.reading.rows import Note, Rows, places
from basefit.data.values.labels import NO_NUMBER, fold, spelled_as
from basefit.data.values.numbers import parts_of
from basefit.errors import BasefitError, count, listing

YEAR = re.compile("(?:19|20)[0-9]{2}")
MAX_FOOTNOTES, MAX_SUBHEADERS = 5, 4
MAX_COLUMNS, MAX_GAPS = 50, 100  # that are searched for a second table
MIN_NUMBER_SHARE = 0.7  # of a column's cells, for it to count as numbers


def without_margins(rows: Rows, top: bool, bottom: bool, labelled: bool) -> Rows:
    """A block of text without the rows that hold no data, and with notes on them.

    `top` and `bottom` say whether the block starts and ends its file.
    Unless the rows are `labelled`, each is owed a prediction, and so stays if it could be data at all.
    """
    repeats = _repeated_headers(rows.frame) if rows.frame.shape[1] > 1 else []
    _refuse_second_table(rows, repeats)
    if repeats:
        rows = _without(rows, repeats, f"{count(len(repeats), 'row')} repeating the header left out")
    if top and (under := _subheaders(rows.frame, labelled)):
        what = f"{count(under, 'row')} under the header left out, as units or subtitles"
        rows = _without(rows, rows.frame.index[:under], what, quoted=True)
    for _ in range(MAX_FOOTNOTES * bottom):
        if len(rows.frame) <= 3 or not _ends_in_footnote(rows.frame, labelled):
            break
        rows = _without(rows, rows.frame.index[-1:], "The last row is left out, as a note", quoted=True)
    return rows


def without_empty_rows(rows: Rows) -> Rows:
    """The rows that have any value, with a note on the others."""
    empty = np.ones(len(rows.frame), bool)
    for _, values in rows.frame.items():
        empty &= values.isna().to_numpy()
        if not empty.any():
            return rows
    return _without(rows, rows.frame.index[empty], f"{count(int(empty.sum()), 'empty row')} left out")


def without_empty_ends(rows: Rows, top: bool, bottom: bool) -> Rows:
    """The rows without empty ones at the ends of the file. Others stay, so that predictions line up."""
    filled = rows.frame.notna().any(axis=1)
    kept = (filled.cummax() | (not top)) & (filled[::-1].cummax() | (not bottom))
    return rows if kept.all() else rows.with_frame(rows.frame[kept])


def _without(rows: Rows, lines: pd.Index | list[int], what: str, quoted: bool = False) -> Rows:
    fact = f"{what} ({places(rows.place, pd.Index(lines))})"
    note = Note.quoting(fact, listing(rows.frame.loc[lines[0]].dropna(), 4)) if quoted else Note(f"{fact}.")
    return rows.with_frame(rows.frame.drop(index=lines), note)


def _repeated_headers(frame: pd.DataFrame) -> list[int]:
    names = [name for name in frame if not name.startswith("Unnamed: ")]
    if not names or all(name.isdecimal() for name in names):
        return []
    rows = frame[frame[names[-1]] == names[-1]]
    return [
        at for at, *cells in rows[names].fillna("").itertuples() if [*map(fold, cells)] == [*map(fold, names)]
    ]


def _refuse_second_table(rows: Rows, repeats: list[int]) -> None:
    """Refuses a later row of words above numbers: under another header, the columns hold other things."""
    frame = rows.frame.iloc[:, :MAX_COLUMNS]
    if len(frame) <= MAX_SUBHEADERS + 2 or frame.shape[1] < 2:
        return
    names_held = np.sum([cells.isin(frame.columns) for _, cells in frame.items()], axis=0)
    like_header = names_held > max(1, frame.shape[1] / 2)
    numeric = frame.loc[
        :, _are_numbers(frame[:20]).sum(axis=0) > MIN_NUMBER_SHARE * frame[:20].count().to_numpy()
    ]
    # A table below this one follows an empty row, and perhaps a title.
    filled = np.flatnonzero(frame.notna().any(axis=1))
    gaps = filled[1:][np.diff(frame.index[filled]) > 1][-MAX_GAPS:]
    starts = np.intersect1d(
        np.r_[gaps, gaps + 1, np.flatnonzero(like_header)], np.arange(MAX_SUBHEADERS, len(frame) - 1)
    )
    for at in starts[~_are_numbers(numeric.iloc[starts]).any(axis=1)] if len(starts) and numeric.size else ():
        cells = numeric.iloc[at].astype("str")
        words = cells.notna().to_numpy() & ~spelled_as(cells, NO_NUMBER)
        heads_numbers = _are_numbers(numeric.iloc[[at + 1]])[0][words].any()
        repeated = frame.index[at - 1 : at + 1].isin(repeats).any()  # perhaps with its row of units
        if heads_numbers and not repeated and (like_header[at] or cells[words].nunique() > 1):
            raise BasefitError(
                f"{rows.place.capitalize()} {frame.index[at]} is the header of another table, or has the "
                "columns in another order. Give all rows the first header's columns, or delete the others."
            )


def _are_numbers(cells: pd.DataFrame) -> np.ndarray:
    flat = pd.Series(cells.to_numpy(object).ravel(), dtype="str")
    return np.asarray(parts_of(flat)["digits"].notna()).reshape(cells.shape)


def _subheaders(frame: pd.DataFrame, labelled: bool) -> int:
    """How many of the first rows have words where the rest have numbers."""
    top = frame.iloc[: 20 + MAX_SUBHEADERS, :200]
    numbers = _are_numbers(top)
    if len(top) >= 5 and _labels_columns_by_number(top):
        numbers = np.r_[np.zeros_like(numbers[:1]), numbers[1:]]
    for at in range(min(MAX_SUBHEADERS, len(frame) - 3)):
        first, below = top.iloc[at].astype("str"), numbers[max(at + 1, min(MAX_SUBHEADERS, len(top) - 3)) :]
        numeric = below.sum(axis=0) > MIN_NUMBER_SHARE * top.iloc[-len(below) :].count().to_numpy()
        words = first.notna().to_numpy() & ~spelled_as(first, NO_NUMBER)
        # A row of data with a stray word has labels that other rows have too.
        if numbers[at].any() or any(
            (frame[n].iloc[at + 1 :] == first[n]).sum() > 0 for n in first.index[words]
        ):
            return at
        # Under several header rows, pandas writes the name of its index in a row of its own.
        names_index = at > 0 and words[0] and words.sum() == 1
        in_numbers, in_labels = (words & numeric).sum(), (words & ~numeric).sum()
        # With one column of numbers, a row to predict may just have a stray word there.
        if not labelled and not names_index and in_numbers < 2 and in_labels:
            return at
        if not names_index and (
            in_numbers < max(1, numeric.sum() / 2)
            or (in_numbers == 1 and in_labels and not _fills_few_labels(frame, at))
        ):
            return at
    return max(0, min(MAX_SUBHEADERS, len(frame) - 3))


def _labels_columns_by_number(top: pd.DataFrame) -> bool:
    """Whether the first row holds years where no other row does, or counts the columns: (1), (2), (3)."""
    first = top.iloc[0].dropna().tolist()
    if len(first) >= 3 and first == [f"({n})" for n in range(1, len(first) + 1)]:
        return True
    if sum(bool(YEAR.fullmatch(cell)) for cell in first) < max(2, len(first) - 1):
        return False
    years = top.map(lambda cell: bool(YEAR.fullmatch(str(cell)))).to_numpy()
    alike = top.iloc[1:].map(lambda cell: bool(re.fullmatch("[0-9]{3,4}", str(cell)))).to_numpy()
    return bool(alike[:, years[0]].mean() < 0.2)


def _fills_few_labels(frame: pd.DataFrame, at: int) -> bool:
    """Whether the row has a word in a column that holds only a few labels."""
    return any(
        0 < texts.iloc[at + 1 : 200].nunique() <= len(texts[:200]) / 10
        for _, texts in frame.iloc[:, :200].items()
        if pd.notna(texts.iloc[at])
    )


def _ends_in_footnote(frame: pd.DataFrame, labelled: bool) -> bool:
    """Whether the last row holds only a first cell, which is a sentence or starts with a mark such as *."""
    last = frame.iloc[-1]
    if frame.shape[1] < 3 or last.count() != 1 or pd.isna(last.iloc[0]):
        return False
    text = last.iloc[0]
    words, marked = len(text.split()), not text[0].isalnum()
    is_note = words > 1 or marked
    if not labelled:  # a name or a review may be all that a row to predict has
        above = frame.iloc[:-1, 0].dropna()
        longest = above.str.count(r"\S+").max() if len(above) else 0
        is_note = is_note and longest < 4 and (marked or ":" in text or words > 2 * longest + 1)
    return bool(is_note and not _are_numbers(frame.iloc[-1:, :1]).all())
