"""A fitted model's effects, put together from those of its parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs
from basefit.errors import BasefitError
from basefit.explain.contributions.effects import (
    ColumnCredit,
    Curve,
    Effects,
    Scale,
    batches,
    concat_effects,
    sum_by_column,
)
from basefit.explain.contributions.learners import AdditiveForm, additive
from basefit.explain.contributions.shapley import shapley
from basefit.models.base_model import FittedPipeline
from basefit.models.fitted import Average, Fitted, PerSegment
from basefit.models.generated.model import WithGenerated
from basefit.models.scales import Transformed
from basefit.models.selection.model import OnSelected
from basefit.models.transformer import AfterTransformer
from basefit.models.typical import recovered_row


class NoTypicalRow(BasefitError):
    """The model's effects need a typical train row, and it has none."""


@dataclass(frozen=True)
class Explainer:
    """Gives the effects of rows under one fitted model, and says what they mean."""

    effects: Callable[[Inputs], Effects]
    base: np.ndarray | None  # of each output, if all rows share it
    scale: Scale = "prediction"
    averaged: bool = False  # the total is a mean over several fits
    # Among `native`, `typical_row`, `shared` and `generated`. Empty for a model that looks at no column.
    methods: frozenset[str] = frozenset({"native"})


@dataclass(frozen=True)
class EffectsRequest:
    """What to explain: the target, the columns that get the effects, and the scales allowed."""

    outcome: Outcome
    credit: ColumnCredit
    has_history: bool  # a prediction also rests on its series, so no base is shared
    additive_scale: bool  # whether a model may answer on the scale where it is a sum

    def outputs(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions as the outputs to explain: the number, the positive class, or every class."""
        if not self.outcome.has_classes:
            return predicted.reshape(-1, 1)
        positive = self.outcome.positive
        return predicted if positive is None else predicted[..., [positive]]

    def predicted(self, outputs: np.ndarray) -> np.ndarray:
        """The reverse of `outputs`."""
        if self.outcome.is_binary:
            return np.where(np.arange(2) == self.outcome.positive, outputs, 1 - outputs)
        return outputs if self.outcome.is_multiclass else outputs[:, 0]


def explainer_of(model: Fitted, request: EffectsRequest) -> Explainer:
    """The explainer of any fitted model.

    The effects of a mean of fits are the mean of theirs, so on a log scale they add up to the mean of the
    logarithms. Fits with no scale in common are explained in probability, or in the target's units.
    """
    if isinstance(model, FittedPipeline):
        return _pipeline(model, request)
    if isinstance(model, Average):
        return _average(model, request)
    if isinstance(model, PerSegment):
        return _per_segment(model, request)
    if isinstance(model, AfterTransformer):
        return _after_transformer(model, request)
    if isinstance(model, WithGenerated):
        return _with_generated(model, request)
    if isinstance(model, OnSelected):
        inner = explainer_of(model.inner, request)
        return replace(inner, effects=lambda inputs: inner.effects(model.narrowed(inputs)))
    return _wrapped(model, request) if hasattr(model, "inner") else _without_columns(model, request)


def _featureless() -> Inputs:
    return Inputs(X=pd.DataFrame(index=[0]))


def _without_columns(model: Fitted, request: EffectsRequest) -> Explainer:
    """The explainer of a model that reads no column: all that it predicts is base."""

    def effects(inputs: Inputs) -> Effects:
        base = request.outputs(model.predict(inputs))
        return Effects(base, np.zeros((len(base), len(request.credit.names), base.shape[1])))

    return Explainer(
        effects, None if request.has_history else effects(_featureless()).base[0], methods=frozenset()
    )


def _pipeline(model: FittedPipeline, request: EffectsRequest) -> Explainer:
    preprocessor = model.preprocessor

    def centre() -> np.ndarray | None:
        if getattr(preprocessor, "style", "scaled") in ("scaled", "robust"):
            return np.zeros(len(preprocessor.sources_))
        row = recovered_row(preprocessor)
        return None if row is None else np.asarray(preprocessor.transform(row), float)[0]

    form = additive(model.learner, preprocessor, centre)
    if form is None:
        typical = recovered_row(preprocessor) if model.typical is None else model.typical
        return _from_typical_row(model, typical, request)
    credit, (to_outputs, scale) = (
        request.credit.matrix(preprocessor.sources_),
        _to_outputs(model, form, request),
    )
    cells = max(form.cells, len(request.credit.names), len(form.base)) * len(form.base)

    def effects(inputs: Inputs) -> Effects:
        parts = []
        for rows in batches(len(inputs), cells):
            values = form.parts(preprocessor.transform(inputs.X.iloc[rows]), credit)
            parts.append(to_outputs(Effects(np.tile(form.base, (len(rows), 1)), values)))
        return concat_effects(parts)

    base = to_outputs(Effects(form.base[None], np.zeros((1, 1, len(form.base))))).base[0]
    return Explainer(effects, None if request.has_history else base, scale)


def _to_outputs(
    model: FittedPipeline, form: AdditiveForm, request: EffectsRequest
) -> tuple[Callable[[Effects], Effects], Scale]:
    """A map from the learner's effects to those of the requested outputs, and their scale."""
    outcome = request.outcome

    def placed(values: np.ndarray) -> np.ndarray:
        if not outcome.has_classes:
            return values
        whole = np.zeros((*values.shape[:-1], len(outcome.classes)))
        whole[..., model.present] = values
        return request.outputs(whole)

    if form.scale == "score" and outcome.is_binary:
        signs = np.where(model.present == outcome.positive, 1.0, -1.0)[:, None]
        if request.additive_scale:
            return lambda effects: effects.linearly(lambda scores: scores @ signs), "log_odds"
        return lambda effects: effects.linearly(lambda scores: scores @ signs).through(
            special.expit
        ), "prediction"
    curve = form.curve
    # A class that a fold's train rows lacked has a probability, but no score.
    if curve and not (request.additive_scale and form.scale and len(model.present) == len(outcome.classes)):
        return lambda effects: effects.through(lambda sums: placed(curve(sums))), "prediction"
    return lambda effects: effects.linearly(placed), form.scale or "prediction"


def _from_typical_row(model: Fitted, typical: pd.DataFrame | None, request: EffectsRequest) -> Explainer:
    """An explainer by Shapley values, against a row of each column's median or commonest label."""
    if typical is None:
        raise NoTypicalRow(
            "Reasons for this model need a typical train row, which was not stored with it. "
            "Make the run again, and ask the new one."
        )
    credit = request.credit.matrix(list(typical))

    def predict(inputs: Inputs) -> np.ndarray:
        try:
            return request.outputs(model.predict(inputs))
        except (BasefitError, ValueError, KeyError, TypeError) as error:
            raise BasefitError(
                "Reasons for this model come from rows that mix a new row's values with typical ones, and "
                f"it refused one. Predict without reasons, or let it take any such row. It said: {error}"
            ) from error

    def effects(inputs: Inputs) -> Effects:
        by_column = shapley(predict, inputs, typical)
        return Effects(by_column.base, sum_by_column(by_column.values, credit))

    base = None if request.has_history else predict(Inputs(X=typical))[0]
    return Explainer(effects, base, methods=frozenset({"typical_row"}))


def _on_one_scale(models: Sequence[Fitted], request: EffectsRequest) -> list[Explainer]:
    parts = [explainer_of(model, request) for model in models]
    if len({part.scale for part in parts}) > 1:
        return _on_one_scale(models, replace(request, additive_scale=False))
    return parts


def _joined(
    parts: Sequence[Explainer], effects: Callable[[Inputs], Effects], base: np.ndarray | None, averaged: bool
) -> Explainer:
    methods = frozenset[str]().union(*(part.methods for part in parts))
    return Explainer(effects, base, parts[0].scale, averaged or any(p.averaged for p in parts), methods)


def _average(model: Average, request: EffectsRequest) -> Explainer:
    weights = [weight for weight in model.weights if weight]
    parts = _on_one_scale(list(compress(model.members, model.weights)), request)

    def effects(inputs: Inputs) -> Effects:
        base: Any = 0.0
        values: Any = 0.0
        for part, weight in zip(parts, weights, strict=True):
            member = part.effects(inputs)
            base, values = base + weight * member.base, values + weight * member.values
        return Effects(base, values)

    bases = [part.base for part in parts if part.base is not None]
    return _joined(
        parts, effects, np.dot(weights, bases) if len(bases) == len(parts) else None, len(parts) > 1
    )


def _per_segment(model: PerSegment, request: EffectsRequest) -> Explainer:
    models = [*model.own.values(), model.pooled]
    parts = _on_one_scale(models, request)
    part_of = dict(zip(map(id, models), parts, strict=True))

    def effects(inputs: Inputs) -> Effects:
        routes = list(model.routes(inputs))
        whole = concat_effects([part_of[id(routed)].effects(inputs.take(rows)) for routed, rows in routes])
        order = np.argsort(np.concatenate([rows for _, rows in routes]))
        return Effects(whole.base[order], whole.values[order])

    return _joined(parts, effects, None, False)


def _after_transformer(model: AfterTransformer, request: EffectsRequest) -> Explainer:
    """The inner model's effects if each output has one source column; else Shapley values of the whole."""
    sources = model.sources or {}
    traced = all(len(shares) == 1 for shares in sources.values())
    overall = pd.DataFrame([shares for shares in sources.values() if shares]).sum()
    if overall.empty or not (traced or model.typical is None):
        return _from_typical_row(model, model.typical, request)
    # Only a model with no typical row shares effects. An output of no known source is shared as the rest are.
    credit = request.credit.for_derived(
        {n: shares or dict(overall / overall.sum()) for n, shares in sources.items()}
    )
    try:
        inner = explainer_of(model.inner, replace(request, credit=credit))
    except NoTypicalRow:  # a wide matrix has none, but the user's columns may
        return _from_typical_row(model, model.typical, request)

    def effects(inputs: Inputs) -> Effects:
        return concat_effects([inner.effects(part) for part in model.inner_inputs(inputs)])

    return replace(inner, effects=effects, methods=inner.methods | (set() if traced else {"shared"}))


def _with_generated(model: WithGenerated, request: EffectsRequest) -> Explainer:
    """The inner model's effects. That of a generated column goes in halves to its two columns."""
    kept = {name: {name: 1.0} for name in request.credit.shares}
    halves = {added: dict.fromkeys(pair, 0.5) for added, pair in model.sources.items()}
    inner = explainer_of(model.inner, replace(request, credit=request.credit.for_derived(kept | halves)))
    return replace(
        inner,
        effects=lambda inputs: inner.effects(model.extended(inputs)),
        methods=inner.methods | {"generated"},
    )


@dataclass(frozen=True)
class _StandIn(Fitted):
    """Takes a wrapper's inner model's place, to learn what that is given and what becomes of its answer."""

    answer: Callable[[Inputs], np.ndarray]
    given: list[Inputs] = field(default_factory=list)

    def predict(self, inputs: Inputs) -> np.ndarray:
        self.given.append(inputs)
        return self.answer(inputs)


def _wrapped(model: Any, request: EffectsRequest) -> Explainer:
    """The explainer of a dataclass that asks its `inner` once about the rows, and changes each answer."""
    inner = explainer_of(model.inner, replace(request, additive_scale=False))
    if not inner.methods:
        return _without_columns(model, request)
    stays = request.additive_scale and isinstance(model, Transformed)
    width = len(request.outcome.classes) if request.outcome.is_multiclass else 1

    def curve(inputs: Inputs) -> Curve:
        return lambda outputs: request.outputs(
            replace(model, inner=_StandIn(lambda _: request.predicted(outputs))).predict(inputs)
        )

    def effects(inputs: Inputs) -> Effects:
        stand_in = _StandIn(lambda rows: request.predicted(np.full((len(rows), width), 1 / max(width, 2))))
        replace(model, inner=stand_in).predict(inputs)
        if [len(rows) for rows in stand_in.given] != [len(inputs)]:
            raise BasefitError(f"A model of the kind {type(model).__name__} gives no reasons.")
        inner_effects = inner.effects(stand_in.given[0])
        return inner_effects if stays else inner_effects.through(curve(inputs))

    if stays:
        return replace(inner, effects=effects, scale=cast(Scale, model.transform))
    base = None if inner.base is None else curve(_featureless())(inner.base[None])[0]
    return replace(inner, effects=effects, base=base)
