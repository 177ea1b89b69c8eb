"""What the effects of `predict --reasons` are measured in."""

import numpy as np

from basefit.data.outcome import Outcome
from basefit.explain.contributions.explainer import Explainer

BASE_COLUMN = "base_value"
CAVEATS = {
    "typical_row": "They rest on Shapley values, estimated against a typical train row.",
    "shared": "Columns that the transformer mixes share an effect in fixed parts.",
    "generated": "The effect of a generated feature goes in halves to its two columns.",
}


def scale_sentences(outcome: Outcome, explainer: Explainer) -> str:
    """What a row's effects add up to, and how far they are estimates."""
    total, base = _total(outcome, explainer), _base(outcome, explainer)
    text = f"A row's effects, over all columns, add up to {total}, less {base}."
    return " ".join([text, *(caveat for method, caveat in CAVEATS.items() if method in explainer.methods)])


def _total(outcome: Outcome, explainer: Explainer) -> str:
    column = repr(outcome.column)
    if outcome.has_classes:
        positive = outcome.positive if outcome.is_binary else None
        subject = f"its predicted {column}" if positive is None else f"{column} = {outcome.names[positive]}"
        measure = {"log_odds": "log-odds", "score": "raw score (before the softmax)"}
        total = f"the {measure.get(explainer.scale, 'probability')} of {subject}"
    else:
        total = {
            "log": f"the natural log of the predicted {column}",
            "log1p": f"the natural log of 1 + the predicted {column}",
        }.get(explainer.scale, f"the predicted {column}, in its own units")
    # The fits' predictions are averaged after the curve, so the prediction's own logarithm differs a little.
    averaged = explainer.averaged and explainer.scale != "prediction"
    return total + ", taken in each of the model's fits and averaged" * averaged


def _base(outcome: Outcome, explainer: Explainer) -> str:
    if explainer.base is None:
        return f"the row's {BASE_COLUMN}"
    numbers = [np.format_float_positional(base, 8, fractional=False, trim="-") for base in explainer.base]
    if not outcome.is_multiclass:
        return f"a base of {numbers[0]}"
    return f"that class's base ({', '.join(map(': '.join, zip(outcome.names, numbers, strict=True)))})"
