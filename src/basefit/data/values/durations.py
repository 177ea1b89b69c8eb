"""Durations and times of day, as seconds. Each spelling is rewritten to one that pandas reads."""

import re
import unicodedata

import pandas as pd

REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(-?)p([^t]*[0-9])m", r"\1p\2mo"),  # ISO 8601: an M before the T is months
        (r"^(-?)p([0-9][^t]*)?t?", r"\1\2"),
        (r"^([0-9]{1,2})(?:[:.]([0-9]{2}) ?uhr|:([0-9]{2}) ?h(?:rs)?| ?h ?([0-9]{2}))$", r"\1:\2\3\4"),
        (r"^([01][0-9]|2[0-4])\.([0-5][0-9])\.([0-5][0-9])$", r"\1:\2:\3"),
        (r"^(-?[0-9]+)[. ]([0-9]{2}:[0-9]{2}:)", r"\1 days \2"),  # .NET and SQL
        (r"([0-9]),([0-9])", r"\1.\2"),
        (r",| and ", " "),
    )
]
TWELVE_HOURS = re.compile(r"(0?[1-9]|1[0-2])(?:[:.]([0-9]{2}))?(:[0-9.]+)? ?([ap])\.?m\.?")
TWO_PARTS = re.compile(r"(-?)([0-9]+):([0-5][0-9](\.[0-9]+)?)")
# Each unit's spellings, and its size in one of pandas' units, of which a day is the longest.
UNITS = {
    word: size
    for words, size in {
        "y yr yrs year years": (365.25, "days"),
        "mo mos mon mons month months": (365.25 / 12, "days"),
        "w wk wks week weeks": (7, "days"),
        "d day days": (1, "days"),
        "h hr hrs hour hours": (1, "h"),
        "m min mins minute minutes": (1, "min"),
        "s sec secs second seconds": (1, "s"),
        "ms": (1, "ms"),
    }.items()
    for word in words.split()
}
WITH_UNIT = re.compile(r"([0-9]+(?:\.[0-9]+)?) *([a-z]+)\.? *")
CLOCK = r"[0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
# pandas would make something of almost any text, so it is handed only these.
READABLE = rf"-?(?:(?:[0-9.]+ (?:days|h|min|s|ms) *)+|(?:[0-9]+ days +\+?)?{CLOCK})"


def read_durations(texts: pd.Series, minutes_first: bool = False) -> pd.Series:
    """Seconds, NaN where a text is no duration. A time of day counts from midnight.

    `minutes_first` reads 12:30 as minutes and seconds.
    """
    if (other := texts.notna() & ~texts.str.fullmatch(READABLE)).any():
        texts = texts.copy()
        texts[other] = [_rewritten(text, minutes_first) for text in texts[other].tolist()]
    return pd.to_timedelta(texts, errors="coerce").dt.total_seconds()


def has_minutes_first(texts: pd.Series) -> bool:
    """Whether 59:30 is just short of 1:02:03, as in the results of a race."""
    leading = texts.str.extract(r"^([0-9]+):[0-9]{2}(:)?[0-9.]*$")
    first, has_three = leading[0].astype(float), leading[1].notna()
    return bool(first[~has_three].median() > first[has_three].max())


def _rewritten(text: str, minutes_first: bool) -> str | None:
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, replacement in REWRITES:
        text = pattern.sub(replacement, text)
    if found := TWELVE_HOURS.fullmatch(text):
        text = f"{int(found[1]) % 12 + 12 * (found[4] == 'p')}:{found[2] or '00'}{found[3] or ':00'}"
    elif found := TWO_PARTS.fullmatch(text):  # only seconds have decimals
        text = f"{found[1]}{found[2]} min {found[3]} s" if minutes_first or found[4] else f"{text}:00"
    text = WITH_UNIT.sub(_in_pandas_unit, text).strip()
    return text if re.fullmatch(READABLE, text) else None


def _in_pandas_unit(found: re.Match[str]) -> str:
    size, unit = UNITS.get(found[2], (1, "?"))
    return f"{found[1] if size == 1 else format(float(found[1]) * size, 'f')} {unit} "
