"""Which labels of a column are in effect ids or addresses, and so should not travel unasked."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from basefit.data.columns import NAMED_AS_ID
from basefit.data.values.labels import label_key

EMAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
# Such as cust-7001, a phone number or an IP address. A postal code, a year or a date is none.
SERIAL = r"\b(?!\d{4}-\d\d-\d\d)(?:[a-z]+[-_#]?\d{4,}|\d(?:[-.]?\d){6,})\w*"
# Such as a phone number or an IBAN, with its spaces.
LONG_NUMBER = r"(?:\d[-. ()]{0,2}){8,}"
NAMED_AS_PERSON = re.compile(
    r"(?i)(?:(?:customer|client|user|patient|person|employee|member|student|account)"
    r"[ _.-]?(?:name|code|number|ref|id)?|(?:first|last|full|sur)?[ _.-]?name)"
)
# Fewer labels than this are kinds of thing, whatever they look like.
MIN_IDS = 30
# A label that no more rows share names a person or a thing, and no kind.
MAX_ROWS_AN_ID = 5
MIN_GROUPS = 10


def addresses_and_serials(values: pd.Series) -> set[str]:
    """Those that the cells hold, as label keys."""
    text = "\n".join(label_key(values).dropna().unique())
    serials = set(re.findall(SERIAL, text))
    emails = set(re.findall(EMAIL, text)) if "@" in text else set()
    return emails | (serials if len(serials) >= MIN_IDS else set())


def is_identifier(values: pd.Series, groups: pd.Series | None = None, held: int | None = None) -> bool:
    """Whether the column is named or spelt as an id, singles out few rows, or is another name for `groups`.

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
    singled_out = sizes[sizes <= MAX_ROWS_AN_ID].sum() > len(keys) / 2 and not common_ones
    return len(sizes) >= MIN_IDS and bool(singled_out or NAMED_AS_ID.search(name))


def words_of(texts: Iterable[str]) -> Counter[str]:
    """As a vectorizer would cut them, with the number of texts that hold each."""
    return Counter(word for text in texts for word in {*text.split(), *re.findall(r"\w\w+", text)})
