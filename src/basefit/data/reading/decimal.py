"""A file's decimal mark, which settles its columns of values like `1,234` or `1.234`."""

import re

import pandas as pd

from basefit.data.reading.plain import as_numbers
from basefit.data.values import numbers
from basefit.errors import BasefitError


def with_file_decimal(
    frame: pd.DataFrame, verbatim: set[str], new: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Rewrite such columns by the mark that the others show. `new` rows have stored types to fall back on."""
    shown, unsure = set[str](), []
    for name, texts in frame.iloc[:: max(1, len(frame) // 200)].items():
        if name not in verbatim and (marks := _marks_in(texts)) is not None:
            shown |= marks
            unsure += [name] * (not marks)
    if not shown and not new:
        for name in unsure:
            _refuse_dotted_thousands(name, frame[name])
    if len(shown) != 1:
        return frame, []
    decimal, notes = shown.pop(), []
    for name in unsure:
        texts = frame[name]
        if decimal == "." and not texts.str.contains(",").any():
            # As numbers, they are safe from a stored type that would take the point for thousands.
            frame = frame.assign(**{name: as_numbers(texts)}) if new else frame
            continue
        if any(numbers.marks_shown(numbers.parts_of(texts.drop_duplicates())["digits"]).values()):
            continue
        plain = texts.str.replace(rf"([0-9])[{numbers.OTHER_MARK[decimal]}]([0-9])", r"\1\2", regex=True)
        frame = frame.assign(**{name: plain.str.replace(r"([0-9]),([0-9])", r"\1.\2", regex=True)})
        row = (frame[name] != texts.fillna("")).where(texts.notna(), False).idxmax()
        notes.append(
            f"In {name!r}, {texts[row]} is read as {frame[name][row]}, since other columns have the decimal "
            f"mark '{decimal}'. dataset.decimal overrules."
        )
    return frame, notes


def _refuse_dotted_thousands(name: str, texts: pd.Series) -> None:
    """`1.674` beside `850`, or in euros, is no ordinary number with three decimals."""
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


def _marks_in(texts: pd.Series) -> set[str] | None:
    """The decimal marks that a column proves; None unless it holds numbers with a point or a comma."""
    cells = [text for text in texts.tolist() if isinstance(text, str)]
    if not re.search("[0-9][.,][0-9]", "\n".join(cells)):
        return None
    if all(re.fullmatch(r"-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))", text) for text in cells[:5]):
        return {"."}
    digits = numbers.parts_of(texts.dropna())["digits"]
    if digits.notna().mean() <= 0.8:
        return None
    return {mark for mark, n in numbers.marks_shown(digits).items() if n}
