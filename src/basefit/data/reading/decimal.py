"""A file's decimal mark, which settles its columns of values like `1,234` or `1.234`."""

import numpy as np
import pandas as pd

from basefit.data.names import matches
from basefit.data.reading.plain import as_numbers
from basefit.data.values import numbers
from basefit.errors import BasefitError

ROWS_SAMPLED = 200
MARKED, MOSTLY = "[0-9][.,][0-9]", 0.8
# The mark that each column of a file was read by. It is empty unless the file shows a decimal comma.
DecimalMarks = dict[str, str]


def with_file_decimal(
    frame: pd.DataFrame, verbatim: set[str], new: bool = False, well_formed: bool = True
) -> tuple[pd.DataFrame, list[str], DecimalMarks]:
    """Rewrite such columns by the mark that the others show.

    `new` rows are those of a run that stored no marks, and have only its types to fall back on.
    Unless `well_formed`, any digits with marks between them count as numbers, even 13.01.2021.
    """
    texts = text_columns(frame, verbatim)
    proofs = marks_by_column(frame[texts], well_formed)
    shown, unsure = [mark for mark in ".," if proofs[mark].any()], list(proofs.index[~proofs.any(axis=1)])
    if not shown and not new:
        for name in unsure:
            _refuse_dotted_thousands(name, frame[name])
    marks: DecimalMarks = {}
    if "," not in shown and not new:
        # The sample may have missed every comma of a column.
        commas = (name for name in unsure if frame[name].str.contains(",", regex=False).any())
        marks = {name: "," for name in commas if marks_in(frame[name])[:1] == [","]}
    elif not new:
        usual, others = shown[0], [name for name in texts if name not in proofs.index]
        marked = [name for name in others if frame[name].str.contains(MARKED).any()]
        # The sample may have missed the few values of a column that reach a thousand.
        unsure += [name for name in marked if are_numbers(frame[name])]
        marks = {name: usual for name in others if name not in marked}
        marks |= {name: (marks_in(frame[name]) or [usual])[0] for name in unsure}
        marks |= {name: mark for mark in ",." for name in proofs.index[proofs[mark]]}
    if len(shown) != 1:
        return frame, [], marks
    decimal, notes, rewritten = shown[0], [], dict[str, pd.Series]()
    for name in unsure:
        written = frame[name]
        if decimal == "." and not written.str.contains(",").any():
            # As numbers, they are safe from a stored type that would take the point for thousands.
            rewritten |= {name: as_numbers(written)} if new else {}
        elif not marks_in(written):
            plain = written.str.replace(
                rf"([0-9])[{numbers.OTHER_MARK[decimal]}]([0-9])", r"\1\2", regex=True
            )
            rewritten[name] = plain = plain.str.replace(r"([0-9]),([0-9])", r"\1.\2", regex=True)
            # An example of its own could be a sealed row's.
            example = "1,234" if written.str.contains(",").any() else "1.234"
            read = example.replace(numbers.OTHER_MARK[decimal], "").replace(",", ".")
            notes.append(reading_note(name, f"a value like {example}", read, decimal))
    return frame.assign(**rewritten) if rewritten else frame, notes, marks


def reading_note(name: str, written: str, plain: str, decimal: str) -> str:
    return (
        f"In {name!r}, {written} is read as {plain}, since other columns have the decimal "
        f"mark '{decimal}'. dataset.decimal overrules."
    )


def text_columns(frame: pd.DataFrame, verbatim: set[str]) -> list[str]:
    verbatim = verbatim | {found for name in verbatim - set(frame) for found in matches(name, frame.columns)}
    return [name for name, dtype in frame.dtypes.items() if dtype == "str" and name not in verbatim]


def marks_in(written: pd.Series) -> list[str]:
    """The marks that any of these values proves, the commoner first."""
    shown = numbers.marks_shown(numbers.parts_of(written.drop_duplicates())["digits"])
    return sorted(filter(shown.get, shown), key=lambda mark: -shown[mark])


def are_numbers(written: pd.Series) -> bool:
    filled = written.dropna()
    digits = numbers.parts_of(filled.iloc[:: max(1, len(filled) // ROWS_SAMPLED)])["digits"]
    return bool((numbers.fits(digits, ".") | numbers.fits(digits, ",")).mean() > MOSTLY)


def marks_by_column(texts: pd.DataFrame, well_formed: bool = True) -> pd.DataFrame:
    """For each column of numbers with a point or a comma, whether it proves each to be the decimal mark.

    All cells are read at once, since a call for each of a thousand columns costs far more than its cells.
    """
    sample = texts.iloc[:: max(1, len(texts) // ROWS_SAMPLED)]
    cells = pd.Series(sample.to_numpy(object).ravel(), np.tile(sample.columns, len(sample)), "str").dropna()
    cells = cells[cells.str.contains(MARKED).groupby(level=0).transform("any")]
    column, cells = cells.index, cells.reset_index(drop=True)
    digits = numbers.parts_of(cells)["digits"]
    point, comma = numbers.fits(digits, "."), numbers.fits(digits, ",")
    facts = {
        "number": point | comma if well_formed else digits.notna(),
        ".": point & ~comma,
        ",": comma & ~point,
    }
    shares = pd.DataFrame(facts).groupby(column, sort=False).mean()
    return shares.loc[shares["number"] > MOSTLY, [".", ","]] > 0


def _refuse_dotted_thousands(name: str, texts: pd.Series) -> None:
    """`1.674` beside `850`, or in euros, is no ordinary number with three decimals."""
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
