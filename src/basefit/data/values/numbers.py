"""Numbers as people write them: either decimal mark, thousands, signs, currencies and units."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]?(?i:inf|infinity)"
CURRENCY = r"(?:[A-Z]{1,2})?\p{Sc}|(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Rs\.?)"
LETTER = r"[A-Za-z\x{a1}-\x{ffff}]"  # any sign beyond ASCII too; Unicode's own class compiles slowly
WRITTEN = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?) ?(?P<currency>{CURRENCY})? ?(?P<inner>[+(-]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<power>[eE][+-]?[0-9]+)?(?P<minus>-?)"
    rf" ?(?P<unit>(?:%|\$|{LETTER}(?:{LETTER}|[/.])*[23]?(?: {LETTER}+\.?)?)?)(?P<close>\)?)$"
)
# One mark before exactly three digits: thousands or decimals.
TWO_WAYS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
POINT_CURRENCIES = ("$", "£", "¥", "₹", "USD", "GBP")
OTHER_MARK = {".": ",", ",": "."}


def parts_of(texts: pd.Series) -> pd.DataFrame:
    """`digits`, `power`, `negative` and `unit` of each text; blank where it is no number."""
    cells = pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC")
    cells = pc.replace_substring_regex(cells, "[\u2212\u2013\u2010]", "-")
    found = pc.extract_regex(pc.replace_substring(cells, "\u2019", "'"), WRITTEN)
    parts = pa.table(found.flatten(), names=found.type.names).to_pandas().set_axis(texts.index)
    opened = (parts["open"] == "(") | (parts["inner"] == "(")
    return pd.DataFrame(
        {
            "digits": parts["digits"].where(opened == (parts["close"] == ")")),
            "power": parts["power"],
            "negative": opened | (parts[["sign", "inner", "minus"]] == "-").any(axis=1),
            "unit": (parts["currency"] + parts["unit"]).str.casefold(),
        }
    )


def fits(digits: pd.Series, decimal: str) -> pd.Series:
    """Which digits are well formed under this decimal mark. Indian grouping is too."""
    group = f"[{OTHER_MARK[decimal]}' ]"
    whole = (
        rf"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?({group}[0-9]{{2}})+{group}[0-9]{{3}})"
    )
    return digits.str.fullmatch(rf"{whole}([{decimal}][0-9]*)?")


def marks_shown(digits: pd.Series) -> dict[str, int]:
    """For each decimal mark, how many values can be read with it alone."""
    point, comma = fits(digits, "."), fits(digits, ",")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def plain_numbers(texts: pd.Series) -> pd.Series:
    """Text that Python itself reads as a number; NaN for the rest."""
    plain = pa.array(texts.where(texts.str.fullmatch(PLAIN)))
    return pd.Series(pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False), index=texts.index)


def read_numbers(texts: pd.Series, decimal: str, unit: str) -> pd.Series:
    """The numbers, NaN where a text is none or has another unit."""
    plain = plain_numbers(texts)
    if decimal == "." and plain.notna().all():
        return plain
    parts = parts_of(texts)
    shown, other = marks_shown(parts["digits"]), OTHER_MARK[decimal]
    if shown[other] and not shown[decimal]:  # new rows, saved under another locale
        decimal, other = other, decimal

    def under(mark: str) -> pd.Series:
        digits = parts["digits"].where(fits(parts["digits"], mark))
        bare = digits.str.replace(f"[{OTHER_MARK[mark]}' ]", "", regex=True).str.replace(mark, ".")
        return plain_numbers(bare + parts["power"])

    size = under(decimal).fillna(under(other)).where(parts["unit"].isin(["", unit]))
    return size.mask(parts["negative"], -size).mask(np.isinf(plain), plain)
