"""Task kinds: classes, numbers, several outputs, and any that a feature adds.

Code that must differ by kind asks for a trait, never for the name. This module imports no pandas, so that
a stored result can be asked for its kind at no cost.
"""

from dataclasses import dataclass

from basefit.config.schema import Config
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError
from basefit.extensions import ExtensionPoint

DEFAULT_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


@dataclass(frozen=True)
class TaskKind:
    """What sort of prediction a run makes. As it stands, one in which each row is predicted from itself."""

    name: str  # as in `target.task`, and in a result's `task`
    # Features come from earlier rows of the same series, and the heads are successive steps of one target.
    needs_history: bool = False
    needs_numbers: bool = False  # the target is read as a number, however few values it has
    head_noun: str | None = None  # what one of its several heads is called; None if it always has one
    dummy_noun: str | None = None  # what its dummy is called, if that is more than a constant
    simple_references: tuple[str, ...] = ("linear",)  # the simple models that a run is measured against
    extra_metrics: tuple[str, ...] = ()  # reported beside those that its outcome always gets
    defining_keys: tuple[str, ...] = ()  # config keys in which runs must agree for their scores to compare

    def default_metric(self, outcome: Outcome) -> str:
        return DEFAULT_METRICS[outcome.kind]

    def head_label(self, config: Config, name: str) -> str:
        """A head's name as the user sees it."""
        return name

    def gap(self, config: Config) -> int:
        """The time steps to leave out between train rows and any later part."""
        return config.splitter.gap


TABLE_KINDS = (
    TaskKind("auto"),  # until the target has been read
    TaskKind("binary"),
    TaskKind("multiclass"),
    TaskKind("regression", needs_numbers=True),
    TaskKind("multioutput", head_noun="output"),
)
KINDS = ExtensionPoint[TaskKind]("kind", "KINDS")


def kind_named(name: str) -> TaskKind:
    kinds = {kind.name: kind for kind in (*TABLE_KINDS, *KINDS.entries)}
    if name not in kinds:
        raise BasefitError(
            f"target.task={name} is not part of this installation of basefit. "
            f"Choose from: {', '.join(kinds)}."
        )
    return kinds[name]


def declared_kind(config: Config) -> TaskKind:
    """The kind that `target.task` names. It is all that is known before the target has been read."""
    return kind_named(config.target.task)
