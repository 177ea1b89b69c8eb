"""Refusing a booster's parameters. The libraries themselves pass over unknown names in silence."""

from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, listing, suggest
from basefit.models.boosters.library import BoosterLibrary, Matrix
from basefit.models.boosters.training import listed_weights
from basefit.models.labels import weights_by_code
from basefit.models.spec import booster_parameters, estimator_path, parameters

# basefit orders and encodes the features, so a position in the user's file is not the booster's.
POSITIONAL = {
    *("categorical_feature", "interaction_constraints", "feature_contri", "max_bin_by_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "ignore_column", "forcedsplits_filename"),
    *("feature_types", "feature_weights", "cat_features", "text_features", "ignored_features"),
    *("embedding_features", "per_float_feature_quantization", "first_feature_use_penalties"),
    *("per_object_feature_penalties", "fixed_binary_splits", "forcedbins_filename"),
}
# basefit stops CatBoost's training, names its classes and keeps it quiet.
SET_BY_BASEFIT = {"use_best_model", "od_type", "od_pval", "class_names", "verbose", "silent", "logging_level"}
BINARY_ONLY = ("scale_pos_weight", "is_unbalance", "pos_bagging_fraction", "neg_bagging_fraction")


def check_booster(library: BoosterLibrary, spec: Model, outcome: Outcome, key: str) -> None:
    """Refuses unknown parameters, those that would do nothing, and values that the library rejects."""
    path, known = estimator_path(spec, outcome), library.known_names()
    spelled = {library.canonical(name): name for name in parameters(spec, outcome)}
    for name in parameters(spec, outcome):
        if name not in known:
            raise BasefitError(f"{key}.params.{name} is not a parameter of {path}. {suggest(name, known)}")
    params = booster_parameters(library, spec, outcome)
    for name, value in params.items():
        if reason := _fault(library, name, params, spec, outcome):
            raise BasefitError(f"{key}.params.{spelled[name]}={value} {reason}")
    if isinstance(params.get("class_weight"), dict):
        weights_by_code(params["class_weight"], outcome, np.zeros(0, int))
    if "class_weights" in params:
        params["class_weights"] = listed_weights(
            params["class_weights"], outcome, np.arange(len(outcome.classes))
        )
    try:
        _try_out(library, params, outcome)
    except Exception as error:
        cause = str(error).strip().splitlines()[0].split(" at /")[0].rstrip(" .")
        raise BasefitError(
            f"{path} refuses its parameters: {cause}. Change them under {key}.params."
        ) from error


def _fault(
    library: BoosterLibrary, name: str, params: dict[str, Any], spec: Model, outcome: Outcome
) -> str | None:
    value = params[name]
    if name in POSITIONAL:
        return "names features by position, and basefit orders and encodes them itself. Leave it out."
    if name == "monotone_constraints" and not isinstance(value, dict):
        return "must name its columns, as in {price:-1,size:1}."
    if name in (library.ROUNDS, library.PATIENCE) and (type(value) is not int or value < 1):
        return "must be a whole number from 1 up."
    if name == library.SEED and type(value) is not int:
        return "must be a whole number."
    if name == library.PATIENCE and not spec.early_stopping:
        return "would do nothing without early stopping. Leave it out, or set model.early_stopping=inner."
    if name in BINARY_ONLY and not outcome.is_binary:
        return f"weighs one of two classes, and this is a {outcome.kind} target. Leave it out."
    if name in ("class_weight", "class_weights") and not outcome.has_classes:
        return "would do nothing for a regression target. Leave it out."
    if name == "class_weight" and value != "balanced" and not isinstance(value, dict):
        return "must be balanced, or a mapping of classes to weights."
    one_each = isinstance(value, list) and len(value) == len(outcome.classes)
    if name == "class_weights" and not one_each and not isinstance(value, dict):
        return f"must be a mapping of classes to weights, or a weight for each of {listing(outcome.names)}."
    if name == "objective" and outcome.classes and value not in (library.CLASS_OBJECTIVES or [value]):
        return f"gives no probabilities. Leave it out, or choose from {listing(library.CLASS_OBJECTIVES, 4)}."
    if name in SET_BY_BASEFIT:
        return "would do nothing: basefit sets it. Leave it out."
    if name == "booster" and value == "gblinear":
        return "grows no trees. Use model=linear."
    return None


def _try_out(library: BoosterLibrary, params: dict[str, Any], outcome: Outcome) -> None:
    """One round on a few made-up rows: only the library knows which values it takes."""
    handled = (library.ROUNDS, library.PATIENCE, "class_weight", "monotone_constraints")
    classes = min(len(outcome.classes), 3) if "class_weights" not in params else len(outcome.classes)
    X = np.random.default_rng(0).uniform(0.1, 0.9, (max(60, classes), 2))
    y = np.arange(len(X)) % classes if classes else X[:, 0]
    matrix = Matrix(X, y, None, [], ["a", "b"], np.arange(classes))
    values = library.trainer(matrix, {n: v for n, v in params.items() if n not in handled}, 1)(
        1, None
    ).predict(X)
    if classes and (values.shape != (len(X), classes) or values.min() < 0 or values.max() > 1):
        raise ValueError("the objective gives no probability for each class")
    if not classes and values.size != len(X):
        raise ValueError("the objective gives several numbers for each row")
