"""Refusing a model's config before anything is fitted."""

from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.models.featureless import has_no_estimator, model_noun
from basefit.models.generated.settings import check_generation
from basefit.models.saved import shown_name
from basefit.models.spec import booster_of, estimator_path, import_estimator, members_of, parameters

STYLES = ("plain", "scaled", "robust", "trees", "native", "raw")


def check_model(spec: Model, outcome: Outcome, *, weighted: bool = False) -> None:
    """Refuses unknown parameters, bad values, a missing extra, and weights that would be ignored."""
    members = members_of(spec)
    if spec.average_with and (spec.members or any(member.members for member in members.values())):
        raise BasefitError("model.average_with takes no blend on either side. Add to model.members instead.")
    if not spec.members:
        for member in members.values():
            _check_one(member, outcome, weighted, "model")
        return
    if spec.params:
        name, value = next(iter(spec.params.items()))
        raise BasefitError(
            f"model.params.{name}={value} would do nothing: a blend's parameters belong to its members. "
            f"Set model.members.MEMBER.params.{name}, where MEMBER is one of {', '.join(members)}."
        )
    if spec.estimator:
        raise BasefitError(f"model.estimator={spec.estimator} would do nothing in a blend. Use model=custom.")
    for name, member in members.items():
        _check_one(member, outcome, weighted, f"model.members.{name}")


def _check_one(spec: Model, outcome: Outcome, weighted: bool, key: str) -> None:
    path, booster = estimator_path(spec, outcome), booster_of(spec, outcome)
    if spec.preprocessing not in STYLES:
        raise BasefitError(
            f"{key}.preprocessing={spec.preprocessing!r} is unknown. "
            f"{suggest(str(spec.preprocessing), STYLES)}"
        )
    if spec.early_stopping and not booster:
        raise BasefitError(
            f"{key}.early_stopping={spec.early_stopping} would do nothing for {path or spec.name}: it serves "
            f"lightgbm, xgboost and catboost. Set {key}.early_stopping=false."
        )
    _check_keys(spec, outcome, key)
    check_generation(spec)
    if has_no_estimator(spec):
        if spec.params:
            raise BasefitError(
                f"{model_noun(spec).capitalize()} has no parameters. "
                f"Leave out {key}.params.{next(iter(spec.params))}."
            )
    elif path is None:
        raise BasefitError(
            f"model={spec.name} names no estimator for a {outcome.kind} target. "
            f"Set {key}.estimator to a dotted path, such as sklearn.svm.SVC."
        )
    else:
        _check_kind(path, outcome, key)
        if booster:
            from basefit.models.boosters.checks import check_booster

            check_booster(booster, spec, outcome, key)
        else:
            _check_estimator(path, spec, outcome, weighted, key)


def _check_keys(spec: Model, outcome: Outcome, key: str) -> None:
    path = estimator_path(spec, outcome) or spec.name
    linear = path.endswith((".Ridge", ".LogisticRegression")) and spec.preprocessing != "plain"
    if spec.pick_penalty and not linear:
        raise BasefitError(f"{key}.pick_penalty would do nothing for {path}: it serves model=linear.")
    if spec.tree_rows and not any(word in path for word in (".RandomForest", ".ExtraTrees")):
        raise BasefitError(f"{key}.tree_rows would do nothing for {path}: it serves the forests.")


def _check_kind(path: str, outcome: Outcome, key: str) -> None:
    if path.endswith("Regressor" if outcome.has_classes else "Classifier"):
        raise _wrong_kind(path, outcome, key)


def _wrong_kind(path: str, outcome: Outcome, key: str) -> BasefitError:
    wanted, other = ("classifier", "regression") if outcome.has_classes else ("regressor", "multiclass")
    return BasefitError(
        f"{shown_name(path)} is no {wanted}, and {outcome.column!r} is a {outcome.kind} target. "
        f"Set {key}.estimator to a {wanted}, or declare target={other}."
    )


def _check_estimator(path: str, spec: Model, outcome: Outcome, weighted: bool, key: str) -> None:
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    from basefit.models.row_weights import takes_weights

    params = parameters(spec, outcome)
    if isinstance(params.get("monotonic_cst"), dict):  # its columns are checked against the matrix
        params["monotonic_cst"] = None
    estimator = _construct(path, params, outcome, key)
    if not (hasattr(estimator, "fit") and _predicts(estimator)):
        raise BasefitError(f"{path} lacks fit or predict. Set {key}.estimator to a scikit-learn estimator.")
    other_kind = is_regressor if outcome.has_classes else is_classifier
    if isinstance(estimator, BaseEstimator) and other_kind(estimator):
        raise _wrong_kind(path, outcome, key)
    if weighted and not takes_weights(estimator):
        raise BasefitError(
            f"{path}, or a model inside it, takes no sample_weight, so it would ignore the row weights. "
            "Choose another estimator, or set dataset.weight=null."
        )


def _predicts(estimator: Any) -> bool:
    """A meta-estimator may offer `predict` only once it is fitted, so its class is asked too."""
    last = estimator.steps[-1][1] if getattr(estimator, "steps", None) else estimator
    return any(hasattr(owner, name) for owner in (last, type(last)) for name in ("predict", "predict_proba"))


def _construct(path: str, params: dict[str, Any], outcome: Outcome, key: str) -> Any:
    from basefit.models.estimators import accepted_names, with_classes

    factory = import_estimator(path)
    names, takes_any = accepted_names(factory)
    for name in params:
        if name not in names and not takes_any and "__" not in name:
            choices = suggest(name, names) if names else "It takes none."
            raise BasefitError(f"{key}.params.{name} is not a parameter of {path}. {choices}")
    try:
        estimator = with_classes(factory, params, outcome, np.arange(len(outcome.classes))).estimator
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except (TypeError, ValueError, AttributeError) as error:
        raise BasefitError(
            f"{path} refuses its parameters: {error} Change them under {key}.params."
        ) from error
    return estimator
