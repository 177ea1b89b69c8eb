"""When `model.generate_features` applies."""

from dataclasses import replace

from basefit.config.schema import Model
from basefit.errors import BasefitError
from basefit.models.request import FitRequest

# The train rows from which `auto` searches. On fewer, what passes seldom pays for the search.
AUTO_ROWS = 1_000
# On fewer, no range of a candidate has enough rows to prove anything.
MIN_ROWS = 50


def generates(request: FitRequest) -> bool:
    """Whether this fit searches for features. A forecast has its lags, so `auto` leaves it alone."""
    spec, train = request.spec, request.train
    if spec.generate_features == "auto":
        return len(train) >= AUTO_ROWS and not train.has_past and not parameter_by_column(spec)
    return bool(spec.generate_features) and len(train) >= MIN_ROWS


def without_idle_generation(spec: Model, rows: int) -> Model:
    """With the key unset where it changes no fit on so many rows, so that equal models get one name."""
    is_idle = spec.generate_features is False or (spec.generate_features == "auto" and rows < AUTO_ROWS)
    return replace(spec, generate_features=None) if is_idle and not spec.members else spec


def check_generation(spec: Model) -> None:
    """Refuses `true` beside a parameter that generated columns would get around."""
    if spec.generate_features is True and (name := parameter_by_column(spec)):
        raise BasefitError(
            f"model.params.{name} applies column by column, and generated features would escape it. "
            "Set model.generate_features=false."
        )


def parameter_by_column(spec: Model) -> str | None:
    """A booster's or a tree's parameter that names columns or has an entry for each, such as a constraint."""
    marks = ("constraint", "monoton", "feature_weights", "feature_contri", "by_feature", "ignored_features")
    params = spec.classifier_params | spec.regressor_params | spec.params
    named = (name for name in params if name == "mc" or any(mark in name for mark in marks))
    return next((name for name in named if params[name] is not None), None)
