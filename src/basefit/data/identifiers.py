"""Columns that say nothing to a model: empty ones, constants and identifiers."""

import re

import pandas as pd

from basefit.data.exclusion import Exclusion
from basefit.data.values.labels import label_key

EXPORTED_INDEX = re.compile(r"unnamed: \d+|row_?names?|level_0|__index_level_\d+__", re.IGNORECASE)
NAMED_AS_ID = re.compile(
    r"(?i:(^|[^a-z])(id|uid|uuid|key|no|nr|idx)\.?$|^id[^a-z]|^index$)|[a-z]I[dD]$|编号|序号"
)
MIN_VALUES = 8  # to tell an identifier by
MIN_DISTINCT_SHARE = 0.95  # not 1, since copies of rows repeat their identifier
# Such as a phone number or an IBAN, with its spaces.
LONG_NUMBER = r"(?:\d[-. ()]{0,2}){8,}"
NAMED_AS_PERSON = re.compile(
    r"(?i)(?:(?:customer|client|user|patient|person|employee|member|student|account)"
    r"[ _.-]?(?:name|code|number|ref|id)?|(?:first|last|full|sur)?[ _.-]?name)"
)
# Fewer labels than this are kinds of thing, whatever they look like.
MIN_IDS = 30
# A label that no more rows share names a person or a thing, and no kind.
MAX_ROWS_PER_ID = 5
MIN_GROUPS = 10


def exclusion_by_values(name: str, raw: pd.Series, typed: pd.Series) -> Exclusion | None:
    """Why this column is no feature: empty, constant or identifier. None if it is one."""
    if typed.dtype.kind == "f" and len(typed) > 1:
        first = typed.to_numpy()[:2]
        if first[0] != first[1] and (first % 1 > 0).all():
            return None  # two different fractions: the usual case, told at once
    present = typed.dropna()
    distinct = present.nunique()
    if distinct == 0:
        return Exclusion.EMPTY
    if distinct == 1 and len(present) == len(typed):  # with blanks, it tells who has a value
        return Exclusion.CONSTANT
    if len(present) < max(MIN_VALUES, len(typed) / 2):
        return None
    unique = distinct >= MIN_DISTINCT_SHARE * len(present)
    if typed.dtype == "category":
        named = unique and NAMED_AS_ID.search(name)
        return Exclusion.IDENTIFIER if named or distinct >= 0.98 * len(present) else None
    if typed.dtype.kind != "f" or (present % 1 != 0).any():
        return None
    if raw.dtype == "str" and raw.str.isdigit().sum() < len(present) / 2:
        return None  # written with a unit or with thousands, so a measurement
    # The sealed rows leave holes in a counter.
    counts_rows = unique and present.max() - present.min() < 1.5 * distinct
    steps = present.diff().dropna()
    climbs = (steps > 0).all() and (steps == 1).mean() >= 0.4
    named = (unique and NAMED_AS_ID.search(name)) or (
        EXPORTED_INDEX.fullmatch(name) and distinct > len(present) / 4
    )
    return Exclusion.IDENTIFIER if counts_rows or climbs or named else None


def is_identifier(values: pd.Series, groups: pd.Series | None = None, held: int | None = None) -> bool:
    """Whether a column's labels name people or things, even if it is a feature, and so are kept private.

    They do if it is named or spelt as an id, singles out few rows, or is another name for `groups`.
    Where most labels occur once, the few common ones that are `held` are kinds of thing, as a cabin is.
    """
    keys, name = label_key(values).dropna(), str(values.name)
    sizes = keys.value_counts()
    if len(sizes) < MIN_GROUPS:
        return False
    if (
        groups is not None
        and len(sizes) >= groups.nunique() / 2
        and groups.groupby(keys).nunique().max() == 1
    ):
        return True
    spelt = sizes.index.str.contains(LONG_NUMBER) & ~sizes.index.str.contains(r"\d{4}-\d\d-\d\d")
    if NAMED_AS_PERSON.fullmatch(name) or (values.dtype == "str" and spelt.mean() > 0.5):
        return True
    common_ones = held is not None and held < len(sizes) / 2 and sizes.median() == 1
    singled_out = sizes[sizes <= MAX_ROWS_PER_ID].sum() > len(keys) / 2 and not common_ones
    return len(sizes) >= MIN_IDS and bool(singled_out or NAMED_AS_ID.search(name))
