"""The slow studies of `evaluation=thorough`."""

from collections.abc import Mapping
from typing import Any

from basefit.diagnosis.bias_variance import bias_variance
from basefit.diagnosis.evidence import gather
from basefit.diagnosis.learning_curve import learning_curve
from basefit.diagnosis.permutation import permutation_importance
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.setup import Setup


def thorough(setup: Setup, cv: CrossValidation, references: Mapping[str, CrossValidation]) -> dict[str, Any]:
    """`cv` must have kept its models. Each part is plain JSON and holds a "summary"."""
    return {
        "learning_curve": learning_curve(setup, cv, gather(setup, cv, {"dummy": references["dummy"]})),
        "bias_variance": bias_variance(setup, cv, references),
        "permutation_importance": permutation_importance(setup, cv),
    }
