"""Which rows of two tables have the same key, however each spells it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType
from basefit.data.join.date_keys import dates_respelled
from basefit.data.values.labels import NO_VALUE, as_text, fold, key_of, spelled_as
from basefit.data.values.numbers import OTHER_MARK, TWO_WAYS, fits, marks_shown
from basefit.errors import BasefitError, count
from basefit.findings import Finding

MARKED_NUMBER = r"[+-]?[0-9]+(?:[.,' ][0-9]+)+"


@dataclass(frozen=True)
class KeyCodes:
    """Each row's key as a number below `size`; -1 where it is blank, or is not among theirs."""

    ours: np.ndarray
    theirs: np.ndarray
    size: int
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    by_column: tuple[np.ndarray, ...] = ()  # `ours`, for each key column alone


def key_codes(
    ours: list[pd.Series],
    theirs: list[pd.Series],
    name: str,
    dataset: Dataset,
    options: Dataset,
    types: Mapping[str, ColumnType],
    numeric: bool,
    quotable: np.ndarray,
) -> KeyCodes:
    """Codes that are equal where the key columns of the two tables name the same thing.

    With `numeric`, 1,000 and 1000,0 are the key 1000, and a time matches its day.
    Notes take their examples from the `quotable` rows of ours.
    """
    columns = [
        _column_codes(key, other, name, dataset, options, types.get(str(key.name)), numeric, quotable)
        for key, other in zip(ours, theirs, strict=True)
    ]
    return replace(reduce(_combined, columns), by_column=tuple(codes.ours for codes in columns))


