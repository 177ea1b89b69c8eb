"""Dates as people write them."""

import pandas as pd

from basefit.errors import BasefitError

CLOCK = r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?)?"
OFFSET = r" ?(?:Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)"
TAIL = rf"({CLOCK}(?:{OFFSET})?)"
YEAR = r"((?:1[6-9]|2[0-2])[0-9]{2})"
YEAR_FIRST = rf"^{YEAR}[-/.]([0-9]{{1,2}})[-/.]([0-9]{{1,2}}){TAIL}$"
YEAR_LAST = rf"^([0-9]{{1,2}})[-/.]([0-9]{{1,2}})[-/.]([0-9]{{4}}|[0-9]{{2}}){TAIL}$"
MONTH_NAME = (
    r"(?i)(^|[^a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)([^a-z]|$)"
)
NAMED_YEAR = r"[0-9]{4}|^[0-9]{1,2}[- ][A-Za-z]+[- ][0-9]{2}$"
REWRITES = (
    (r"^([0-9]{4}) ?年 ?([0-9]{1,2}) ?月 ?([0-9]{1,2}) ?日", r"\1-\2-\3"),
    (rf"^{YEAR}(?:[-/]|年)([0-9]{{1,2}})月?$", r"\1-\2-01"),
    (rf"^([0-9]{{1,2}})[-/]{YEAR}$", r"\2-\1-01"),
    (r"^(0[1-9]|1[0-2])\.((?:19|20)[0-9]{2})$", r"\2-\1-01"),
    (rf"^{YEAR}([01][0-9])([0-3][0-9])$", r"\1-\2-\3"),
    (rf"^Q([1-4])[- ]?{YEAR}$", r"\2Q\1"),
    *((rf"^{YEAR}[- ]?Q{quarter + 1}$", rf"\1-{3 * quarter + 1}-01") for quarter in range(4)),
)
ORDERS = {"dmy": r"\3-\2-\1\4", "mdy": r"\3-\1-\2\4", "ymd": r"\1-\2-\3\4"}
ORDER_FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}


def read_dates(texts: pd.Series, order: str, local: bool, date_format: str | None) -> pd.Series:
    """The moments, NaT where a text is none. With `local`, offsets are ignored; else they lead to UTC."""
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFKC")
    dates = _parse(texts[:0], "ISO8601").reindex(texts.index)
    if date_format:
        dates = _parse(texts, date_format)
        # ISO stays readable: spreadsheets and Parquet hand their dates over that way.
        texts = texts.where(dates.isna() & texts.str.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"))
    if local:
        texts = texts.str.replace(rf"(:[0-9]{{2}}(?:\.[0-9]+)?){OFFSET}$", r"\1", regex=True)
    for pattern, replacement in REWRITES:
        texts = texts.str.replace(pattern, replacement, regex=True)
    texts = _year_first(texts, order)
    numbered = texts.str.match(YEAR_FIRST)
    iso = texts[numbered].str.replace(YEAR_FIRST, ORDERS["ymd"], regex=True)
    dates = dates.fillna(_parse(iso, "ISO8601"))
    twelve_hours = numbered & texts.str.contains(r"(?i)[ap]m|utc|gmt|,| [0-9]:")
    named = (texts.str.len() < 50) & texts.str.count(MONTH_NAME).gt(0) & texts.str.contains(NAMED_YEAR)
    return dates.fillna(_parse(texts[dates.isna() & (named | twelve_hours)], "mixed"))


def possible_orders(texts: pd.Series) -> list[str]:
    """The orders of day, month and year that read the most of these texts. One if it does not matter."""
    texts = texts[texts.str.match(YEAR_LAST)]
    if texts.empty:
        return ["ymd"]
    dotted = texts.str.match(r"[0-9]+\.").all()
    orders = ("dmy", "mdy", "ymd") if dotted else ("mdy", "dmy", "ymd")
    readings = {order: read_dates(texts, order, True, None) for order in orders}
    most = max(dates.count() for dates in readings.values())
    best = {order: dates for order, dates in readings.items() if dates.count() == most}
    if most and "ymd" in best and len(best) > 1:
        # 21-03-15 has its year at either end; the wrong end scatters the days over decades.
        spans = {order: dates.max() - dates.min() for order, dates in best.items()}
        if 3 * spans.pop("ymd") < min(spans.values()):
            return ["ymd"]
        del best["ymd"]
    first = next(iter(best.values()))
    return list(best)[:1] if all(first.equals(dates) for dates in best.values()) else list(best)


def keeps_wall_clock(texts: pd.Series) -> bool:
    """Whether offsets can be ignored without changing the order: there is one, or only whole days."""
    timed = texts[texts.str.contains(rf":[0-9]{{2}}(?:\.[0-9]+)?{OFFSET}$")]
    offsets = timed.str.replace(rf"^.*?[0-9]:[0-9:.]+({OFFSET})$", r"\1", regex=True)
    return bool(offsets.nunique() <= 1 or timed.str.contains("[T ]00:00").all())


def _year_first(texts: pd.Series, order: str) -> pd.Series:
    # 1.2.10 is a version, not a date.
    last = texts.str.match(YEAR_LAST) & ~texts.str.fullmatch(r"([0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}")
    if not last.any():
        return texts
    turned = texts[last].str.replace(YEAR_LAST, ORDERS[order], regex=True)
    turned = turned.str.replace(r"^(69|[7-9][0-9])-", r"19\1-", regex=True)
    return texts.mask(last, turned.str.replace(r"^([0-9]{2})-", r"20\1-", regex=True))


def _parse(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        dates = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise BasefitError(f"dataset.date_format={date_format} is no strptime format: {error}.") from None
    return dates.dt.tz_localize(None).dt.as_unit("us")
