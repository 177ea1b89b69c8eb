"""K-fold and repeated random splits, by scikit-learn wherever its splitters serve."""

import numpy as np

from basefit.splitting.divide import divide, nest
from basefit.splitting.fold import Fold


def k_folds(
    rows: np.ndarray, folds: int, repeats: int, levels: list[np.ndarray], units: np.ndarray | None, seed: int
) -> tuple[Fold, ...]:
    """Repeated K-fold, with the strata of `levels` even and the `units` whole."""
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    stratum = nest(levels, len(rows))[-1]
    if units is None and np.bincount(stratum).min() >= folds:
        splitter = RepeatedStratifiedKFold if levels else RepeatedKFold
        splits = splitter(n_splits=folds, n_repeats=repeats, random_state=seed).split(rows, stratum)
        return tuple(
            Fold(rows[train], rows[val], number // folds) for number, (train, val) in enumerate(splits)
        )
    sizes = [len(part) for part in np.array_split(rows, folds)]
    parts = (divide(sizes, levels, units, [seed, repeat]) for repeat in range(repeats))
    return tuple(
        Fold(rows[part != fold], rows[part == fold], repeat)
        for repeat, part in enumerate(parts)
        for fold in range(folds)
    )


def random_splits(
    rows: np.ndarray, size: int, splits: int, levels: list[np.ndarray], units: np.ndarray | None, seed: int
) -> tuple[Fold, ...]:
    """Independent draws of `size` val rows."""
    if levels or units is not None:
        held = [
            divide([size, len(rows) - size], levels, units, [seed, split]) == 0 for split in range(splits)
        ]
    else:
        from sklearn.model_selection import ShuffleSplit

        draws = ShuffleSplit(splits, test_size=size, random_state=seed).split(rows)
        held = [np.bincount(val, minlength=len(rows)) > 0 for _, val in draws]
    return tuple(Fold(rows[~val], rows[val], split) for split, val in enumerate(held))


def units_of(group: np.ndarray | None, copy: np.ndarray | None) -> np.ndarray | None:
    """A code for each row's unit, which a split keeps whole. Groups that share a copy are joined."""
    if group is None or copy is None:
        return copy if group is None else group
    from scipy.sparse import coo_array, csgraph

    _, first, copies = np.unique(copy, return_index=True, return_inverse=True)
    if np.array_equal(linked := group[first][copies], group):
        return group
    links = coo_array((np.ones(len(group)), (group, linked)), shape=(group.max() + 1,) * 2)
    return np.asarray(csgraph.connected_components(links, directed=False)[1][group])


def count_units(rows: int, units: np.ndarray | None) -> int:
    return rows if units is None else len(np.unique(units))