def _combined(first: KeyCodes, second: KeyCodes) -> KeyCodes:
    def paired(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
        return np.where((major < 0) | (minor < 0), -1, major * second.size + minor)

    ours, theirs = paired(first.ours, second.ours), paired(first.theirs, second.theirs)
    codes, distinct = pd.factorize(theirs)
    return KeyCodes(
        np.where(ours < 0, -1, pd.Index(distinct).get_indexer(ours)),
        np.where(theirs < 0, -1, codes),
        len(distinct),
        first.notes + second.notes,
        first.findings + second.findings,
    )


def _column_codes(
    ours: pd.Series,
    theirs: pd.Series,
    name: str,
    dataset: Dataset,
    options: Dataset,
    stored: ColumnType | None,
    numeric: bool,
    quotable: np.ndarray,
) -> KeyCodes:
    their_rows, found = theirs.factorize()
    their_keys = pd.Series(found, name=theirs.name)
    if ours.dtype == theirs.dtype == np.int64:
        codes = np.where(spelled_as(ours, dataset.na_values), -1, found.get_indexer(ours))
        blank = spelled_as(their_keys, dataset.na_values)
        their_rows = np.where(blank[their_rows], -1, their_rows) if blank.any() else their_rows
        return KeyCodes(codes, their_rows, len(their_keys))
    our_rows, found = ours.factorize()
    our_keys, their_keys = _spelled(pd.Series(found, name=ours.name), numeric), _spelled(their_keys, numeric)
    our_keys, their_keys = dates_respelled(
        our_keys, their_keys, name, dataset, options, stored, within=numeric
    )
    our_marks = _decimal_marks(our_keys, dataset.decimal if ours.dtype == "str" else ".")
    their_marks = _decimal_marks(their_keys, options.decimal if theirs.dtype == "str" else ".")
    marks = product(our_marks, their_marks) if numeric else [(None, None)]
    distinct = _most_matches(
        [_matched(our_keys, their_keys, name, dataset, *pair) for pair in marks], our_keys, name
    )
    shown = np.unique(our_rows[quotable & (our_rows >= 0)])
    notes, findings = _on_spellings(our_keys.iloc[shown], their_keys, distinct.ours[shown], name)
    return replace(
        distinct,
        notes=notes,
        findings=findings + distinct.findings,
        ours=np.append(distinct.ours, -1)[our_rows],
        theirs=np.append(distinct.theirs, -1)[their_rows],
    )


def _decimal_marks(keys: pd.Series, told: str | None) -> list[str]:
    """Those under which the column can be read. Only keys such as 1.000 or 1,000 leave a doubt."""
    marked = keys[keys.str.fullmatch(MARKED_NUMBER)].str.lstrip("+-")
    if told or (doubtful := marked[marked.str.fullmatch(TWO_WAYS)]).empty:
        return [told or "."]
    if len(shown := [mark for mark, rows in marks_shown(marked).items() if rows]) == 1:
        return shown
    # No program writes the fraction 1.010 beside a plain 980.
    if doubtful.str.endswith("0").any() and keys.str.fullmatch("[0-9]{1,3}").any():
        return [OTHER_MARK[doubtful.iloc[0][-4]]]
    return [".", ","]


def _most_matches(readings: list[KeyCodes], ours: pd.Series, name: str) -> KeyCodes:
    best, *others = sorted(readings, key=lambda codes: -(codes.ours >= 0).sum())
    for other in others:
        if (other.ours >= 0).sum() == (best.ours >= 0).sum() and (differ := other.ours != best.ours).any():
            raise BasefitError(
                f"dataset.join.{name} finds two keys for {ours[differ].iloc[0]} in {ours.name!r}, since "
                "a mark before three digits may part thousands or decimals. Write the keys without it, "
                f"or set dataset.decimal and dataset.join.{name}.decimal."
            )
    return best


def _matched(
    ours: pd.Series,
    theirs: pd.Series,
    name: str,
    dataset: Dataset,
    our_mark: str | None,
    their_mark: str | None,
) -> KeyCodes:
    """A key matches its own spelling; failing that, the one key of theirs that reads the same."""
    blank = [*NO_VALUE, "", *filter(None, map(key_of, dataset.na_values))]
    their_codes, found = theirs.factorize()
    spellings = pd.Series(found)
    readings = _reading(spellings, their_mark)
    is_blank = readings.isin(blank).to_numpy()
    shared = readings.duplicated(keep=False).to_numpy() & ~is_blank
    codes = _positions(ours, spellings.mask(is_blank))
    rest = np.flatnonzero(codes < 0)
    findings = []
    if len(rest):
        codes[rest] = _positions(_reading(ours.iloc[rest], our_mark), readings.mask(shared | is_blank))
    if shared.any():
        alike = spellings[readings == readings[shared].iloc[0]]
        message = (
            f"The table of dataset.join.{name} has both {_both(alike)} in {theirs.name!r}. Such keys are "
            "kept apart, and match only their own spelling. If they are one key, spell them alike."
        )
        findings.append(Finding("join_keys", "warning", (str(ours.name),), message))
    their_codes = np.where(np.append(is_blank, True)[their_codes], -1, their_codes)
    return KeyCodes(codes, their_codes, len(spellings), (), tuple(findings))


def _on_spellings(
    ours: pd.Series, theirs: pd.Series, codes: np.ndarray, name: str
) -> tuple[tuple[str, ...], tuple[Finding, ...]]:
    """On the keys that match another spelling than their own."""
    pairs = pd.DataFrame(
        {"key": ours.array, "match": theirs.factorize()[1].array.take(codes, allow_fill=True)}
    )
    pairs = pairs.dropna()
    if (loose := pairs[pairs["key"] != pairs["match"]]).empty:
        return (), ()
    # An example could be a sealed row's key.
    note = f"dataset.join.{name} matches keys that are spelled differently, in {count(len(loose), 'row')}."
    pairs = pairs.drop_duplicates()
    if (twice := pairs[pairs.duplicated("match", keep=False)]).empty:
        return (note,), ()
    match = twice["match"].iloc[0]
    message = (
        f"dataset.join.{name} takes {_both(twice['key'][twice['match'] == match])} in {ours.name!r} "
        f"for one key, {match!r}. If they differ, one gets the other's values."
    )
    return (note,), (Finding("join_keys", "warning", (str(ours.name),), message),)


def _both(spellings: pd.Series) -> str:
    return " and ".join(map(repr, spellings.iloc[:2]))


def _positions(texts: pd.Series, among: pd.Series) -> np.ndarray:
    found = pc.index_in(pa.array(texts), value_set=pa.array(among), skip_nulls=True)
    return np.array(found.fill_null(-1), np.int64)


def _spelled(keys: pd.Series, numeric: bool) -> pd.Series:
    """As text. 7.0 is what a blank among whole numbers makes of 7, but 7.000 may be thousands."""
    texts = as_text(keys)
    if not texts.str.contains(".", regex=False).any():
        return texts
    whole = texts.str.replace(r"^(-?[0-9]+)\.0+$", r"\1", regex=True)
    return whole.mask(texts.str.fullmatch(TWO_WAYS), texts) if numeric else whole


def _reading(texts: pd.Series, mark: str | None) -> pd.Series:
    """As `value_key(fold(text))`, but quick for a million keys. With a decimal `mark`, 1,000 is 1000."""
    plain = texts.str.fullmatch("[!-~]*")
    folded = texts.str.lower()
    if not plain.all():
        folded[~plain] = [fold(text) for text in texts[~plain].tolist()]
    if mark and (marked := folded.str.fullmatch(MARKED_NUMBER)).any():
        folded[marked] = _plain_numbers(folded[marked].str.replace("^[+]", "", regex=True), mark)
    if (padded := folded.str.match(r"-?(?:0[0-9]|[0-9]+\.[0-9]*$)")).any():
        numbers = folded[padded].str.replace(r"^(-?)0+([0-9]+(?:\.[0-9]*)?)$", r"\1\2", regex=True)
        folded[padded] = numbers.str.replace(r"^(-?[0-9]+)(?:\.0*|(\.[0-9]*?)0*)$", r"\1\2", regex=True)
    return folded


def _plain_numbers(texts: pd.Series, mark: str) -> pd.Series:
    """Each is read by this decimal mark if it can be, and else by the other."""
    plain = texts
    for decimal in OTHER_MARK[mark], mark:
        bare = texts.str.replace(f"[{OTHER_MARK[decimal]}' ]", "", regex=True).str.replace(decimal, ".")
        plain = plain.mask(fits(texts.str.lstrip("-"), decimal), bare)
    return plain
