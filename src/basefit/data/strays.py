"""Judging a column by most of its values, and reporting the few that do not fit."""

import re

import numpy as np
import pandas as pd

from basefit.errors import count, listing

MAX_STRAYS = 0.05
GLANCE = 300


def glance(values: pd.Series) -> pd.Series:
    return values.iloc[:: max(1, len(values) // GLANCE)]


def mostly(texts: pd.Series, pattern: str, share: float) -> bool:
    """A quick look that spares most columns the full reading."""
    return len(texts) > 0 and bool(
        np.mean([bool(re.match(pattern, text)) for text in glance(texts).tolist()]) >= share
    )


def strays_note(name: str, strays: pd.Series, kind: str) -> list[str]:
    note = f"{name!r} has {count(len(strays), 'value')} that cannot be read as a {kind}, treated as missing"
    return [f"{note}: {listing(strays.unique(), 4)}."] if len(strays) else []
