"""Numbers as people write them: either decimal mark, thousands, signs, currencies and units."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]?(?i:inf|infinity)"
CURRENCY = r"(?:[A-Z]{1,2})?\p{Sc}|(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Rs\.?)"
LETTER = r"[A-Za-z\x{a1}-\x{ffff}]"  # any sign beyond ASCII too; Unicode's own class compiles slowly
WRITTEN = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?) *(?P<currency>{CURRENCY})? *(?P<inner>[+(-]?) *"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<power>[eE][+-]?[0-9]+)?(?P<minus>[-)]?)"
    rf" *(?P<unit>(?:%|\$|{LETTER}(?:{LETTER}|[/.])*[23]?(?: {LETTER}+\.?)?)?)(?P<close>\)?)$"
)
# One mark before exactly three digits: thousands or decimals.
TWO_WAYS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
WITH_COMMA = r"-?(0|[1-9][0-9]{0,14})(,[0-9]+)?"
POINT_CURRENCIES = ("$", "£", "¥", "₹", "USD", "GBP")  # beside which a comma marks thousands
OTHER_MARK = {".": ",", ",": "."}
MAGNITUDES = {
    "e3": "k|tsd|thousand",
    "e4": "万",
    "e5": "lakhs?|lacs?",
    "e6": "m|mm|mn|mio|mil|mln|million",
    "e7": "crores?",
    "e8": "亿|億",
    "e9": "b|bn|mrd|billion",
    "e12": "t|tn|trillion",
}
DASH = "[-\u2013\u2014]"


def parts_of(texts: pd.Series) -> pd.DataFrame:
    """`digits`, `power`, `negative` and `unit` of each text; blank where it is no number."""
    cells = pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC")
    cells = pc.replace_substring_regex(cells, "[\u2212\u2013\u2010]", "-")
    found = pc.extract_regex(pc.replace_substring(cells, "\u2019", "'"), WRITTEN)
    parts = pa.table(found.flatten(), names=found.type.names).to_pandas().set_axis(texts.index)
    opened = (parts["open"] == "(") | (parts["inner"] == "(")
    return pd.DataFrame(
        {
            "digits": parts["digits"].where(opened == (parts[["minus", "close"]] == ")").any(axis=1)),
            "power": parts["power"],
            "negative": opened | (parts[["sign", "inner", "minus"]] == "-").any(axis=1),
            "unit": (parts["currency"] + parts["unit"]).str.casefold(),
        }
    )


def written_out(texts: pd.Series, dash_is_zero: bool = False) -> pd.Series:
    """Amounts as `parts_of` reads them: $1.2M as $1.2e6, and the dash of `$ -` as 0."""
    cells = pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC")
    for power, words in MAGNITUDES.items():
        cells = pc.replace_substring_regex(
            cells, rf"([0-9]) ?(?i:{words})\.?($|[ )]|{CURRENCY}$)", rf"\1{power}\2"
        )
    nothing = rf"^(?:(?:{CURRENCY}) *{DASH}|{DASH} *(?:{CURRENCY}){'?' * dash_is_zero})\?* *$"
    return pc.replace_substring_regex(cells, nothing, "0").to_pandas().set_axis(texts.index)


def spelled_out(texts: pd.Series) -> pd.Series:
    """The texts with Cr and L as crore and lakh. `are_amounts` says whether an L can mean that."""
    crores = texts.str.replace(r"([0-9]) ?(?i:crs?)\.?$", r"\1 crore", regex=True)
    return crores.str.replace("([0-9]) ?L$", r"\1 lakh", regex=True)


def without_currency(texts: pd.Series) -> pd.Series:
    """Sums of money as bare numbers; NaN for the rest."""
    cells = pa.array(texts, pa.large_string())
    bare = pc.replace_substring_regex(cells, f" *(?:{CURRENCY}) *", "").to_pandas().set_axis(texts.index)
    return bare.where((bare != texts) | (texts == "0"))


def are_amounts(texts: pd.Series, varied: bool) -> bool:
    """Whether a K or an M after these numbers can only be a magnitude, and no unit or part of a code."""
    if pc.any(pc.match_substring_regex(pa.array(texts, pa.large_string()), CURRENCY)).as_py():
        return True
    if not varied or not texts.str.contains(r"[^0-9., -]").any():
        return False
    parts = parts_of(written_out(spelled_out(texts)))
    powers = set(parts["power"][parts["digits"].notna()])
    # Metres and tonnes have no second magnitude beside them.
    return len(powers) > 1 and bool(
        texts.str.contains(
            r"[0-9] ?(?:[万亿億]|(?:[kKMB]|(?i:mio|[a-z]*illion|bn|la[ck]h?s?|cr[a-z]*))\b)"
        ).any()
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
    cells = pa.array(texts, pa.large_string())
    plain = pc.if_else(pc.match_substring_regex(cells, f"^(?:{PLAIN})$"), cells, None)
    return pd.Series(pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False), index=texts.index)


def with_decimal_commas(texts: pd.Series) -> pd.Series | None:
    """The numbers, if all are as simple as 12,5. It is quick, for files with thousands of columns."""
    cells = pa.array(texts)
    if not pc.all(pc.match_substring_regex(cells, f"^{WITH_COMMA}$")).as_py():
        return None
    numbers = pc.cast(pc.replace_substring(cells, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(numbers, texts.index, name=texts.name)


def read_numbers(
    texts: pd.Series, decimal: str, unit: str, others: Mapping[str, float] | None = None
) -> pd.Series:
    """The numbers in `unit`, to which `others` convert by their sizes. NaN for any other unit or text."""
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

    factor = parts["unit"].map({**(others or {}), "": 1.0, unit: 1.0}).astype(float)
    size = under(decimal).fillna(under(other)) * factor
    return size.mask(parts["negative"], -size).mask(np.isinf(plain), plain)
