"""Units that measure the same thing, and amounts that are given as a bound or a range."""

import pandas as pd

# For each thing that is measured, the spellings and the size of its units. The first to have a unit holds.
QUANTITIES = (
    {"mg": 1e-3, "g gr gm gms gram grams": 1, "kg kgs kilo kilos": 1e3, "t tonne tonnes": 1e6}
    | {"oz": 28.349523125, "lb lbs": 453.59237},
    {"mm": 1e-3, "cm": 0.01, "m meter meters metre metres": 1, "km kms": 1e3}
    | {"in inch inches": 0.0254, "ft feet": 0.3048, "yd": 0.9144, "mi mile miles": 1609.344},
    {"ml cc": 1e-3, "cl": 0.01, "dl": 0.1, "l ltr liter liters litre litres": 1, "m3": 1e3},
    {"m2 sqm qm": 1, "ha": 1e4, "km2": 1e6, "sqft ft2": 0.09290304, "sqyd": 0.83612736}
    | {"acre acres": 4046.8564224},
    {"kb": 1, "mb": 2**10, "gb": 2**20, "tb": 2**30},
    {"kbps": 1, "mbps": 1e3, "gbps": 1e6},
    {"km/h kmh kph": 1, "mph": 1.609344, "m/s": 3.6},
    {"w": 1, "kw": 1e3, "hp bhp": 745.7, "ps": 735.5},
    {"wh": 1, "kwh": 1e3, "mwh": 1e6},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"k": 1e3, "l lakh lakhs lac lacs": 1e5, "m mn million": 1e6, "cr crore crores": 1e7, "bn billion": 1e9},
    {"$ us$ usd": 1},
    {"€ eur euro euros": 1},
    {"£ gbp": 1},
    {"₹ rs rs. inr": 1},
)
BOUND = (
    r"(?i)^(?:[<>]=?|[≤≥~≈]|about|approx\.?|ca\.|over|under|(?:less|more) than) ?| or (?:more|less)$"
    r"|(?: ?(?:[*†‡]|\[[0-9a-z]{1,3}\]))+$"  # the mark of a footnote
)
RANGE = "^([^-\u2013]*[0-9]) ?(?:[-\u2013]|to) ?([0-9][^-\u2013]*)$"


def sizes_in(unit: str) -> dict[str, float]:
    """Each unit that measures what this one does, with its size in this one. Currencies do not convert."""
    for quantity in QUANTITIES:
        sizes = {word: size for words, size in quantity.items() for word in words.split()}
        if unit in sizes:
            return {word: size / sizes[unit] for word, size in sizes.items()}
    return {}


def ends_of(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The two ends of a range such as 5-10. A bound, such as <5 or 10+, is its number at both."""
    bare = texts.str.replace(BOUND, "", regex=True).str.replace(r"([0-9]) ?\+($| )", r"\1\2", regex=True)
    ends = bare.str.strip().str.extract(RANGE)
    return ends[0].fillna(bare.str.strip()), ends[1].fillna(bare.str.strip())
