"""Values like `1,234` or `1.234` in new rows or a test set, which may be too few to show their mark."""

from collections.abc import Callable, Collection, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.data.reading.decimal import (
    DecimalMarks,
    are_numbers,
    marks_by_column,
    marks_in,
    reading_note,
    text_columns,
)
from basefit.data.values.labels import spelled_as
from basefit.data.values.numbers import OTHER_MARK


def with_table_decimal(
    frame: pd.DataFrame,
    verbatim: set[str],
    stored: DecimalMarks,
    missing: Collection[str] = (),
    elsewhere: Callable[[], pd.DataFrame | None] = lambda: None,
    firm: Collection[str] = (),
    extremes: Mapping[str, tuple[float, float]] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Such values, written so that they can be read in only one way, whatever rows are beside them.

    A column keeps the mark that it had in the table, unless the file proves to come from another locale.
    A `firm` one had thousands and a comma of its own, so only its own values can turn it.
    A comma yields where only the other reading suits the column's `extremes`.
    Where these rows prove no mark, `elsewhere` gives `marks_by_column` of a part of their file that does.
    """
    texts = text_columns(frame, verbatim)
    proofs = own = marks_by_column(frame[texts])
    if own["."].any() and not own[","].any() and not stored:
        texts = list(own.index[~own["."]])  # the usual file, whose other columns need no search
    doubtful = [name for name in texts if _in_doubt(frame[name])]
    if doubtful and not own.any(axis=None) and (found := elsewhere()) is not None:
        proofs = found
    shown = [mark for mark in ".," if proofs[mark].any()]
    of_file = shown[0] if len(shown) == 1 else None
    turned = of_file and any(stored.get(n) == OTHER_MARK[of_file] for n in proofs.index[proofs[of_file]])
    usual = {name: mark for name, mark in stored.items() if name in firm or not turned}
    notes, rewritten = [], {}
    for name in doubtful:
        written, before = frame[name], stored.get(name, ".")
        if name not in stored and name not in own.index and not are_numbers(written):
            continue
        proven = [mark for mark in ".," if name in own.index and own[mark][name]] or marks_in(written)
        if not (mark := proven[0] if len(proven) == 1 else usual.get(name, of_file)):
            continue
        sizes = (extremes or {}).get(name) if mark == "," and not proven and of_file != "," else None
        if sizes and not _suits(written, ",", sizes) and _suits(written, ".", sizes):
            rewritten[name] = _one_way(written, ".", padded=True)
            doubts = written[written.notna() & (rewritten[name] != written)]
            notes.append(_note(name, doubts, ".", "since only that is of the column's size in training"))
            continue
        # A type with the mark "." reads 1.234 as it stands.
        plain = _one_way(written, mark, padded="," in (mark, before))
        plain = plain.mask(spelled_as(written, tuple(missing)), written) if missing else plain
        rewritten[name], changed = plain, written[written.notna() & (plain != written)]
        if changed.empty:
            continue
        if name in usual and not proven and turned:
            cause = "as in the table, though other columns have changed their mark"
            notes.append(f"{_note(name, changed, mark, cause)} If it is a fraction, add a fourth decimal.")
        elif len(proven) == 1 and mark != before:
            cause = f"since its other values have the decimal mark '{mark}', unlike the table's"
            notes.append(_note(name, changed, mark, cause))
        elif not proven and name not in usual:
            read = _one_way(changed, mark)
            examples = read.index[read != changed][:1]
            notes += [reading_note(name, changed[row], read[row], mark) for row in examples]
    return frame.assign(**rewritten) if rewritten else frame, notes


def _note(name: str, written: pd.Series, mark: str, cause: str) -> str:
    first = written.iloc[:1]
    return f"In {name!r}, {first.iloc[0]} is read as {_one_way(first, mark).iloc[0]}, {cause}."


def _two_ways(marks: str) -> str:
    return rf"^([^0-9]*[1-9][0-9]{{0,2}})[{marks}]([0-9]{{3}})($|[^0-9.,' ]| [^0-9])"


def _suits(written: pd.Series, mark: str, extremes: tuple[float, float]) -> bool:
    """Whether any of the values in doubt, so read, is within a factor of ten of the column's sizes."""
    parts = written.str.extract(_two_ways(".,")).dropna()
    whole = (parts[0].str.extract("([0-9]+)$")[0] + parts[1]).astype(float)
    sizes = whole.mask(written[parts.index].str.contains(f"[0-9][{mark}][0-9]"), whole / 1000)
    return bool(sizes.between(extremes[0] / 10, extremes[1] * 10).any())


def _in_doubt(written: pd.Series) -> bool:
    return bool(pc.any(pc.match_substring_regex(pa.array(written), _two_ways(".,"))).as_py())


def _one_way(written: pd.Series, decimal: str, padded: bool = False) -> pd.Series:
    """Without the mark of thousands. A fourth decimal shows that the other mark is not one."""
    cells = pc.replace_substring_regex(pa.array(written), _two_ways(OTHER_MARK[decimal]), r"\1\2\3")
    cells = pc.replace_substring_regex(cells, _two_ways(decimal), rf"\1.\2{'0' * padded}\3")
    return pd.Series(cells, written.index, "str")
