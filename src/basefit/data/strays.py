"""Judging a column by a sample of its values, and reporting its strays: the few that its type cannot read."""

import re

import numpy as np
import pandas as pd

from basefit.errors import count, listing

MAX_STRAYS = 0.05  # the share of a column that may be unreadable
SAMPLE_SIZE = 300


def glance(values: pd.Series) -> pd.Series:
    """A few hundred of the values, evenly spaced."""
    return values.iloc[:: max(1, len(values) // SAMPLE_SIZE)]


def share_matches(texts: pd.Series, pattern: str, share: float) -> bool:
    """Whether this share of a sample matches the pattern. It spares most columns the full reading."""
    hits = [bool(re.match(pattern, text)) for text in glance(texts).tolist()]
    return bool(hits and np.mean(hits) >= share)


def strays_note(name: str, strays: pd.Series, kind: str) -> list[str]:
    """A note on the values that cannot be read as this kind, if there are any."""
    note = f"{name!r} has {count(len(strays), 'value')} that cannot be read as a {kind}, treated as missing"
    return [f"{note}: {listing(strays.unique(), 4)}."] if len(strays) else []
