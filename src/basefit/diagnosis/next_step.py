"""The overrides to try next."""

from collections.abc import Iterator, Sequence

from basefit.config.words import override
from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.knobs import Situation, turn
from basefit.diagnosis.rule import NOISY, Decision, Reason
from basefit.diagnosis.switching import Accepts, switch_model, wider_splitter
from basefit.evaluation.setup import Setup
from basefit.models.spec import estimator_path, is_dummy, parameters

# More analysis of the same fits is never refused, and asking would slow every job of a sweep.
STANDARD, THOROUGH = ("evaluation=standard",), ("evaluation=thorough",)


def try_next(
    setup: Setup, evidence: Evidence, decision: Decision, overrides: Sequence[str] | None, accepts: Accepts
) -> tuple[str, ...]:
    """The most promising change that would be accepted."""
    options = filter(None, _options(setup, evidence, decision, overrides, accepts))
    return next((option for option in options if option in (STANDARD, THOROUGH) or accepts(option)), ())


def _options(
    setup: Setup, evidence: Evidence, decision: Decision, overrides: Sequence[str] | None, accepts: Accepts
) -> Iterator[tuple[str, ...]]:
    config = setup.config
    if decision.reason in NOISY:
        yield wider_splitter(config, setup.method, accepts)
    if decision.reason in (Reason.BLUNT_METRIC, Reason.NO_SCALE):
        yield sharper_metric(setup)
    if not evidence.references and config.evaluation.level == "quick" and not is_dummy(config.model):
        yield STANDARD
    if decision.reason in (Reason.OVERFIT, Reason.UNDERFIT):
        yield _turned(setup, evidence, decision)
    if decision.reason in (Reason.OVERFIT, Reason.UNDERFIT, Reason.BOTH, Reason.UNSURE_LEAD):
        yield switch_model(config, decision.rival or "lightgbm", overrides)
    # With no fault to mend: a search, a learning curve, or a kind of model that no reference covers.
    if decision.reason is Reason.GOOD and config.model.space and config.tuning.method == "none":
        yield ("tuning=optuna",)
    if decision.reason is not Reason.NO_SIGNAL and config.evaluation.level != "thorough":
        yield THOROUGH
    for name in ("extra_trees", "knn", "random_forest"):
        if name != config.model.name:
            yield switch_model(config, name, overrides)


def sharper_metric(setup: Setup) -> tuple[str, ...]:
    """A metric that shows what the rank test saw."""
    name = "roc_auc" if setup.task.heads[0].outcome.has_classes else "mae"
    if setup.metric.name == name:
        return ()
    stale = [
        key for key in ("goal", "greater_is_better") if getattr(setup.config.evaluation, key) is not None
    ]
    return (f"evaluation.metric={name}", *(f"evaluation.{key}=null" for key in stale))


def _turned(setup: Setup, evidence: Evidence, decision: Decision) -> tuple[str, ...]:
    # A search would overwrite the parameter, and has tried it already.
    if setup.config.tuning.method != "none":
        return ()
    model, outcome = setup.config.model, setup.task.heads[0].outcome
    best, linear = evidence.models[evidence.best], evidence.models.get("linear")
    situation = Situation(
        params=parameters(model, outcome),
        classes=outcome.has_classes,
        rows=len(setup.folds[-1].train),
        reachable=best.skill.mean,
        linear_suffices=linear is not None and linear.lead.mean >= best.lead.mean / 2,
    )
    changes = turn(estimator_path(model, outcome) or "", situation, simpler=decision.reason is Reason.OVERFIT)
    return tuple(override(f"model.params.{name}", value) for name, value in changes.items())
