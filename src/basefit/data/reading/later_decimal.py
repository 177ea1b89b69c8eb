"""Ambiguous numbers such as `1.234` in new rows or a test set, which may be too few to prove their mark.

A column is read by the first of these that gives one mark:

1. its own values in the new rows;
2. the mark that it had in the table, unless another column proves that the file has changed its locale;
3. the mark that the file's other columns prove.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.data.reading.decimal import (
    DecimalMarks,
    are_numbers,
    decimal_note,
    file_mark_note,
    file_marks,
    marks_by_column,
    marks_in,
    text_columns,
)
from basefit.data.reading.rows import Note, Rows
from basefit.data.values.labels import spelled_as
from basefit.data.values.numbers import OTHER_MARK

# Gives `marks_by_column` of a part of the rows' file that proves a mark, if any does.
FileProofs = Callable[[], pd.DataFrame | None]


@dataclass(frozen=True)
class TableMarks:
    """What a table showed of the way that its numbers are written."""

    marks: DecimalMarks
    missing: Collection[str] = ()  # dataset.na_values, which stay as they are written
    # These keep their mark in a file of another locale, since they had amounts such as 4.321,50.
    fixed: Collection[str] = ()
    # By column, its smallest and largest size. A comma gives way where only a point gives such a size.
    extremes: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def with_table_decimal(
    rows: Rows,
    verbatim: set[str],
    table: TableMarks,
    file_proofs: FileProofs = lambda: None,
) -> Rows:
    """The rows with each ambiguous number rewritten, so that it reads the same whatever is beside it.

    `file_proofs` is called only if the rows prove no mark themselves.
    """
    frame, texts = rows.frame, text_columns(rows, verbatim)
    proofs = block = marks_by_column(frame[texts])
    if file_marks(block) == ["."] and not table.marks:
        texts = list(block.index[~block["."]])  # the usual file, whose other columns need no search
    ambiguous = [name for name in texts if _any_ambiguous(frame[name])]
    if ambiguous and not file_marks(block) and (found := file_proofs()) is not None:
        proofs = found
    file_mark = _only(file_marks(proofs))
    other_locale = file_mark is not None and any(
        table.marks.get(name) == OTHER_MARK[file_mark] for name in proofs.index[proofs[file_mark]]
    )
    kept = {name: mark for name, mark in table.marks.items() if name in table.fixed or not other_locale}
    notes, rewritten = [], {}
    for name in ambiguous:
        written, trained = frame[name], table.marks.get(name, ".")
        if name not in table.marks and name not in block.index and not are_numbers(written):
            continue
        proven = [mark for mark in ".," if name in block.index and block[mark][name]] or marks_in(written)
        if not (mark := _only(proven) or kept.get(name, file_mark)):
            continue
        unproven_comma = mark == "," and not proven and file_mark != ","
        if unproven_comma and _only_point_fits(written, table.extremes.get(name)):
            rewritten[name] = _unambiguous(written, ".", padded=True)
            cause = "since only that is of the column's size in training"
            notes.append(_note(name, _changed(written, rewritten[name]), ".", cause))
            continue
        # A type with the mark "." reads 1.234 as it stands.
        plain = _unambiguous(written, mark, padded="," in (mark, trained))
        if table.missing:
            plain = plain.mask(spelled_as(written, tuple(table.missing)), written)
        rewritten[name], changed = plain, _changed(written, plain)
        if changed.empty:
            continue
        if len(proven) == 1 and mark != trained:
            cause = f"since its other values have the decimal mark '{mark}', unlike the table's"
            notes.append(_note(name, changed, mark, cause))
        elif not proven and name in kept and other_locale:
            cause = "as in the table, though other columns have changed their mark"
            notes.append(_note(name, changed, mark, f"{cause}. If it is a fraction, add a fourth decimal"))
        elif not proven and name not in kept:
            read = _unambiguous(changed, mark)
            examples = read.index[read != changed][:1]
            notes += [file_mark_note(name, changed[row], read[row], mark) for row in examples]
    return rows.with_frame(frame.assign(**rewritten), *notes) if rewritten else rows


def _only(marks: list[str]) -> str | None:
    return marks[0] if len(marks) == 1 else None


def _changed(written: pd.Series, rewritten: pd.Series) -> pd.Series:
    return written[written.notna() & (rewritten != written)]


def _note(name: str, written: pd.Series, mark: str, cause: str) -> Note:
    first = written.iloc[:1]
    return decimal_note(name, first.iloc[0], _unambiguous(first, mark).iloc[0], cause)


def _ambiguous(marks: str) -> str:
    """The pattern of a number with one of these marks before exactly three digits."""
    return rf"^([^0-9]*[1-9][0-9]{{0,2}})[{marks}]([0-9]{{3}})($|[^0-9.,' ]| [^0-9])"


def _only_point_fits(written: pd.Series, extremes: tuple[float, float] | None) -> bool:
    """Whether an ambiguous value is within a factor of ten of these sizes under a decimal point alone."""
    if extremes is None:
        return False
    parts = written.str.extract(_ambiguous(".,")).dropna()
    whole = (parts[0].str.extract("([0-9]+)$")[0] + parts[1]).astype(float)

    def fits(mark: str) -> bool:
        sizes = whole.mask(written[parts.index].str.contains(f"[0-9][{mark}][0-9]"), whole / 1000)
        return bool(sizes.between(extremes[0] / 10, extremes[1] * 10).any())

    return fits(".") and not fits(",")


def _any_ambiguous(written: pd.Series) -> bool:
    return bool(pc.any(pc.match_substring_regex(pa.array(written), _ambiguous(".,"))).as_py())


def _unambiguous(written: pd.Series, decimal: str, padded: bool = False) -> pd.Series:
    """The texts without a thousands mark. If `padded`, a fourth decimal shows that the point is not one."""
    cells = pc.replace_substring_regex(pa.array(written), _ambiguous(OTHER_MARK[decimal]), r"\1\2\3")
    cells = pc.replace_substring_regex(cells, _ambiguous(decimal), rf"\1.\2{'0' * padded}\3")
    return pd.Series(cells, written.index, "str")
