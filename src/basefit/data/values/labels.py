"""Labels: which spellings are the same label, and which stand for a missing value."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache

import numpy as np
import pandas as pd

# Missing in any column.
NO_VALUE = frozenset(
    {"nan", "n/a", "n.a.", "#n/a", "#na", "<na>", "nat", "null", "(null)", "\\n", "?"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Missing among numbers, dates and booleans, but possibly a label among labels.
NO_NUMBER = NO_VALUE | {"na", "none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", ".", ".."}
# Of the words that `pandas.read_csv` takes for missing, those that are labels here.
BLANKED_BY_PANDAS = ("NA", "None")
TRUTH_PAIRS = (
    *(("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0")),
    *(("wahr", "falsch"), ("vrai", "faux"), ("verdadero", "falso"), ("ja", "nein"), ("oui", "non")),
)
# A spreadsheet's errors in any language, such as #WERT!.
ERROR_CELL = r"#[¡¿]?[A-ZÀ-ÞА-Я_/0]+[!?]|#N/?[VD]"
TRUTH = {word: meaning for pair in TRUTH_PAIRS for word, meaning in zip(pair, TRUTH_PAIRS[0], strict=True)}
NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+(e[+-]?[0-9]+)?")
WHOLE = re.compile(r"(-?[0-9]+)\.0+")
# Real decimals would soon show a fraction such as .05 or .75.
VERSION = r"[0-9]+(\.[1-4]?[0-9])?"
INVISIBLE = "[\u200b\ufeff\x00]"
DIGEST_BYTES = 12


def fold(text: str) -> str:
    """Text without its letter case, width and spacing."""
    if not text.isascii() or "\x00" in text:
        text = re.sub(INVISIBLE, "", unicodedata.normalize("NFKC", text))
    return " ".join(text.casefold().split())


def per_distinct(values: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`convert(values)`, computed once for each different value."""
    codes, distinct = values.factorize()
    converted = convert(pd.Series(distinct))
    return pd.Series(converted.array.take(codes, allow_fill=True), index=values.index, name=values.name)


def as_text(values: pd.Series) -> pd.Series:
    """Each value as text, a whole number without its `.0`."""
    if values.dtype == "str":
        return values
    return per_distinct(values, lambda distinct: distinct.astype("str").str.removesuffix(".0"))


def label_key(values: pd.Series) -> pd.Series:
    """One spelling for each label. Hash splits and stored models depend on it, so it never changes."""
    return per_distinct(
        values, lambda distinct: pd.Series(map(key_of, as_text(distinct).tolist()), dtype="str")
    )


def key_of(text: str) -> str | None:
    """The `label_key` of one text: without case and spacing, and 7.0 as 7. None if it is blank."""
    key = fold(text)
    whole = key.endswith("0") and WHOLE.fullmatch(key)
    return whole[1] if whole else key or None


def value_key(key: str) -> str:
    """A label's key as a tool that takes it for a number would give it back: 007 as 7, and 1.50 as 1.5."""
    found = re.fullmatch(r"(-?)0*([0-9]+?)(?:\.0*|(\.[0-9]*?)0*)?", key)
    return "".join(found.groups("")) if found else key


def label_digest(label: str, salt: str) -> str:
    """A salted hash that stands in for a label in an export. It is the same for 007 and 7."""
    return digest(salt + value_key(key_of(label) or ""))


def digest(text: str) -> str:
    """A short hash, in hexadecimal."""
    return hashlib.shake_256(text.encode()).hexdigest(DIGEST_BYTES)


def respelled(keys: pd.Series, codes: Collection[str]) -> pd.Series:
    """Each key as the one of `codes` that has its value; else as its value."""
    spelling = {value_key(code): code for code in codes}
    matched = keys.map(lambda key: spelling.get(value_key(key), value_key(key)), na_action="ignore")
    return matched.astype("str")


