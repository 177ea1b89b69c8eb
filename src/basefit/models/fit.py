"""Fitting a model to one head's train rows.

From the outside in, a member is: the selected columns, one model a segment, the mean over seeds, the task
kind's wrapper, `target.transform`, `model.transformer`, generated features, and at last the preprocessor with
its estimator.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.data.schema import POOLED
from basefit.errors import BasefitError
from basefit.models.featureless import has_no_estimator, is_dummy
from basefit.models.fitted import Average, Fitted, PerSegment
from basefit.models.fitting import fitting_of
from basefit.models.generated.settings import generates
from basefit.models.interrupt import raise_if_stopped
from basefit.models.request import FitRequest
from basefit.models.scales import fit_rescaled, fit_transformed
from basefit.models.selection.elimination import select_columns, stand_ins
from basefit.models.selection.model import OnSelected, fit_on_selected
from basefit.models.spec import booster_of, estimator_path, import_booster, import_estimator, members_of
from basefit.splitting.inner import inner_split

# The train rows that a segment needs for a model of its own.
MIN_SEGMENT_ROWS = 30
MAX_SEGMENT_MODELS = 50
# Of a fold's train rows, the share that an inner split holds out.
INNER_SHARE = 0.25


def fit_members(request: FitRequest) -> tuple[Fitted, ...]:
    """A blend's members, not yet weighed; or the one model."""
    train = request.train
    is_empty = not len(train) or (train.weight is not None and not train.weight.any())
    if is_empty and fitting_of(request.kind).needs_train_rows(train):
        raise BasefitError(
            f"A fold has no train row with a value of {request.outcome.column!r} and a weight above 0. "
            "Use fewer folds, or another splitter."
        )
    requests = [replace(request, spec=member) for member in _members(request.spec)]
    if not request.spec.select_features or all(has_no_estimator(each.spec) for each in requests):
        return tuple(map(_fit_member, requests))
    kept = select_columns(request, _fit_seeds)
    return tuple(fit_on_selected(each, kept, _fit_member) for each in requests)


def check_transformers(spec: Model) -> None:
    """Refuses a path that gives no transformer, before anything is fitted."""
    for path in {member.transformer for member in _members(spec) if not is_dummy(member)}:
        if path:
            from basefit.models.transformer import build_transformer

            build_transformer(path)


def import_models(spec: Model, outcomes: Iterable[Outcome]) -> None:
    """Imports a model's libraries. In the threads, first imports can collide and escape the thread limit."""
    for member, outcome in product(_members(spec) + (stand_ins() if spec.select_features else []), outcomes):
        if (path := estimator_path(member, outcome)) and not booster_of(member, outcome):
            import_estimator(path)
    if spec.select_features or any(member.generate_features for member in _members(spec)):
        import_booster("lightgbm")
    check_transformers(spec)


def _members(spec: Model) -> list[Model]:
    """Each with the transformer of the whole, unless it names another."""
    members = members_of(spec).values()
    return [replace(member, transformer=member.transformer or spec.transformer) for member in members]


def seeds_matter(model: Fitted, rows: Inputs) -> bool:
    """Whether the fits that `model.seeds` averages differ on these rows."""
    if isinstance(model, OnSelected):
        return seeds_matter(model.inner, model.narrowed(rows))
    if isinstance(model, PerSegment):
        return any(seeds_matter(part, rows) for part in (model.pooled, *model.own.values()))
    fits = model.members if isinstance(model, Average) else ()
    return any(not np.array_equal(fits[0].predict(rows), other.predict(rows)) for other in fits[1:])


def inner_predictions(request: FitRequest) -> tuple[Samples, list[np.ndarray]] | None:
    """Some train rows, and each member's predictions of them from the others; None if there are too few."""
    split = inner_split(request.train, INNER_SHARE, request.seed, classes=request.classes, gap=request.gap)
    if split is None:
        return None
    fit, held = (request.train.take(positions) for positions in split)
    if fit.weight is not None and not fit.weight.any():
        return None
    return held, [member.predict(held) for member in fit_members(replace(request, train=fit, val=None))]


def _fit_member(request: FitRequest) -> Fitted:
    return _fit_per_segment(request) if request.spec.per_segment else _fit_seeds(request)


def _fit_seeds(request: FitRequest) -> Fitted:
    raise_if_stopped()
    fitting = fitting_of(request.kind)
    if is_dummy(request.spec):
        return fitting.fit_member(request, _fit_dummy)
    if has_no_estimator(request.spec):
        return fitting.fit_member(request, partial(fit_transformed, fit=fitting.fit_method))
    replicas = (replace(request, replica=index) for index in range(request.spec.seeds))
    return Average.of([fitting.fit_member(replica, _fit_estimator) for replica in replicas])


def _fit_dummy(request: FitRequest) -> Fitted:
    return fitting_of(request.kind).fit_dummy(request.outcome, request.train, request.statistic)


def _fit_estimator(request: FitRequest) -> Fitted:
    # Only here is scikit-learn needed, which takes over a second to import.
    from basefit.models.base_model import fit_pipeline
    from basefit.models.generated.model import fit_with_generated

    def fit_features(inner: FitRequest) -> Fitted:
        return fit_with_generated(inner, fit_pipeline) if generates(inner) else fit_pipeline(inner)

    rescaled = partial(fit_rescaled, fit=fit_features)
    fit = partial(fitting_of(request.kind).fit_estimator, fit=rescaled, given=request.train.X)
    if request.spec.transformer:
        from basefit.models.transformer import fit_after_transformer

        fit = partial(fit_after_transformer, path=request.spec.transformer, fit=fit)
    return fit_transformed(request, fit)


def _fit_per_segment(request: FitRequest) -> Fitted:
    train, val = request.train, request.val
    if train.segment is None:
        raise BasefitError("model.per_segment=true needs segments. Name their column with dataset.segment.")
    counted = train.segment if train.weight is None else train.segment[train.weight > 0]
    sizes = pd.Series(counted).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    large = sizes[(sizes >= MIN_SEGMENT_ROWS) & (sizes.index != POOLED)].iloc[:MAX_SEGMENT_MODELS]

    def fit_on(inside: np.ndarray, inside_val: np.ndarray | None) -> Fitted:
        val_rows = None if val is None or inside_val is None else val.take(np.flatnonzero(inside_val))
        return _fit_seeds(replace(request, train=train.take(np.flatnonzero(inside)), val=val_rows or None))

    by_segment = {
        str(name): fit_on(train.segment == name, None if val is None else val.segment == name)
        for name in sorted(large.index)
    }
    rest = len(counted) - int(large.sum())
    if rest >= MIN_SEGMENT_ROWS:
        outside_val = None if val is None else ~pd.Series(val.segment).isin(by_segment).to_numpy()
        pooled = fit_on(~pd.Series(train.segment).isin(by_segment).to_numpy(), outside_val)
    else:
        # Too few rows are left to learn from, so small and new segments get a model of all rows.
        pooled = _fit_seeds(request)
    return PerSegment(by_segment, pooled, (*(int(large[name]) for name in by_segment), rest))
