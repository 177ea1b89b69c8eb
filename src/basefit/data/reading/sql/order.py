"""An order for a database's rows. Its own may change from one query to the next, and the split with it."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.identifiers import NAMED_AS_ID
from basefit.data.names import matches
from basefit.data.reading.hashing import row_hashes
from basefit.data.reading.rows import Rows


def order_by(sql: str) -> list[str]:
    """The terms of the query's own ORDER BY, without their directions and tables."""
    bare = re.sub(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/", " ", sql)
    _, *clauses = re.split(r"(?i)\border\s+by\b", bare)
    if not clauses or clauses[-1].count(")") > clauses[-1].count("("):  # that of a window or a subquery
        return []
    terms = re.split(r"(?i)\b(?:limit|offset|fetch)\b|;", clauses[-1])[0].split(",")
    names = (re.sub(r"(?i)^\w+\.|\s+(asc|desc|nulls)\b.*", "", term.strip()) for term in terms)
    return [name.strip('"`[]') for name in names]


def in_fixed_order(rows: Rows, sql: str, targets: Collection[str]) -> Rows:
    """The rows in the order that the query asks for; where it leaves that open, by their key or their hash.

    To sort by just any column would plant a trend in the row order, which the audit would then find.
    """
    frame = rows.frame
    by_number = {str(number): name for number, name in enumerate(frame, start=1)}
    asked = [next(iter(matches(term, frame.columns)), by_number.get(term)) for term in order_by(sql)]
    if None in asked or frame.empty:  # the result does not show which rows tie
        return rows
    hashes = row_hashes(frame[list(dict.fromkeys(asked))])
    ties = np.r_[0, np.cumsum(hashes[1:] != hashes[:-1])]
    key = next((v for name, v in frame.items() if not matches(name, targets) and _is_key(name, v)), None)
    ranks = row_hashes(frame) if key is None else key.rank().to_numpy()
    return replace(rows, frame=frame.iloc[np.lexsort([ranks, ties])].reset_index(drop=True))


def _is_key(name: str, values: pd.Series) -> bool:
    counts_rows = values.dtype.kind == "i" and int(values.max()) - int(values.min()) < 1.5 * len(values)
    return bool((counts_rows or NAMED_AS_ID.search(name)) and values.is_unique and not values.hasnans)
