"""Which type a column's values suggest."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.values import dates, numbers
from basefit.data.values.labels import NO_NUMBER, NO_VALUE, are_booleans, as_text, label_key, spelled_as
from basefit.errors import BasefitError, count, listing

MOST_STRAYS = 0.05
FEW_NUMBERS = 10  # with a word among them, this many are codes
GLANCE = 300
Inferred = tuple[ColumnType, list[str]]


def infer_type(name: str, values: pd.Series, dataset: Dataset, role: str = "feature") -> Inferred:
    """The type, and notes on all that it changes. `role` is feature, time or number."""
    blank = ColumnType("numeric", missing=dataset.na_values)
    values = values.dropna()
    values = values[~spelled_as(values, dataset.na_values)] if dataset.na_values else values
    if role == "feature" and name in dataset.text:
        return replace(blank, kind="text"), []
    if role == "feature" and name in dataset.categorical:
        return _as_labels(name, values, blank, dataset)
    is_number = role == "number" or name in dataset.numeric
    present = values[~spelled_as(values, NO_NUMBER)] if values.dtype == "str" else values
    if not is_number and (found := _as_dates(name, present, blank, dataset, role)):
        return found
    if role == "time" and not is_number:
        _refuse_year_last(name, present)
    number, doubts = _as_numbers(name, present, blank, dataset, must=is_number or role == "time")
    if number and (len(present) or is_number or not len(values)):
        return number, doubts
    if _is_prose(present):
        return replace(blank, kind="text"), []
    column, notes = _as_labels(name, values, blank, dataset)
    return column, doubts + notes


def _glance(values: pd.Series) -> pd.Series:
    return values.iloc[:: max(1, len(values) // GLANCE)]


def _mostly(texts: pd.Series, pattern: str, share: float) -> bool:
    """A quick look that spares most columns the full reading."""
    return bool(np.mean([bool(re.match(pattern, text)) for text in _glance(texts).tolist()]) >= share)


def _as_dates(
    name: str, values: pd.Series, blank: ColumnType, dataset: Dataset, role: str
) -> Inferred | None:
    if values.empty:
        return None
    told = dataset.date_format and (role == "time" or values.dtype == "str")
    if values.dtype != "str" and not told and not 19000101 <= values.min() <= values.max() <= 21001231:
        return None
    texts = as_text(values)
    glance = _glance(texts)
    if not told and not _mostly(texts, r"(?s)(?=.{6,50}$).*\d\d", 0.5):
        return None
    for date_format in dict.fromkeys([dataset.date_format if told else None, None]):
        column = replace(blank, kind="datetime", date_format=date_format)
        first_order = dates.possible_orders(glance)[0]
        if apply_type(replace(column, order=first_order), glance)[0].notna().mean() > 0.5:
            break
        if date_format and role == "time":
            raise BasefitError(
                f"dataset.date_format={date_format} does not fit {name!r}, "
                f"which holds {listing(texts.unique(), 3)}."
            )
    else:
        return None
    distinct = texts.drop_duplicates()
    orders = ["ymd"] if date_format else dates.possible_orders(distinct)
    column = replace(column, order=orders[0], local=dates.keeps_wall_clock(distinct))
    typed, unreadable, _ = apply_type(column, texts)
    strays = texts[typed.isna()]
    notes = _strays_note(name, strays, "date")
    clash = not date_format and strays.str.match(dates.YEAR_LAST).any() and _turned(strays, column)
    if len(orders) > 1 or clash:
        example = (strays if clash else distinct[distinct.str.match(dates.YEAR_LAST)]).iloc[0]
        fixes = " or ".join(override("dataset.date_format", _like(example, o)) for o in dates.ORDER_FORMATS)
        doubt = f"{name!r} does not settle whether the day or the month comes first (as in {example})."
        if role == "time":
            raise BasefitError(f"{doubt} Set {fixes}.")
        notes.append(f"{doubt} It is read {'day' if column.order == 'dmy' else 'month'} first; set {fixes}.")
    too_many = unreadable > (0 if values.dtype != "str" else MOST_STRAYS * len(values))
    if too_many and role == "time" and values.dtype == "str" and not texts.str.isdigit().all():
        raise BasefitError(
            f"dataset.time={name} has {count(unreadable, 'value')} that cannot be read as dates, such as "
            f"{listing(strays.unique(), 3)}. Set dataset.date_format, or name them in dataset.na_values."
        )
    return None if too_many else (column, notes)


def _refuse_year_last(name: str, values: pd.Series) -> None:
    """As numbers, 3.2021 or 15032021 would be ordered by their month or day."""
    texts = as_text(_glance(values))
    year_first = texts.str.fullmatch(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])([0-9]{2})?").all()
    if texts.str.fullmatch(r"[0-9]{1,4}\.?(19|20)[0-9]{2}").all() and not year_first:
        raise BasefitError(
            f"dataset.time={name} holds {listing(texts.unique(), 3)}, "
            "which look like dates that end in their year. "
            "Set dataset.date_format, such as %m.%Y or %d%m%Y; or name it in dataset.numeric."
        )


def _turned(strays: pd.Series, column: ColumnType) -> bool:
    """Whether some values are dates only with day and month the other way round."""
    other = replace(column, order="mdy" if column.order == "dmy" else "dmy")
    return bool(apply_type(other, strays)[0].notna().any())


def _like(example: str, order: str) -> str:
    """The strptime format of the example, in this order."""
    day, _, clock = example.partition(" ")
    mark = next((mark for mark in "/.-" if mark in day), "/")
    date_format = dates.ORDER_FORMATS[order].replace("/", mark)
    date_format = date_format if len(day.split(mark)[-1]) == 4 else date_format.replace("%Y", "%y")
    time_format = ":".join(["%H", "%M", "%S"][: clock.count(":") + 1])
    if clock.lower().endswith("m"):
        time_format = time_format.replace("%H", "%I") + " %p"
    return f"{date_format} {time_format}" if clock else date_format


def _as_numbers(
    name: str, values: pd.Series, blank: ColumnType, dataset: Dataset, must: bool
) -> tuple[ColumnType | None, list[str]]:
    column, notes = blank, []
    if values.dtype == "str" and len(values):
        if not must and not _mostly(values, r"\W*[A-Za-z]{0,3}\W*\d", 0.4):
            return None, []
        if not must and numbers.parts_of(_glance(values))["digits"].notna().mean() < 0.4:
            return None, []
        sizes = values.value_counts(sort=False)
        texts = pd.Series(sizes.index)
        if not must and texts.str.isdigit().mean() > 0.9 and texts.str.match("0[0-9]+$").any():
            return None, [f"{name!r} has leading zeros, so it is read as codes. dataset.numeric overrules."]
        if not must and texts.str.fullmatch("[0-9]{16,}").all():
            return None, []
        parts = numbers.parts_of(texts)
        units = pd.Series(sizes.to_numpy()).groupby(parts["unit"].where(parts["digits"].notna())).sum()
        marked = units.drop("", errors="ignore")
        unit = str(marked.idxmax()) if len(marked) else ""
        bare = units.get("", 0) - sizes.get("0", 0)
        if unit and bare > MOST_STRAYS * len(values) and (unit[0].isalpha() or unit == "%"):
            unit = ""  # 900 beside 1.2k, or 0.5 beside 50%: not one scale
        column = replace(blank, unit=unit, decimal=dataset.decimal or _decimal(name, texts, parts, unit))
    typed, unreadable, infinite = apply_type(column, values)
    if values.dtype == "str":
        strays = values[typed.isna() & ~values.str.fullmatch(numbers.PLAIN)]
        many = typed.nunique() > FEW_NUMBERS
        if not must and unreadable and (unreadable > max(MOST_STRAYS * len(values), 1) or not many):
            doubt = (
                f"{name!r} mixes numbers with {count(unreadable, 'other value')} "
                f"({listing(strays.unique(), 3)}), "
                "so it is read as categories. dataset.numeric or dataset.na_values overrules."
            )
            return None, [doubt] * many
        notes += _strays_note(name, strays, "number")
        written = values[typed.notna() & (typed != numbers.plain_numbers(values))]
        if len(written):
            notes.append(f"{name!r} is read as numbers: {written.iloc[0]} is {typed[written.index[0]]:.12g}.")
    if infinite:
        notes.append(f"{name!r} has {count(infinite, 'infinite value')}, treated as missing.")
    return column, notes


def _decimal(name: str, texts: pd.Series, parts: pd.DataFrame, unit: str) -> str:
    shown = numbers.marks_shown(parts["digits"])
    unsure = texts[parts["digits"].str.fullmatch(numbers.TWO_WAYS)]
    if all(shown.values()) and len(unsure) and min(shown.values()) > MOST_STRAYS * max(shown.values()):
        raise BasefitError(
            f"{name!r} has both decimal points and decimal commas, so {unsure.iloc[0]} can be read two ways. "
            "Set dataset.decimal=. or 'dataset.decimal=\",\"'."
        )
    if any(shown.values()):
        return max(shown, key=shown.__getitem__)
    commas = unsure[unsure.str.contains(",")]
    if len(commas) and unit.upper() not in numbers.POINT_CURRENCIES:
        raise BasefitError(
            f"{name!r} holds {commas.iloc[0]}, "
            "and nothing shows whether its comma marks thousands or decimals. "
            "Set dataset.decimal=. for thousands, or 'dataset.decimal=\",\"' for decimals."
        )
    return "."


def _strays_note(name: str, strays: pd.Series, kind: str) -> list[str]:
    note = f"{name!r} has {count(len(strays), 'value')} that cannot be read as a {kind}, treated as missing"
    return [f"{note}: {listing(strays.unique(), 4)}."] if len(strays) else []


def _is_prose(values: pd.Series) -> bool:
    if values.dtype != "str" or values.empty:
        return False
    glance, distinct = _glance(values), values.nunique()
    # Scripts without spaces have about two characters to a word.
    unspaced = glance.str.count("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]").mean() / 2
    words = max(glance.str.count(r"\S+").mean(), unspaced)
    varied = distinct > 0.3 * len(values)
    return bool((words >= 3 and distinct >= 20 and varied) or (words >= 6 and (distinct >= 100 or varied)))


def _as_labels(name: str, values: pd.Series, blank: ColumnType, dataset: Dataset) -> Inferred:
    sizes = as_text(values).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings = pd.Series(sizes.index)
    keys = label_key(spellings)
    boolean = are_booleans(set(keys[~keys.isin(NO_NUMBER)].dropna())) if len(keys) < 50 else False
    column, notes = replace(blank, kind="categorical", boolean=boolean), []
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
