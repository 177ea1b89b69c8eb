"""Shapley values for any model: columns go from a typical row's values to the row's, in many orders."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd

from basefit.data.samples import Inputs
from basefit.explain.contributions.effects import Effects, batches, concat_effects

# Up to this many columns every order is tried, which gives exact Shapley values.
MAX_EXACT_COLUMNS = 6
# With more, a row costs about this many predictions, or four for each column if that is more.
PREDICTIONS_PER_ROW = 128


def shapley(predict: Callable[[Inputs], np.ndarray], inputs: Inputs, typical: pd.DataFrame) -> Effects:
    """Shapley values for each column of `typical`.

    Even with sampled orders they add up exactly. All rows get the same orders, so none depends on another.
    """
    kept, weights = _coalitions(typical.shape[1])
    parts = []
    for rows in batches(len(inputs), kept.size):
        batch, values = inputs.take(rows), []
        choices = {name: _with_typical(batch.X[name], column) for name, column in typical.items()}
        for some in batches(len(kept), len(rows) * kept.shape[1]):
            places = np.tile(np.arange(len(rows)), len(some))
            picks = np.where(np.repeat(kept[some], len(rows), axis=0), places[:, None], len(rows))
            X = pd.DataFrame(
                {name: both.take(picks[:, at]) for at, (name, both) in enumerate(choices.items())}
            )
            values.append(predict(replace(batch.take(places), X=X)).reshape(len(some), len(rows), -1))
        mixed = np.concatenate(values)
        parts.append(Effects(mixed[0], np.einsum("mro,mc->rco", mixed - mixed[0], weights)))
    return concat_effects(parts)


def _with_typical(column: pd.Series, typical: pd.Series) -> pd.api.extensions.ExtensionArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.concat([column.astype("str"), typical.astype("str")]).astype("category").array
    return pd.concat([column, typical if typical.notna().all() else column[:0].reindex([0])]).array


@cache
def _coalitions(columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that keep their value in each prediction, none in the first; and its weight by column."""
    if columns <= MAX_EXACT_COLUMNS:
        orders = np.array(list(permutations(range(columns))))
    else:
        random = np.random.default_rng(0)
        orders = np.array(
            [random.permutation(columns) for _ in range(max(2, PREDICTIONS_PER_ROW // 2 // columns))]
        )
        # An order and its reverse are exact for a model whose columns act at most in pairs.
        orders = np.vstack([orders, orders[:, ::-1]])
    prefixes = orders.argsort(axis=1)[:, None, :] < np.arange(columns + 1)[:, None]
    kept, which = np.unique(prefixes.reshape(-1, columns), axis=0, return_inverse=True)
    which, weights = which.reshape(len(orders), -1), np.zeros(kept.shape)
    np.add.at(weights, (which[:, 1:], orders), 1)
    np.add.at(weights, (which[:, :-1], orders), -1)
    return kept, weights / len(orders)
