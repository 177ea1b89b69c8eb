"""Telling whether two sets of labelled rows are the same rows, from hashes of their cells.

Rows are matched on the columns that both sides still share, so their order, the file's format, added,
dropped, renamed or changed columns and the labels' spelling make no difference.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, stats

from basefit.config.schema import Dataset
from basefit.data.columns import apply_type, infer_type, label_key

# The columns beside the features, whose own names get a prefix. SHARE is how much of the rows a sample holds.
LABEL, COPIES, SHARE, FEATURE = "label", "copies", "share", "feature:"
MOST_COLUMNS, MOST_MATCHED, MOST_ROWS = 64, 24, 1000
# Two sides are the same when they share this much of the smaller one, and chance cannot explain it.
OVERLAP, CHANCE = 0.5, 1e-4
# A few corrected labels leave the rows what they were.
AGREEMENT = 0.8
# Unrelated rows seldom fall into this many kinds in exactly the same numbers.
FEWEST_KINDS = 5
TRUTH = {"true": "1", "yes": "1", "t": "1", "y": "1", "false": "0", "no": "0", "f": "0", "n": "0"}


def hashed_cells(frame: pd.DataFrame, targets: Sequence[str]) -> pd.DataFrame:
    """A hash for each row's label and each of its features. Ledgers keep these, so they never change."""
    # Chosen by a hash of the name, so that a wide table keeps its choice as columns come and go.
    names = sorted(
        frame.columns.difference(targets), key=lambda name: hashlib.sha256(ascii(name).encode()).digest()
    )
    cells = {FEATURE + name: _hashed(frame[name]) for name in frame if name in names[:MOST_COLUMNS]}
    labels = pd.DataFrame({name: _hashed(frame[name]) for name in sorted(targets)})
    return pd.DataFrame(cells | {LABEL: _keys(labels, list(labels))})


def sample_of(cells: pd.DataFrame) -> pd.DataFrame:
    """Distinct rows with their number of copies: enough to know these rows again."""
    _, first, copies = np.unique(_keys(cells, list(cells)), return_index=True, return_counts=True)
    kept = cells.iloc[first[:MOST_ROWS]]
    return kept.assign(**{COPIES: copies[:MOST_ROWS], SHARE: len(kept) / max(1, len(first))})


def same_rows(sample: pd.DataFrame, cells: pd.DataFrame) -> bool:
    """Whether `cells` are, for the most part, the rows that `sample` was taken of."""
    if sample.empty or cells.empty:
        return False
    namesakes = [name for name in sample if name.startswith(FEATURE) and name in cells]
    cells = cells.rename(columns=_renamed(sample, cells))
    shared = [name for name in sample if name.startswith(FEATURE) and name in cells]
    shared = sorted(shared, key=lambda name: -sample[name].nunique())[:MOST_MATCHED]
    needed = max(1, OVERLAP * min(len(sample), len(cells) * sample[SHARE].iloc[0]))
    columns = _unchanged(sample, cells, shared, needed)
    # A row number or a date is common to many tables, so it is outvoted by the columns that differ.
    if not columns or len(set(shared).intersection(namesakes).difference(columns)) > len(columns):
        return False
    if _found_beyond_chance(sample, cells, columns, needed):
        return True
    # Rows of a few categories are found in any table of their kind. Only their counts tell them apart.
    if sample[SHARE].iloc[0] == 1 and sample[COPIES].sum() != len(cells):
        return False
    choices = [columns, *([name for name in columns if name != changed] for changed in columns)]
    return any(_equal_counts(sample, cells, choice) for choice in choices if choice)


def _hashed(values: pd.Series) -> np.ndarray:
    if values.dtype == "str":
        column = infer_type(str(values.name), values, Dataset())[0]
        values = apply_type(column, values)[0] if column.kind in ("numeric", "datetime") else values
    if values.dtype.kind in "iuf":
        return _hashed_numbers(values.to_numpy(float))
    codes, distinct = values.factorize(use_na_sentinel=False)
    texts = pd.Series(distinct.astype("str"))
    keys = label_key(texts).replace(TRUTH)
    numbers = pd.to_numeric(keys, errors="coerce").to_numpy(float)
    as_text = pd.util.hash_array(keys.fillna("").to_numpy(object)).astype(np.uint32)
    return np.where(np.isnan(numbers) & keys.notna(), as_text, _hashed_numbers(numbers))[codes]