def padded_codes(keys: pd.Series) -> tuple[str, ...] | None:
    """The keys with extra zeros, such as 007. None if two keys have one value, as 1.1 and 1.10 do."""
    distinct = keys.dropna().drop_duplicates()
    numbered = distinct[distinct.str.fullmatch(r"-?[0-9.]+")]
    values = numbered.map(value_key)
    return tuple(sorted(numbered[values != numbered])) if values.is_unique else None


def spelled_like(values: pd.Series, known: pd.Series) -> pd.Series:
    """The values, with each code that has lost or gained zeros as `known` spells it."""
    keys, codes = label_key(values), padded_codes(label_key(known))
    if codes is None or (matched := per_distinct(keys, lambda k: respelled(k, codes))).equals(keys):
        return values
    return as_text(values).mask(matched != keys, matched)


def spelled_as(values: pd.Series, words: Collection[str]) -> np.ndarray:
    """Which values are one of these words, in any spelling."""
    keys = _keys_of(frozenset(words))
    if values.dtype != "str":
        return np.isin(values.to_numpy(), [float(key) for key in keys if NUMBER.fullmatch(key)])
    longest = max(map(len, keys), default=0) + 4  # folding is slow, and long text cannot match
    codes, distinct = values.factorize()
    found = [len(text) <= longest and key_of(text) in keys for text in distinct.tolist()]
    return np.asarray(np.array([*found, False])[codes])


def error_cells(values: pd.Series) -> list[str]:
    """The spreadsheet errors among the values, but for those in NO_VALUE."""
    if values.dtype != "str" or not values.str.startswith("#").any():
        return []
    found = values[values.str.fullmatch(ERROR_CELL)].drop_duplicates()
    return sorted(found[~spelled_as(found, NO_VALUE)])


@cache
def _keys_of(words: frozenset[str]) -> frozenset[str]:
    return frozenset(filter(None, map(key_of, words)))


def are_versions(values: pd.Series) -> bool:
    """Whether the values are versions, in which the digits after the point count on: 1.9, 1.10, 1.11."""
    if values.dtype != "str" or not values.str.endswith("0").any():
        return False
    if not all(re.fullmatch(VERSION, text) or key_of(text) in NO_NUMBER for text in values[:20].dropna()):
        return False
    texts = values.dropna().drop_duplicates()
    texts = texts[~spelled_as(texts, NO_NUMBER)]
    marks = (r".*\.[1-9]", r".*\.[1-4]0")
    return bool(texts.str.fullmatch(VERSION).all() and all(texts.str.fullmatch(m).any() for m in marks))


def case_matters(spellings: pd.Series, keys: pd.Series) -> bool:
    """Whether short codes differ in nothing but their case, as AA, Aa and aa do, or in one like aB."""
    alike = spellings[keys.duplicated(keep=False) & ~keys.isin(NO_VALUE)]
    short = spellings[~keys.isin(NO_VALUE)].str.fullmatch("[A-Za-z0-9/]{1,4}").all()  # not iOS beside Android
    if alike.empty or not short or are_booleans(set(keys.dropna())):
        return False
    return bool(keys[~keys.isin(NO_VALUE)].nunique() == 1 or alike.str.contains("[a-z][A-Z]").mean() >= 1 / 4)


def by_frequency(values: pd.Series) -> pd.Series:
    """The distinct values, the commonest first."""
    return pd.Series(values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)


def are_booleans(keys: set[str]) -> bool:
    """Whether these label keys all spell true, false or missing.

    Two spellings of one meaning count only beside their opposites, since `n` and `f` may be two codes.
    """
    if not keys or not keys - NO_NUMBER <= TRUTH.keys():
        return False
    words = keys - NO_NUMBER
    meanings = {TRUTH[word] for word in words}
    if len(meanings) == len(keys - NO_VALUE) > 0:
        return True
    if words <= {"0", "1"} or len(meanings) < 2:
        return False
    return all((yes in words) == (no in words) for yes, no in TRUTH_PAIRS[2:4]) or max(map(len, words)) > 1
