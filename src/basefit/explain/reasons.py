"""The columns that moved each prediction most."""

from typing import TYPE_CHECKING

import numpy as np

from basefit.data.samples import Inputs
from basefit.errors import BasefitError
from basefit.evaluation.predictions import decide
from basefit.explain.contributions.effects import ColumnCredit, batches
from basefit.models.fitted import voted_class
from basefit.models.spec import members_of
from basefit.runs.predictor import Predictor

if TYPE_CHECKING:
    from basefit.explain.contributions.explainer import Explainer


def reason_columns(predictor: Predictor, head: int, inputs: Inputs, wanted: int) -> dict[str, np.ndarray]:
    """The columns `reason_1`, `effect_1` and so on, the largest first; then the base, if it varies by row."""
    from basefit.explain.reason_scales import BASE_COLUMN

    explainer, names = explainer_for(predictor, head), np.array(_credit(predictor).names, object)
    outcome, model = predictor.schema.outcomes[head], predictor.models[head]
    output, outputs = np.zeros(len(inputs), int), 1
    if outcome.is_multiclass:
        output = decide(outcome, model.predict(inputs), None, voted_class(model, inputs))
        outputs = len(outcome.classes)
    wanted = min(wanted, len(names))
    reasons, effects = np.zeros((wanted, len(inputs)), int), np.zeros((wanted, len(inputs)))
    base = np.zeros(len(inputs))
    for rows in batches(len(inputs), max(len(names), outputs) * outputs):
        batch, each = explainer.effects(inputs.take(rows)), np.arange(len(rows))
        values, base[rows] = batch.values[each, :, output[rows]], batch.base[each, output[rows]]
        order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :wanted]
        reasons[:, rows], effects[:, rows] = order.T, np.take_along_axis(values, order, axis=1).T
    columns: dict[str, np.ndarray] = {}
    for rank in range(wanted):
        # Adding 0 turns -0.0 into 0.0.
        columns |= {f"reason_{rank + 1}": names[reasons[rank]], f"effect_{rank + 1}": effects[rank] + 0.0}
    return columns | ({BASE_COLUMN: base} if explainer.base is None else {})


def scale_note(predictor: Predictor) -> str:
    """What the effects are measured in. A model that can give none is refused here, before a row is read."""
    from basefit.explain.reason_scales import scale_sentences

    schema = predictor.schema
    explainers = [explainer_for(predictor, head) for head in range(len(predictor.models))]
    if not any(explainer.methods for explainer in explainers):
        raise BasefitError(
            f"This {predictor.config.model.name} model looks at no column, so it has no reasons to give. "
            "Ask a run of another model, such as model=lightgbm."
        )
    sentences = [scale_sentences(*pair) for pair in zip(schema.outcomes, explainers, strict=True)]
    if schema.kind.needs_history and len(set(sentences)) > 1:
        sentences = [
            f"Step {step}: {sentence}" for step, sentence in zip(schema.heads, sentences, strict=True)
        ]
    return " ".join(dict.fromkeys(sentences))


def _credit(predictor: Predictor) -> ColumnCredit:
    sources = predictor.schema.sources
    return ColumnCredit(
        tuple(dict.fromkeys(sources.values())), {seen: {source: 1.0} for seen, source in sources.items()}
    )


def explainer_for(predictor: Predictor, head: int) -> "Explainer":
    # It imports scikit-learn, which takes over a second.
    from basefit.explain.contributions.explainer import EffectsRequest, explainer_of

    schema = predictor.schema
    # A blend's members meet only in its prediction, so its effects are on that scale.
    alone = len(members_of(predictor.config.model)) == 1
    request = EffectsRequest(schema.outcomes[head], _credit(predictor), schema.kind.needs_history, alone)
    return explainer_of(predictor.models[head], request)
