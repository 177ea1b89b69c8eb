"""A file's decimal mark, by which ambiguous numbers such as `1,234` or `1.234` are read.

A value *proves* a mark if it is well formed under that mark alone, as 12,5 and 1,234.5 are. Columns that
prove nothing follow the rest of their file. `later_decimal` reads rows that come after the table.
"""

import numpy as np
import pandas as pd

from basefit.data.names import matches
from basefit.data.reading.plain import as_numbers
from basefit.data.reading.rows import Note, Rows
from basefit.data.values import numbers
from basefit.errors import BasefitError

ROWS_SAMPLED = 200
MARK_BETWEEN_DIGITS = "[0-9][.,][0-9]"
MIN_NUMBER_SHARE = 0.8  # of a column's values, for it to count as numbers
REDACTED = "Numbers that can be read two ways follow the decimal mark that the file or the table shows."
# The mark that each column of a file was read by. It is empty unless the file shows a decimal comma.
DecimalMarks = dict[str, str]


def with_file_decimal(rows: Rows, verbatim: set[str]) -> tuple[Rows, DecimalMarks]:
    """The rows with their ambiguous columns read by the file's mark, and the marks to store with the run.

    The `verbatim` columns are neither asked nor changed.
    """
    frame, texts = rows.frame, text_columns(rows, verbatim)
    proofs = marks_by_column(frame[texts])
    proven, ambiguous = file_marks(proofs), _ambiguous_columns(proofs)
    if not proven:
        for name in ambiguous:
            _refuse_dotted_thousands(name, frame[name])
    if "," in proven:
        usual, others = proven[0], [name for name in texts if name not in proofs.index]
        marked = [name for name in others if frame[name].str.contains(MARK_BETWEEN_DIGITS).any()]
        # The sample may have missed the few values of a column that reach a thousand.
        ambiguous += [name for name in marked if are_numbers(frame[name])]
        marks = {name: usual for name in others if name not in marked}
        marks |= {name: (marks_in(frame[name]) or [usual])[0] for name in ambiguous}
        marks |= {name: mark for mark in ",." for name in proofs.index[proofs[mark]]}
    else:
        # The sample may have missed every value of a column that proves a comma.
        with_commas = (name for name in ambiguous if _has_commas(frame[name]))
        marks = {name: "," for name in with_commas if marks_in(frame[name])[:1] == [","]}
    return _read_by(proven[0], rows, ambiguous) if len(proven) == 1 else rows, marks


def with_rows_decimal(rows: Rows, verbatim: set[str], well_formed: bool) -> Rows:
    """New rows read by the mark that they prove themselves, for a run that has no marks of its table."""
    frame = rows.frame
    proofs = marks_by_column(frame[text_columns(rows, verbatim)], well_formed)
    proven, ambiguous = file_marks(proofs), _ambiguous_columns(proofs)
    if len(proven) != 1:
        return rows
    # As numbers, they are safe from a stored type that would take the point for thousands.
    plain = {n: as_numbers(frame[n]) for n in ambiguous if proven == ["."] and not _has_commas(frame[n])}
    rows = _read_by(proven[0], rows, ambiguous)
    return rows.with_frame(rows.frame.assign(**plain)) if plain else rows


def _read_by(decimal: str, rows: Rows, names: list[str]) -> Rows:
    """The rows with a decimal point and no thousands mark in those of these columns that prove no mark."""
    thousands, notes, rewritten = numbers.OTHER_MARK[decimal], [], {}
    for name in names:
        written = rows.frame[name]
        if (decimal == "." and not _has_commas(written)) or marks_in(written):
            continue
        plain = written.str.replace(rf"([0-9])[{thousands}]([0-9])", r"\1\2", regex=True)
        rewritten[name] = plain.str.replace(r"([0-9]),([0-9])", r"\1.\2", regex=True)
        # An example from the column could be a sealed row's.
        example = "1,234" if _has_commas(written) else "1.234"
        read = example.replace(thousands, "").replace(",", ".")
        notes.append(file_mark_note(name, f"a value like {example}", read, decimal))
    return rows.with_frame(rows.frame.assign(**rewritten), *notes) if rewritten else rows


