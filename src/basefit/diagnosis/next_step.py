"""The overrides to try next, where no change was measured to help."""

from collections.abc import Iterator

from basefit.diagnosis.attempts import can_refit
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.rule import NOISY, Reason, Ruling
from basefit.diagnosis.switching import switch_model, wider_splitter
from basefit.evaluation.setup import Setup
from basefit.models.featureless import is_dummy

# More analysis of the same fits is never refused, and asking would slow every job of a sweep.
STANDARD, THOROUGH = ("evaluation=standard",), ("evaluation=thorough",)


def try_next(setup: Setup, evidence: Evidence, ruling: Ruling, command: Command) -> tuple[str, ...]:
    """The most promising change that would be accepted."""
    for option in filter(None, _options(setup, evidence, ruling, command)):
        if option in (STANDARD, THOROUGH) or command.accepts(option):
            return command.as_overrides(option)
    return ()


def _options(setup: Setup, evidence: Evidence, ruling: Ruling, command: Command) -> Iterator[tuple[str, ...]]:
    config = setup.config
    if ruling.reason in NOISY:
        yield wider_splitter(config, setup.method, command)
    if ruling.reason in (Reason.BLUNT_METRIC, Reason.NO_SCALE):
        yield sharper_metric(setup)
    if evidence.quick and not is_dummy(config.model):
        yield STANDARD
    if _mixes_series(setup) and ruling.reason in (Reason.NO_SIGNAL, Reason.UNSURE_SIGNAL):
        yield sharper_metric(setup)
    if ruling.is_fault or ruling.reason is Reason.UNSURE_LEAD:
        name = ruling.rival or "lightgbm"
        if name not in evidence.references or evidence.references[name].lead.mean > 0:
            yield switch_model(config, name, command)
    # Only where the table was too large for a standard run to try other settings.
    if ruling.reason is not Reason.NO_SIGNAL and not can_refit(setup):
        yield THOROUGH


def _mixes_series(setup: Setup) -> bool:
    """Whether the largest of several series may decide a score of the mean or the median alone."""
    several = setup.task.series is not None and setup.task.series.any()
    return bool(several) and setup.metric.statistic.kind != "quantile"


def sharper_metric(setup: Setup) -> tuple[str, ...]:
    """A metric that shows what the rank test saw."""
    name = "roc_auc" if setup.task.heads[0].outcome.has_classes else "mase" if _mixes_series(setup) else "mae"
    if setup.metric.name == name:
        return ()
    stale = [
        key for key in ("goal", "greater_is_better") if getattr(setup.config.evaluation, key) is not None
    ]
    return (f"evaluation.metric={name}", *(f"evaluation.{key}=null" for key in stale))
