"""The models that look at no feature. This imports no library, so that `show` stays quick."""

from basefit.config.schema import Model

CLASSICAL = ("ets", "theta")


def is_dummy(spec: Model) -> bool:
    return spec.name == "dummy" and has_no_estimator(spec)


def is_classical(spec: Model) -> bool:
    return spec.name in CLASSICAL and has_no_estimator(spec)


def model_noun(spec: Model) -> str:
    return "the dummy" if is_dummy(spec) else f"the {spec.name} model"


def has_no_estimator(spec: Model) -> bool:
    """Whether it is one of the models that look at no feature."""
    named = spec.estimator or spec.classifier or spec.regressor or spec.members
    return spec.name in ("dummy", *CLASSICAL) and not named