def decimal_note(name: str, written: str, read: str, cause: str) -> Note:
    """A note on how an ambiguous number in this column is read, and why."""
    return Note(f"In {name!r}, {written} is read as {read}, {cause}.", REDACTED, name)


def file_mark_note(name: str, written: str, read: str, decimal: str) -> Note:
    """A `decimal_note` for a column that follows the rest of its file."""
    cause = f"since other columns have the decimal mark '{decimal}'. dataset.decimal overrules"
    return decimal_note(name, written, read, cause)


def text_columns(rows: Rows, verbatim: set[str]) -> list[str]:
    """The columns that a decimal mark may apply to: text that is neither `verbatim` nor stored as numbers."""
    frame, skipped = rows.frame, verbatim | rows.native
    skipped |= {found for name in skipped - set(frame) for found in matches(name, frame.columns)}
    return [name for name, dtype in frame.dtypes.items() if dtype == "str" and name not in skipped]


def marks_in(written: pd.Series) -> list[str]:
    """The marks that any of these values proves, the commoner first."""
    shown = numbers.marks_shown(numbers.parts_of(written.drop_duplicates())["digits"])
    return sorted(filter(shown.get, shown), key=lambda mark: -shown[mark])


def are_numbers(written: pd.Series) -> bool:
    """Whether most of a sample of these texts are numbers under either mark."""
    filled = written.dropna()
    digits = numbers.parts_of(filled.iloc[:: max(1, len(filled) // ROWS_SAMPLED)])["digits"]
    return bool((numbers.fits(digits, ".") | numbers.fits(digits, ",")).mean() > MIN_NUMBER_SHARE)


def marks_by_column(texts: pd.DataFrame, well_formed: bool = True) -> pd.DataFrame:
    """A row for each column of numbers with a mark in them, saying whether its sample proves "." and ",".

    Unless `well_formed`, any digits with marks between them count as numbers, even 13.01.2021.
    All cells are read at once, since a call for each of a thousand columns costs far more than its cells.
    """
    sample = texts.iloc[:: max(1, len(texts) // ROWS_SAMPLED)]
    cells = pd.Series(sample.to_numpy(object).ravel(), np.tile(sample.columns, len(sample)), "str").dropna()
    cells = cells[cells.str.contains(MARK_BETWEEN_DIGITS).groupby(level=0).transform("any")]
    column, cells = cells.index, cells.reset_index(drop=True)
    digits = numbers.parts_of(cells)["digits"]
    point, comma = numbers.fits(digits, "."), numbers.fits(digits, ",")
    facts = {
        "number": point | comma if well_formed else digits.notna(),
        ".": point & ~comma,
        ",": comma & ~point,
    }
    shares = pd.DataFrame(facts).groupby(column, sort=False).mean()
    return shares.loc[shares["number"] > MIN_NUMBER_SHARE, [".", ","]] > 0


def file_marks(proofs: pd.DataFrame) -> list[str]:
    """The marks that any column proves, given `marks_by_column`; the point first."""
    return [mark for mark in ".," if proofs[mark].any()]


def _ambiguous_columns(proofs: pd.DataFrame) -> list[str]:
    return list(proofs.index[~proofs.any(axis=1)])


def _has_commas(written: pd.Series) -> bool:
    return bool(written.str.contains(",", regex=False).any())


def _refuse_dotted_thousands(name: str, texts: pd.Series) -> None:
    """Refuses `1.674` beside `850`, or in euros, where the point may well mark thousands."""
    if not texts.str.contains("^[^.]*[0-9]{3}[^.]*$|€|(?i:eur)").any():
        return
    parts = numbers.parts_of(texts.dropna().drop_duplicates())
    digits = parts["digits"].dropna()
    dotted = digits[digits.str.contains(".", regex=False)]
    if dotted.empty or not dotted.str.fullmatch(numbers.TWO_WAYS).all():
        return
    if digits.str.fullmatch("[0-9]{3}").any() or parts["unit"].isin(["€", "eur"]).any():
        raise BasefitError(
            f"{name!r} holds {dotted.iloc[0]}, "
            "and nothing shows whether its point marks thousands or decimals. "
            "Set 'dataset.decimal=\",\"' for thousands, or dataset.decimal=. for decimals."
        )