def _hashed_numbers(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        # Formats keep fractions to different numbers of digits.
        rounded = np.where(numbers % 1 == 0, numbers, numbers.astype(np.float32)) + 0.0
    return np.asarray(pd.util.hash_array(np.where(np.isnan(rounded), np.nan, rounded)), np.uint32)


def _keys(cells: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    keys = np.zeros(len(cells), np.uint64)
    for name in columns:
        keys = _extended(keys, cells[name].to_numpy())
    return keys


def _extended(keys: np.ndarray, column: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(keys + column.astype(np.uint64)))


def _among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(pd.Series(keys).isin(others))


def _renamed(sample: pd.DataFrame, cells: pd.DataFrame) -> dict[str, str]:
    """The earlier name of each new column that holds the values of one that has gone."""
    gone = {name: sample[name].unique() for name in sample if name.startswith(FEATURE) and name not in cells}
    new = {name: pd.Index(cells[name].unique()) for name in cells if gone and name not in sample}
    names = {}
    for old, values in gone.items():
        held = {name: (own.get_indexer(values) >= 0).mean() for name, own in new.items()}
        if held and held[best := max(held, key=lambda name: (held[name], -len(new[name])))] >= OVERLAP:
            names[best] = old
            del new[best]
    return names


def _unchanged(sample: pd.DataFrame, cells: pd.DataFrame, shared: list[str], needed: float) -> list[str]:
    """The most columns on which `needed` rows of the sample are found."""

    def gathered(order: list[str]) -> list[str]:
        kept, rows = [], np.arange(len(cells))
        earlier, now = np.zeros(len(sample), np.uint64), np.zeros(len(cells), np.uint64)
        for name in order:
            own, other = (
                _extended(earlier, sample[name].to_numpy()),
                _extended(now, cells[name].to_numpy()[rows]),
            )
            matching = _among(other, own)
            if _among(own, other[matching]).sum() >= needed:
                kept.append(name)
                earlier, now, rows = own, other[matching], rows[matching]
        return kept

    usable, best = [name for name in shared if gathered([name])], list[str]()
    # A changed column that comes early matches by chance and shuts out the rest, so each comes last once.
    for start in range(len(usable)):
        best = max(best, gathered(usable[start:] + usable[:start]), key=len)
        if len(best) >= len(usable) - start:
            break
    return best


def _found_beyond_chance(
    sample: pd.DataFrame, cells: pd.DataFrame, columns: list[str], needed: float
) -> bool:
    earlier, now = _labelled_keys(sample, cells, columns)
    found, alike = _among(earlier, now), _among(_keys(sample, columns), _keys(cells, columns))
    # A rare class must agree too, since the common one would in any table.
    rarer = alike & (sample[LABEL] != sample[LABEL][alike].mode().iloc[0]).to_numpy()
    if found.sum() < max(needed, AGREEMENT * alike.sum()) or found[rarer].sum() < AGREEMENT * rarer.sum():
        return False
    if not rarer.any() and sample[columns].nunique().ge(len(sample) / 2).sum() < 2:
        return False
    return min(_chance_of(earlier, now), _chance_of(now, np.repeat(earlier, sample[COPIES]))) < CHANCE


def _chance_of(sought: np.ndarray, among: np.ndarray) -> float:
    """A fresh row is found among others about as often as one of those has a twin."""
    found, twins = _among(pd.unique(sought), among), pd.Series(among).duplicated(keep=False)
    table = [[found.sum(), (~found).sum()], [twins.sum(), (~twins).sum()]]
    return float(stats.fisher_exact(table, alternative="greater").pvalue)


def _equal_counts(sample: pd.DataFrame, cells: pd.DataFrame, columns: list[str]) -> bool:
    earlier, now = _labelled_keys(sample, cells, columns)
    now = now[_among(now, earlier)]
    equal = np.array_equal(np.sort(np.repeat(earlier, sample[COPIES])), np.sort(now))
    return equal and len(np.unique(now)) >= FEWEST_KINDS and sample[LABEL].nunique() > 1


def _labelled_keys(
    sample: pd.DataFrame, cells: pd.DataFrame, columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each side's rows as keys of features and label, with the sample's classes spelt as in `cells`."""
    earlier, now, labels = _keys(sample, columns), _keys(cells, columns), sample[LABEL].to_numpy()
    # Values that hardly repeat could be paired with any others, so they must be equal.
    if sample[LABEL].nunique() <= sample[COPIES].sum() / 2 and cells[LABEL].nunique() <= MOST_ROWS:
        here = pd.DataFrame({"key": now, "new": cells[LABEL].to_numpy()})[_among(now, earlier)]
        there = pd.DataFrame({"key": earlier, "old": labels, COPIES: sample[COPIES].to_numpy()})
        pairs = there.merge(here.value_counts().reset_index(), on="key")
        pairs["rows"] = np.minimum(pairs[COPIES], pairs["count"])
        together = pairs.groupby(["old", "new"])["rows"].sum().unstack(fill_value=0)
        old, new = optimize.linear_sum_assignment(together.to_numpy(), maximize=True)
        spelling = dict(zip(together.index[old], together.columns[new], strict=True))
        labels = np.array([spelling.get(label, 0) for label in labels.tolist()], np.uint64)
    return _extended(earlier, labels), _extended(now, cells[LABEL].to_numpy())
