"""Which new rows are rows of a run's own table, by their content alone.

In a coarse table, fresh rows equal old ones by chance. So the evidence comes from the rows that the table
holds once: a fresh row equals one of those about as often as a row of the table has a single twin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.audit.rounding import ROUNDINGS, Rounding, shared_places
from basefit.data.columns import apply_type, infer_type, label_key
from basefit.data.table import Table
from basefit.runs.fingerprint import AGREEMENT, FEWEST_KINDS

STANDARD_ERRORS, SHUFFLES = 4.0, 4
# Matches are taken at face value where chance explains less than this share of them.
CLEAR = 0.05
FRESH, LEARNED, SEALED = 0, 1, 2


@dataclass(frozen=True)
class _Matches:
    origin: np.ndarray
    clear: bool


def origins(own: Table, part: np.ndarray, copy: np.ndarray | None, new: Table) -> np.ndarray:
    """FRESH, LEARNED or SEALED for each new row. `part` says the same of the run's rows.

    `copy` has equal codes for the run's rows that are copies, and so no sign of chance.
    """
    used, old, now = np.flatnonzero(part), own.base, new.base
    shared = [name for name in old if name in now and now[name].notna().any()]
    values = {name: _values(name, old[name].iloc[used], now[name], new) for name in shared}
    single = np.ones(len(used), bool) if copy is None else ~pd.Series(copy[used]).duplicated().to_numpy()
    cells = {name: _codes(both) for name, both in values.items()}
    numbers = {name: both for name, both in values.items() if both.dtype.kind == "f"}
    places = {name: shared_places(both[: len(used)], both[len(used) :]) for name, both in numbers.items()}

    def rounded(rounding: Rounding) -> dict[str, np.ndarray]:
        return {name: _codes(rounding(values[name], to)) for name, to in places.items() if to is not None}

    found = [_origins(cells, part[used], single, new)]
    if any(to is not None for to in places.values()):
        found += [_origins(cells | rounded(rounding), part[used], single, new) for rounding in ROUNDINGS]
    return max(found, key=np.count_nonzero)


def _origins(cells: dict[str, np.ndarray], part: np.ndarray, single: np.ndarray, new: Table) -> np.ndarray:
    schema, targets, now = new.stored, new.config.target_columns, new.base
    assert schema
    read = {*schema.types, *schema.steps.inputs, new.config.dataset.time}
    features = [codes for name, codes in cells.items() if name in read and name not in targets]
    labels = [cells[name] for name in targets if name in cells]
    # The fewest columns that tell rows apart are best: an id may be renumbered, and leaving rows out by
    # their class would bend the score of the rest.
    choices = [features, features + labels, list(cells.values())]
    if labels and not schema.outcomes[0].has_classes:
        choices = choices[1:]
    origin = np.full(len(now), FRESH)
    for columns in {len(columns): columns for columns in choices if columns}.values():
        found = _matches(columns, part, single)
        if found.clear and len(columns) == len(features) and labels:
            labelled = (found.origin != FRESH) & now[list(targets)].notna().any(axis=1).to_numpy()
            keys = _row_keys(features + labels)
            if np.isin(keys[len(part) :][labelled], keys[: len(part)]).sum() < AGREEMENT * labelled.sum():
                return origin  # the same subjects, with new outcomes
        if found.clear:
            return found.origin
        origin = found.origin if found.origin.any() else origin
    return origin


def _values(name: str, old: pd.Series, now: pd.Series, new: Table) -> np.ndarray:
    """The numbers of both sides, or else one code for each value, however its file writes it."""
    schema = new.stored
    assert schema
    numbers = {target.outcome.column: target.number for target in schema.targets}
    kind = numbers.get(name) or (None if name in schema.steps.changed else schema.types.get(name))
    if name in numbers and not kind:
        return np.asarray(pd.concat([label_key(old), label_key(now)]).factorize()[0])
    kind = kind or infer_type(name, old, new.config.dataset)[0]
    sides = [apply_type(kind, side)[0] for side in (old, now)]
    if kind.kind == "numeric":
        return np.concatenate(sides, dtype=float)
    sides = sides if kind.kind == "datetime" else [label_key(side.astype("str")) for side in sides]
    return np.asarray(pd.concat(sides).factorize()[0])


def _codes(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    # Some formats keep fractions in 32 bits.
    return np.asarray(pd.factorize(np.where(values % 1 == 0, values, values.astype(np.float32)) + 0.0)[0])


def _row_keys(columns: Sequence[np.ndarray]) -> np.ndarray:
    keys = np.zeros(len(columns[0]), np.uint64)
    for codes in columns:
        keys = pd.util.hash_array(keys + (codes + 1).astype(np.uint64))
    return np.asarray(pd.factorize(keys)[0])


def _matches(columns: Sequence[np.ndarray], part: np.ndarray, single: np.ndarray) -> _Matches:
    """Each column holds the run's rows, and then the new ones."""
    keys, size = _row_keys(columns), len(part)
    old, now, kinds = keys[:size], keys[size:], keys.max() + 1
    times, asked = np.bincount(old[single], minlength=kinds), np.bincount(now, minlength=kinds)
    held = {side: np.bincount(old[part == side], minlength=kinds) for side in (LEARNED, SEALED)}
    lone = times == 1
    rate = _chance_rate(columns, lone[old] & single, 2 * np.count_nonzero(times == 2) / single.sum())
    quota, total, expected = {}, 0.0, 0.0
    for side, counts in held.items():
        own = lone & (counts > 0)
        found, chance = np.count_nonzero(asked[own]), rate * own.sum()
        quota[side] = np.zeros(kinds)
        # The rate is itself an estimate, from the twins among the run's rows.
        if found > chance + STANDARD_ERRORS * np.sqrt(chance * (1 - rate) * (1 + 2 * len(now) / size)):
            # Of the rows that stand often, the same share is taken to be old.
            share = (found - chance) / (own.sum() - chance)
            quota[side] = np.where(own & (chance < CLEAR * found), np.inf, np.ceil(share * counts - 1e-9))
            total, expected = total + found, expected + chance
    # Where all rows stand often, only their exact numbers can tell.
    for sides in ((LEARNED,), (SEALED,), (LEARNED, SEALED)):
        if np.count_nonzero(asked) >= FEWEST_KINDS and np.array_equal(asked, sum(held[s] for s in sides)):
            quota = {side: counts * float(side in sides) for side, counts in held.items()}
    place = pd.Series(now).groupby(now).cumcount().to_numpy()
    learned = quota[LEARNED][now]
    origin = np.select([place < learned, place < learned + quota[SEALED][now]], [LEARNED, SEALED], FRESH)
    return _Matches(origin, bool(expected < CLEAR * total and lone[old].mean() > 1 - CLEAR))


def _chance_rate(columns: Sequence[np.ndarray], lone: np.ndarray, with_one_twin: float) -> float:
    """The share of the run's lone rows that chance finds again, by the larger of two estimates."""
    size, random = len(lone), np.random.default_rng(0)
    if not lone.any():
        return 0.0
    # A row number that starts again has no twin in either table, but matches as well when shuffled.
    shuffled = []
    for _ in range(SHUFFLES):
        keys = _row_keys([np.r_[codes[:size][lone], random.permutation(codes[size:])] for codes in columns])
        shuffled.append(np.isin(keys[: lone.sum()], keys[lone.sum() :]).mean())
    new = len(columns[0]) - size
    return float(max(np.mean(shuffled), -np.expm1(-new * with_one_twin / lone.sum())))
