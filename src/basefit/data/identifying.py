"""Email addresses and serial numbers within a column's cells, which an export must not hold unasked."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from basefit.data.identifiers import MIN_IDS
from basefit.data.values.labels import label_key

EMAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
# Such as cust-7001, a phone number or an IP address. A postal code, a year or a date is none.
SERIAL = r"\b(?!\d{4}-\d\d-\d\d)(?:[a-z]+[-_#]?\d{4,}|\d(?:[-.]?\d){6,})\w*"


def addresses_and_serials(values: pd.Series) -> set[str]:
    """The addresses in the cells, and the serial numbers if there are many, as label keys."""
    text = "\n".join(label_key(values).dropna().unique())
    serials = set(re.findall(SERIAL, text))
    emails = set(re.findall(EMAIL, text)) if "@" in text else set()
    return emails | (serials if len(serials) >= MIN_IDS else set())


def words_of(texts: Iterable[str]) -> Counter[str]:
    """The words that a vectorizer would find, with the number of texts that hold each."""
    return Counter(word for text in texts for word in {*text.split(), *re.findall(r"\w\w+", text)})
