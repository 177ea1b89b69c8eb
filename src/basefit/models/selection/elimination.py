"""Recursive feature elimination: fit, drop the least important columns, and fit again.

A model is ranked by its own importance, discounted where held-out rows do not bear it out. A booster and a
linear model stand in for one that has none, and for a blend, which would take too long to fit so often.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from basefit.config.model_traits import shipped_models
from basefit.config.schema import Model
from basefit.data.samples import Samples
from basefit.models.fitted import Average, Fitted
from basefit.models.fitting import fitting_of
from basefit.models.request import Fit, FitRequest
from basefit.models.selection.model import fit_on_selected
from basefit.splitting.inner import inner_folds

STAND_INS = ("lightgbm", "linear")
MAX_ROWS = 20_000
# `auto` is judged on so many inner folds; from the second number of rows, on the last of them alone.
FOLDS, ONE_FOLD_ROWS = 3, 6_000
# A step keeps half of many columns, and this share of fewer. The last few go one at a time.
MANY_COLUMNS, KEPT_SHARE, FEW_COLUMNS = 30, 0.7, 10
# In standard errors behind the best number of columns: a tie, and a loss that ends the search.
TIE, CLEARLY_WORSE = 1.0, 3.0
MAX_CORRELATED_COLUMNS, MAX_CORRELATED_ROWS = 200, 2_000
# So many of the most important columns are shuffled, and must be missed by so many standard errors.
MAX_SHUFFLED, PROOF = 40, 1.5
# Any other keeps this share of its importance; a text or a category of many labels, that share of it again.
UNPROVEN, MANY_LABELS = 0.1, 12
Rank = Callable[[FitRequest, Sequence[str]], tuple[Fitted, list[str]]]


def stand_ins() -> list[Model]:
    return [_plain(shipped_models()[name]) for name in STAND_INS]


def select_columns(request: FitRequest, fit: Fit) -> list[str]:
    """The columns that `model.select_features` keeps. It reads the train rows alone."""
    columns, wanted = fitting_of(request.kind).selectable(request), request.spec.select_features
    if len(request.train) > MAX_ROWS:
        drawn = np.random.default_rng(request.seed).choice(len(request.train), MAX_ROWS, replace=False)
        request = replace(request, train=request.train.take(np.sort(drawn)))
    request = replace(request, val=None)
    if isinstance(wanted, int) and wanted >= len(columns):
        return columns
    rank = partial(_fit_and_rank, fit=fit, discounts=_discounts(request, columns, fit))
    size = wanted if isinstance(wanted, int) else _fewest_that_tie(request, columns, rank)
    while len(columns) > size:
        ranked = rank(request, columns)[1]
        columns = ranked[: max(size, _next_size(len(columns)))]
    return columns


def _plain(spec: Model) -> Model:
    return replace(spec, seeds=1, per_segment=False, generate_features=None)


def _next_size(size: int) -> int:
    if size > MANY_COLUMNS:
        return size // 2
    return max(FEW_COLUMNS, round(KEPT_SHARE * size)) if size > FEW_COLUMNS else size - 1


def _discounts(request: FitRequest, columns: Sequence[str], fit: Fit) -> dict[str, float]:
    """What is left of the importance of each column that held-out rows do not miss when it is shuffled.

    Importance is measured on the train rows, and favours the columns that have many ways to fit noise.
    """
    if not (folds := list(_folds(request))):
        return {}
    held = request.train.at(np.concatenate([val.row for _, val in folds]))
    excess = dict[str, np.ndarray]()
    for inner, val in folds:
        model, ranked = _fit_and_rank(inner, columns, fit, {})
        excess = excess or {name: np.zeros(len(held)) for name in ranked[:MAX_SHUFFLED]}
        intact = _losses(request, val, model.predict(val.inputs))
        order = np.random.default_rng(0).permutation(len(val))
        for name, losses in excess.items():
            shuffled = val.X.copy(deep=False)
            shuffled[name] = val.X[name].array.take(order)
            predicted = model.predict(replace(val.inputs, X=shuffled))
            losses[held.positions(val.row)] = _losses(request, val, predicted) - intact
    X, missed = request.train.X, [name for name in excess if _is_behind(excess[name], held, PROOF)]
    wide = [name for name in columns if X[name].dtype.kind not in "fM" and X[name].nunique() > MANY_LABELS]
    return {name: UNPROVEN**2 if name in wide else UNPROVEN for name in columns if name not in missed}


def _fit_and_rank(
    request: FitRequest, columns: Sequence[str], fit: Fit, discounts: Mapping[str, float]
) -> tuple[Fitted, list[str]]:
    """The model of these columns, and the columns from the most important down."""

    def fitted(specs: Sequence[Model]) -> Fitted:
        return Average.of([fit_on_selected(replace(request, spec=spec), columns, fit) for spec in specs])

    alone = not (request.spec.members or request.spec.average_with)
    model = fitted([_plain(request.spec)] if alone else stand_ins())
    shares = model.importance() or (fitted(stand_ins()).importance() if alone else None) or {}
    importance = pd.Series(
        [shares.get(name, 0.0) * discounts.get(name, 1.0) for name in columns], list(columns)
    )
    importance = importance.sort_values(ascending=False, kind="stable")
    importance *= _own_part(request.train.X, importance.index)
    return model, list(importance.sort_values(ascending=False, kind="stable").index)


def _own_part(X: pd.DataFrame, ranked: pd.Index) -> np.ndarray:
    """The share of each number's spread that no one number before it explains, so that a copy ranks last."""
    if len(ranked) > MAX_CORRELATED_COLUMNS:
        return np.ones(len(ranked))
    numbers = X[ranked].iloc[:: 1 + len(X) // MAX_CORRELATED_ROWS].select_dtypes("float")
    explained = np.tril(numbers.corr(min_periods=10).fillna(0).to_numpy() ** 2, -1).max(axis=1, initial=0)
    own = pd.Series(np.sqrt(1 - np.minimum(explained, 1)), numbers.columns)
    return np.asarray(own.reindex(ranked, fill_value=1.0), float)


def _fewest_that_tie(request: FitRequest, columns: list[str], rank: Rank) -> int:
    """The fewest columns whose loss on inner folds ties with the best number's.

    That is all of them, unless fewer do better: a tie with a model that overfits would be too easy.
    """
    if len(columns) < 2 or not (folds := list(_folds(request))):
        return len(columns)
    held = request.train.at(np.concatenate([val.row for _, val in folds]))
    kept, size, losses = [columns] * len(folds), len(columns), dict[int, np.ndarray]()
    while size:
        losses[size] = np.zeros(len(held))
        for index, (inner, val) in enumerate(folds):
            model, kept[index] = rank(inner, kept[index][:size])
            losses[size][held.positions(val.row)] = _losses(request, val, model.predict(val.inputs))
        best = min(losses.values(), key=np.sum)
        if _is_behind(losses[size] - best, held, CLEARLY_WORSE):
            break
        size = _next_size(size)
    return min(size for size, loss in losses.items() if not _is_behind(loss - best, held, TIE))


def _folds(request: FitRequest) -> Iterator[tuple[FitRequest, Samples]]:
    train = request.train
    folds = inner_folds(train, FOLDS, request.seed, classes=request.classes, gap=request.gap)
    for fold in folds[-1 if len(train) >= ONE_FOLD_ROWS else 0 :]:
        rows = train.at(fold.train)
        if rows.weight is None or rows.weight.any():
            yield replace(request, train=rows), train.at(fold.val)


def _losses(request: FitRequest, rows: Samples, predicted: np.ndarray) -> np.ndarray:
    """Each row's weighted loss. For classes it is Brier's, which a probability of 0 leaves finite."""
    if request.classes:
        losses = ((predicted - np.eye(predicted.shape[1])[rows.y]) ** 2).sum(axis=1)
    else:
        losses = request.statistic.losses(rows.y, predicted)
    return np.asarray(losses if rows.weight is None else losses * rows.weight)


def _is_behind(excess: np.ndarray, rows: Samples, errors: float) -> bool:
    """Whether the excess loss is above so many standard errors. A group or a time counts as one unit."""
    units = next((codes for codes in (rows.group, rows.time, rows.copy) if codes is not None), rows.row)
    sums = pd.Series(excess - excess.mean()).groupby(units).sum()
    return bool(excess.sum() > errors * np.sqrt((sums**2).sum()))
