"""The overrides to try next."""

from collections.abc import Sequence

from basefit.config.words import override
from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.knobs import Situation, turn
from basefit.diagnosis.rule import NOISY, Case, Ruling
from basefit.diagnosis.switching import switch_model, wider_splitter
from basefit.evaluation.setup import Setup


def try_next(
    setup: Setup, evidence: Evidence, ruling: Ruling, overrides: Sequence[str] | None
) -> tuple[str, ...]:
    config = setup.config
    if ruling.case in NOISY and (wider := wider_splitter(config, setup.method)):
        return wider
    if ruling.case in (Case.BLUNT_METRIC, Case.NO_SCALE) and (sharper := sharper_metric(setup)):
        return sharper
    if not evidence.references and config.evaluation.level == "quick" and config.model.name != "dummy":
        return ("evaluation=standard",)
    if ruling.case in (Case.OVERFIT, Case.UNDERFIT) and (turned := _turned(setup, evidence, ruling)):
        return turned
    if ruling.case in (Case.OVERFIT, Case.UNDERFIT, Case.BOTH, Case.UNSURE_LEAD):
        return switch_model(config, ruling.rival or "lightgbm", overrides)
    return _explored(setup, ruling, overrides)


def sharper_metric(setup: Setup) -> tuple[str, ...]:
    """A metric that shows what the rank test saw."""
    numbers = setup.task.heads[0].outcome.kind == "regression"
    name, evaluation = "mae" if numbers else "roc_auc", setup.config.evaluation
    if setup.metric.name == name:
        return ()
    stale = [key for key in ("goal", "greater_is_better") if getattr(evaluation, key) is not None]
    return (f"evaluation.metric={name}", *(f"evaluation.{key}=null" for key in stale))


def _turned(setup: Setup, evidence: Evidence, ruling: Ruling) -> tuple[str, ...]:
    # A search would overwrite the parameter, and has tried it already.
    if setup.config.tuning.method != "none":
        return ()
    model, classes = setup.config.model, setup.task.heads[0].outcome.kind != "regression"
    best, linear = evidence.models[evidence.best], evidence.models.get("linear")
    situation = Situation(
        params=(model.classifier_params if classes else model.regressor_params) | model.params,
        classes=classes,
        rows=len(setup.folds[-1].train),
        reachable=best.skill.mean,
        linear_suffices=linear is not None and linear.lead.mean >= best.lead.mean / 2,
    )
    changes = turn(model, situation, simpler=ruling.case is Case.OVERFIT)
    return tuple(override(f"model.params.{name}", value) for name, value in changes.items())


def _explored(setup: Setup, ruling: Ruling, overrides: Sequence[str] | None) -> tuple[str, ...]:
    """With no fault to mend: a search, a learning curve, or a kind of model that no reference covers."""
    config = setup.config
    if ruling.case is Case.GOOD and config.model.space and config.tuning.method == "none":
        return ("tuning=optuna",)
    if ruling.case is not Case.NO_SIGNAL and config.evaluation.level != "thorough":
        return ("evaluation=thorough",)
    return switch_model(config, "knn" if config.model.name == "extra_trees" else "extra_trees", overrides)
