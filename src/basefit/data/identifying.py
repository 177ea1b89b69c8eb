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


def is_identifier(values: pd.Series, groups: pd.Series | None = None) -> bool:
    """Whether the column is named as an id, singles out few rows, or is another name for the `groups`."""
    keys = label_key(values).dropna()
    sizes = keys.value_counts()
    if (
        groups is not None
        and len(sizes) >= max(MIN_GROUPS, groups.nunique() / 2)
        and groups.groupby(keys).nunique().max() == 1
    ):
        return True
    singled_out = sizes[sizes <= MAX_ROWS_AN_ID].sum() > len(keys) / 2
    return len(sizes) >= MIN_IDS and bool(singled_out or NAMED_AS_ID.search(str(values.name)))


def words_of(texts: Iterable[str]) -> Counter[str]:
    """As a vectorizer would cut them, with the number of texts that hold each."""
    return Counter(word for text in texts for word in {*text.split(), *re.findall(r"\w\w+", text)})
