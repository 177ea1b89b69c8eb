"""What is reported of a binary target's threshold, and of probabilities that are off."""

from dataclasses import dataclass
from typing import Literal

from basefit.runs.part import Bounds, Part, ResultField, Score

# The rules of a run in which no threshold was set or picked: 0.5, or the classes that the model names itself.
DEFAULT_RULE, MODEL_RULE = "default", "own"
ConstraintStatus = Literal["met", "within_noise", "missed", "impossible"]


class ValEstimate(Part):
    """A mean over the val folds, with its 95% interval."""

    val: Score
    interval: Bounds


class BlanketPolicy(Part):
    """The cost of acting on everyone, or on no one, and what the model saves over that."""

    cost: Score
    interval: Bounds
    saving: Score  # by the model, for a row
    saving_interval: Bounds


class ConstraintCheck(Part):
    """Whether the threshold kept its constraint on the val rows."""

    on: str  # precision, recall or top
    limit: float
    status: ConstraintStatus
    picked: Score  # what the stored threshold reaches on the rows that picked it
    val: Score
    output: str | None = None  # of several, the one that fares worst


class Decision(Part):
    """How a binary run's threshold was set and, with costs or a constraint, what it achieves on val."""

    rule: str  # as `evaluation.threshold` is written, or one of the two above
    metrics: tuple[str, ...] = ()  # the stored metrics that depend on the threshold
    share: ValEstimate | None = None  # of the rows, that are acted on
    precision: ValEstimate | None = None
    recall: ValEstimate | None = None
    base_rate: Score = None
    cost: ValEstimate | None = None
    everyone: BlanketPolicy | None = None
    no_one: BlanketPolicy | None = None
    gain: bool | None = None  # beyond noise: over both of those, or without costs over a random pick
    constraint: ConstraintCheck | None = None


@dataclass(frozen=True)
class Miscalibration:
    """The worst calibrated class, on its worse side: the rows given too much probability, or too little."""

    output: str | None  # the target's column, where there are several
    label: str
    misplaced: float  # the probability that is off beyond chance, as a share of the class's rows
    rows: int
    of_rows: int
    predicted: float  # their mean probability
    observed: float  # the share of them that are of the class


DECISION = ResultField("decision", Decision)
FIELDS = (DECISION,)
