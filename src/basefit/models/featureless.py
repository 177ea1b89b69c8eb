"""The models that look at no feature. This imports no library, so that `show` stays quick."""

from basefit.config.schema import Model


def is_dummy(spec: Model) -> bool:
    """Whether it is the model that every other must beat."""
    return spec.method == "dummy" and has_no_estimator(spec)


def is_classical(spec: Model) -> bool:
    """Whether it is a method, other than the dummy, that predicts from the target's past alone."""
    return has_no_estimator(spec) and not is_dummy(spec)


def model_noun(spec: Model) -> str:
    """What a sentence calls the model."""
    return "the dummy" if is_dummy(spec) else f"the {spec.name} model"


def has_no_estimator(spec: Model) -> bool:
    """Whether it is one of the models that look at no feature."""
    return bool(spec.method) and not (spec.estimator or spec.classifier or spec.regressor or spec.members)
