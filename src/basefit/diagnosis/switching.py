"""Overrides that change the model or the splitter, and stay valid after the user's own."""

from collections.abc import Callable, Sequence

from basefit.config.compose import model_option
from basefit.config.schema import Config, Model
from basefit.config.words import override
from basefit.errors import BasefitError

# Whether a run with these overrides added would pass its checks.
Accepts = Callable[[Sequence[str]], bool]

MAPPINGS = ("params", "classifier_params", "regressor_params", "members")
VALUES = (
    "estimator",
    "classifier",
    "regressor",
    "preprocessing",
    "transformer",
    "early_stopping",
    "pick_penalty",
    "tree_rows",
    "seeds",
    "per_segment",
    "calibrate",
    "average_with",
)


def switch_model(config: Config, name: str, overrides: Sequence[str] | None) -> tuple[str, ...]:
    """`model=NAME`, and the undoing of what the user set for the present model, which would outlive it."""
    target, touched = model_option(name), _touched(config.model, overrides)
    undone = [override(f"model.{key}", getattr(target, key)) for key in VALUES if key in touched]
    for mapping in MAPPINGS:
        wanted = getattr(target, mapping)
        for key in getattr(config.model, mapping):
            if f"{mapping}.{key}" in touched:
                path = f"model.{mapping}.{key}"
                plain = key in wanted and not isinstance(wanted[key], dict)
                undone.append(override(path, wanted[key]) if plain else f"~{path}")
    return (f"model={name}", *undone, *without_search(config, overrides))


def without_search(config: Config, overrides: Sequence[str] | None) -> list[str]:
    words = ["tuning=none", "tuning.method=none"][: 1 + (overrides is None)] * (
        config.tuning.method != "none"
    )
    return [*words, *(["~tuning.space"] if config.tuning.space else [])]


def _touched(model: Model, overrides: Sequence[str] | None) -> set[str]:
    """Keys that may not come from the model's own file. Without the whole command, any parameter may not."""
    try:
        shipped = model_option(model.name)
    except BasefitError:  # a user's file need not be named after its model
        shipped, overrides = Model(), None
    if overrides is not None and any(text.lstrip("+").startswith("experiment=") for text in overrides):
        overrides = None
    named = {text.partition("=")[0].lstrip("+").removeprefix("model.") for text in overrides or ()}
    touched = {key for key in VALUES if key in named or getattr(model, key) != getattr(shipped, key)}
    for mapping in MAPPINGS:
        defaults, whole = (
            getattr(shipped, mapping),
            mapping in named or (overrides is None and mapping == "params"),
        )
        for key, value in getattr(model, mapping).items():
            if whole or f"{mapping}.{key}" in named or key not in defaults or defaults[key] != value:
                touched.add(f"{mapping}.{key}")
    return touched


def wider_splitter(config: Config, method: str, accepts: Accepts) -> tuple[str, ...]:
    """The splitter that puts more rows in val, or nothing if there is none that the table can fill."""
    if method in ("kfold", "repeated_kfold", "time_series"):
        return ()
    words = ["splitter=time_series" if config.dataset.time else "splitter=repeated_kfold"]
    if column := config.splitter.column:
        words += ["splitter.column=null", override("dataset.drop", [*config.dataset.drop, column])]
    # Few groups or times may not fill five folds.
    now = config.splitter.folds
    options = ((*words, *[f"splitter.folds={folds}"] * (folds != now)) for folds in (max(now, 5), 3, 2))
    return next(filter(accepts, options), ())
