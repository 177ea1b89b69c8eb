"""Inferring a column's type from its values.

The readings are tried in this order: the config's own word, dates, versions, durations, numbers, prose, and
last labels. Words among many measurements all become missing, with a note. Numbers with leading zeros or
with 16 digits are labels, since a float would change them.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, Role, apply_type
from basefit.data.date_inference import as_dates, refuse_year_last
from basefit.data.strays import MAX_STRAYS, glance, share_matches, strays_note
from basefit.data.values import numbers
from basefit.data.values.durations import has_minutes_first, read_durations
from basefit.data.values.labels import (
    BLANKED_BY_PANDAS,
    NO_NUMBER,
    NO_VALUE,
    are_booleans,
    are_versions,
    as_text,
    by_frequency,
    case_matters,
    error_cells,
    label_key,
    padded_codes,
    spelled_as,
)
from basefit.data.values.units import ends_of
from basefit.errors import BasefitError, count, listing

FEW_NUMBERS = 10  # with a word among them, this many distinct numbers are codes
ROWS_PER_CODE = 10  # whole numbers that repeat so often may be codes
FEATURE_ROLES = ("feature", "model")
CODE = r"[A-Za-z]{1,3}[-.]?[0-9][0-9A-Za-z.]*|[0-9]+[A-Z][0-9A-Z]*"  # V57, 12A
Inferred = tuple[ColumnType, list[str]]  # a type, and notes on what it changes


def infer_type(name: str, values: pd.Series, dataset: Dataset, role: Role = "feature") -> Inferred:
    """The type of these values, with a note on each thing that it reads in another way than it is written."""
    has_blanks = values.hasnans
    values = values.dropna() if has_blanks else values
    errors = error_cells(values)
    base = ColumnType("numeric", missing=(*dataset.na_values, *errors), converts=True)
    values = values[~spelled_as(values, base.missing)] if base.missing else values
    column, notes = _inferred(name, values, base, dataset, role)
    if has_blanks and role == "model" and column.kind in ("categorical", "text"):
        # pandas may have made the blanks of these words, which a file to predict then still has.
        unseen = (word for word in BLANKED_BY_PANDAS if not spelled_as(values, [word]).any())
        column = replace(column, missing=(*column.missing, *unseen))
    if role == "time" and column.kind == "numeric":
        notes = []  # the time is read before the seal, so an example could be a sealed row's
    return column, [f"In {name!r}, {listing(errors, 4)} is read as missing."] * bool(errors) + notes


def likely_type(name: str, values: pd.Series, dataset: Dataset) -> ColumnType:
    """The type of a column that is only compared or counted: labels, where `infer_type` would refuse it."""
    try:
        return infer_type(name, values, dataset)[0]
    except BasefitError:
        return infer_type(name, values, replace(dataset, categorical=(name,), text=()))[0]


def _inferred(name: str, values: pd.Series, base: ColumnType, dataset: Dataset, role: Role) -> Inferred:
    if role in FEATURE_ROLES and name in dataset.text:
        return replace(base, kind="text"), []
    if role in FEATURE_ROLES and name in dataset.categorical:
        return _as_labels(name, values, base, dataset)
    if role != "time" and (found := _with_decimal_commas(name, values, base, dataset)):
        return found
    is_number = role == "number" or name in dataset.numeric
    present = values[~spelled_as(values, NO_NUMBER)] if values.dtype == "str" else values
    if not is_number and (found := as_dates(name, present, base, dataset, role)):
        return found
    if not is_number and are_versions(present):
        if role == "time":
            raise BasefitError(
                f"dataset.time={name} counts on after its point, from .9 to .10, so it is no number. Write "
                f"it as dates, such as 2021-10; or for decimals, name it in dataset.numeric."
            )
        column, notes = _as_labels(name, values, base, dataset)
        note = f"{name!r} is read as versions, in which 1.10 is not 1.1. dataset.numeric overrules."
        return column, [note, *notes]
    if found := _as_durations(name, present, base):
        return found
    if role == "time" and not is_number:
        refuse_year_last(name, present)
    number, doubts = _as_numbers(name, present, base, dataset, required=is_number or role == "time")
    if number and (len(present) or is_number or not len(values)):
        dashes = number.notation == "accounting" and values.str.fullmatch(numbers.DASH).any()
        return number, doubts + [f"In {name!r}, a dash is 0, as in accounts."] * bool(dashes)
    if _is_prose(present):
        return replace(base, kind="text"), []
    column, notes = _as_labels(name, values, base, dataset)
    return column, doubts + notes


def _with_decimal_commas(name: str, values: pd.Series, base: ColumnType, dataset: Dataset) -> Inferred | None:
    """A short cut to what `_as_numbers` would find, since a file may have thousands of such columns."""
    if values.dtype != "str" or dataset.decimal == "." or numbers.with_decimal_commas(values) is None:
        return None
    proofs = (text for text in values if "," in text and not re.fullmatch(numbers.TWO_WAYS, text))
    if not (shown := next(proofs, None)):
        return None
    return replace(base, decimal=","), [
        f"{name!r} is read as numbers: {shown} is {float(shown.replace(',', '.')):.12g}."
    ]


def _as_durations(name: str, values: pd.Series, base: ColumnType) -> Inferred | None:
    if values.dtype != "str" or values.empty or not share_matches(values, r"(?i)-?(pt?)?\d.*[:.a-z]", 0.9):
        return None
    some = glance(values)
    if read_durations(some).notna().mean() < 0.8:
        return None
    units = values.drop_duplicates().str.lower().str.replace("^-?[0-9]+([.,][0-9]+)? ?", "", regex=True)
    if units.nunique() == 1 and units.iloc[0].isalpha() and units.iloc[0] not in ("am", "pm"):
        return None  # 142 min is 142
    column = replace(base, notation="duration", unit="min" * has_minutes_first(some))
    typed, unreadable, _ = apply_type(column, values)
    if unreadable > MAX_STRAYS * len(values) or not values.str.contains(r"(?i)[:.][0-9]|[a-ln-z]").any():
        return None
    shown = typed.first_valid_index()
    note = f"{name!r} is read as seconds: {values[shown]} is {typed[shown]:.12g}."
    return column, [*strays_note(name, values[typed.isna()], "time"), note]


def _as_numbers(
    name: str, values: pd.Series, base: ColumnType, dataset: Dataset, required: bool
) -> tuple[ColumnType | None, list[str]]:
    """A numeric type; or None, perhaps with a note on why, unless one is `required`."""
    column, notes = base, []
    if values.dtype != "str":
        found = values.to_numpy()
        if not required and found.dtype.kind == "i" and len(found) and found.min() >= 10**15:
            return None, []  # as in text: too long for a measurement
        column = replace(base, boolean=bool(((found == 0) | (found == 1)).all()), percent=_percent(found))
    elif len(values):
        if not required and not share_matches(values, r"\W*[A-Za-z]{0,3}\W*\d", 0.1):
            return None, []
        if not required and _are_numbers(ends_of(glance(values))[0]).mean() < 0.4:
            return None, []
        sizes = values.value_counts(sort=False)
        texts = pd.Series(sizes.index)
        if not required and texts.str.isdigit().mean() > 0.9 and texts.str.match("0[0-9]+$").any():
            return None, [f"{name!r} has leading zeros, so it is read as codes. dataset.numeric overrules."]
        if not required and texts.str.fullmatch("[0-9]{16,}").all():
            return None, []
        column = _written_as(name, texts, pd.Series(sizes.to_numpy()), base, dataset)
    typed, unreadable, infinite = apply_type(column, values)
    if values.dtype == "str":
        plain = numbers.plain_numbers(values)
        strays, written = values[typed.isna() & plain.isna()], values[typed.notna() & (typed != plain)]
        if not required and (unreadable or len(written)):
            # A few numbers beside 3+ or 5-10 are ordered categories, and beside a word they are codes.
            strict, unlike, _ = apply_type(replace(column, converts=False, percent=None), values)
            if unlike and _are_numbers(glance(values.drop_duplicates())).sum() <= FEW_NUMBERS:
                return None, []
            if unreadable and (strict.nunique() <= FEW_NUMBERS or _are_labels(strays, typed.dropna())):
                doubt = (
                    f"{name!r} mixes numbers with {count(unreadable, 'other value')} "
                    f"({listing(strays.unique(), 3)}), so it is read as categories. dataset.numeric or "
                    "dataset.na_values overrules."
                )
                return None, [doubt] * (strict.nunique() > FEW_NUMBERS)
        notes += strays_note(name, strays, "number")
        if len(written):
            some = glance(written)  # one example of each way of writing them
            shown = some[~some.str.replace("[-0-9.,' ]", "", regex=True).duplicated()]
            examples = (f"{text} is {typed[row]:.12g}" for row, text in shown[:3].items())
            notes.append(f"{name!r} is read as numbers: {', '.join(examples)}.")
    if infinite:
        notes.append(f"{name!r} has {count(infinite, 'infinite value')}, treated as missing.")
    return column, notes


def _are_numbers(texts: pd.Series) -> pd.Series:
    return numbers.parts_of(numbers.written_out(texts))["digits"].notna()


def _are_labels(strays: pd.Series, read: pd.Series) -> bool:
    """Whether the texts among these numbers show them all to be labels, and do not just stand for missing."""
    total, sizes = len(strays) + len(read), strays.value_counts()
    whole, repeats = (read % 1 == 0).all(), len(read) / max(read.nunique(), 1)
    could_be_codes = whole and repeats >= ROWS_PER_CODE
    if len(strays) > max(MAX_STRAYS * total, 1):
        # Measurements stay numbers beside a few words, however often those stand.
        return bool(could_be_codes or len(sizes) > FEW_NUMBERS or len(strays) > len(read))
    lettered = strays.str.fullmatch(CODE).sum() >= max(3, total / 500)
    initials = ((sizes >= 3) & sizes.index.str.fullmatch("[A-Z]{1,3}")).sum() > 1
    return bool((lettered and (whole or repeats >= 2)) or (initials and could_be_codes))


def _percent(bare: np.ndarray) -> float | None:
    """What 1% is among these numbers: they are shares of 1, or of 100, or it cannot be told."""
    sizes = np.abs(bare[:: max(1, len(bare) // 1000)])
    if not len(sizes := sizes[sizes > 0]):
        return None
    return 0.01 if (sizes <= 1).mean() >= 0.9 else 1.0 if (sizes > 2).mean() > 0.5 else None


def _written_as(
    name: str, texts: pd.Series, rows: pd.Series, base: ColumnType, dataset: Dataset
) -> ColumnType:
    """The notation, unit and decimal mark of these distinct texts, each of which stands in so many `rows`."""
    notation = "amount" if numbers.are_amounts(texts, varied=len(texts) > FEW_NUMBERS) else None
    parts = numbers.parts_of(numbers.written_out(numbers.spelled_out(texts)) if notation else texts)
    units = rows.groupby(parts["unit"].where(parts["digits"].notna())).sum()
    marked = units.drop("", errors="ignore")
    unit = str(marked.idxmax()) if len(marked) else ""
    bare = units.get("", 0) - rows[(parts["digits"] == "0") & (parts["unit"] == "")].sum()
    decimal = dataset.decimal or _decimal(name, texts, parts, unit)
    amounts = numbers.read_numbers(parts["digits"].dropna(), decimal, "")
    plain, in_unit = (amounts[parts["unit"] == written] for written in ("", unit))
    mixed = unit and bare > MAX_STRAYS * rows.sum() and (unit[0].isalpha() or unit == "%")
    if mixed and not (
        bare < rows.sum() / 2 and in_unit.median() / 3 <= plain.median() <= 3 * in_unit.median()
    ):
        unit = ""  # 900 beside 1.2 kg, or 0.5 beside 50%: not one scale
    in_brackets = (parts["negative"] & texts.str.contains("(", regex=False)).any()
    if in_brackets and not texts.str.fullmatch("[^1-9]*0[^1-9]*").any() and (notation or not unit):
        notation = "accounting"
    elif (
        not notation and len(unit) > 1 and read_durations(pd.Series([f"1 {unit}"], dtype="str")).notna().all()
    ):
        notation = "time unit"
    percent = None if unit else _percent(plain.to_numpy())
    return replace(base, notation=notation, unit=unit, decimal=decimal, percent=percent)


def _decimal(name: str, texts: pd.Series, parts: pd.DataFrame, unit: str) -> str:
    """The decimal mark that these texts prove. If a value needs one and none is proven, it is refused."""
    shown = numbers.marks_shown(parts["digits"])
    unsure = texts[parts["digits"].str.fullmatch(numbers.TWO_WAYS)]
    if all(shown.values()) and len(unsure) and min(shown.values()) > MAX_STRAYS * max(shown.values()):
        raise BasefitError(
            f"{name!r} has both decimal points and decimal commas, so {unsure.iloc[0]} can be read two ways. "
            "Set dataset.decimal=. or 'dataset.decimal=\",\"'."
        )
    if any(shown.values()):
        return max(shown, key=shown.__getitem__)
    commas = unsure[unsure.str.contains(",")]
    if len(commas) and unit.upper() not in numbers.POINT_CURRENCIES:
        raise BasefitError(
            f"{name!r} holds {commas.iloc[0]}, and nothing shows whether its comma marks thousands or "
            "decimals. Set dataset.decimal=. for thousands, or 'dataset.decimal=\",\"' for decimals."
        )
    return "."


def _is_prose(values: pd.Series) -> bool:
    """Whether the values have several words each, and are too varied to be labels."""
    if values.dtype != "str" or values.empty:
        return False
    some, distinct = glance(values), values.nunique()
    # Scripts without spaces have about two characters to a word.
    unspaced = some.str.count("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]").mean() / 2
    words = max(some.str.count(r"\S+").mean(), unspaced)
    varied = distinct > 0.3 * len(values)
    return bool((words >= 3 and distinct >= 20 and varied) or (words >= 6 and (distinct >= 100 or varied)))


def _as_labels(name: str, values: pd.Series, base: ColumnType, dataset: Dataset) -> Inferred:
    spellings = by_frequency(as_text(values))
    keys = label_key(spellings)
    boolean = are_booleans(set(keys.dropna())) if len(keys) < 50 else False
    if case_matters(spellings, keys):
        return replace(base, kind="categorical", cased=True), []
    column, notes = replace(base, kind="categorical", boolean=boolean, codes=padded_codes(keys)), []
    labels = apply_type(column, spellings)[0].astype("str") if boolean else keys.mask(keys.isin(NO_VALUE))
    if len(gone := spellings[labels.isna()]):
        notes.append(f"In {name!r}, {listing(gone, 4)} is read as missing.")
    usual = spellings.groupby(labels).transform("first")
    if (merged := labels.notna() & (usual != spellings)).any():
        pairs = (f"{one!r} as {other!r}" for one, other in zip(spellings[merged], usual[merged], strict=True))
        notes.append(f"Labels of {name!r} that differ only in spelling are merged: {listing(pairs, 3)}.")
    if name == dataset.segment:
        column = replace(column, spellings=tuple(usual.dropna().unique()))
    return column, notes
