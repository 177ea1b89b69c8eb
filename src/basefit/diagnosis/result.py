"""What `result.json` says of a diagnosis."""

from msgspec import Struct

from basefit.runs.part import Part, ResultField, Score
from basefit.runs.result import Importance


class Suggestion(Part):
    """A change that was measured to help. Appended to the run's command, `overrides` give `val`."""

    kind: str
    overrides: tuple[str, ...]
    val: float
    gain: float  # the share of the run's error that it removes
    interval: tuple[float, float]  # of the gain
    level: float | None = None  # of that interval; absent in runs of earlier releases


class Tried(Part):
    kind: str  # of change, such as simpler_model
    overrides: tuple[str, ...]
    val: Score  # None where it was given up early


class DiagnosisFacts(Part):
    provisional: bool  # the references were small ones, or the dummy alone
    explanation: str
    try_next: tuple[str, ...]
    headroom: dict[str, Score]  # val scores of the references, then the goal
    tried: tuple[Tried, ...] = ()
    gain_of_rows: Score = None  # the share of the error that the second half of the train rows removed


class CurvePoint(Part):
    rows: int
    train: Score
    val: Score
    spread: Score  # of val, over the folds


class Doubled(Part):
    rows: int
    val: float
    gain: float
    helps: bool | None = None  # whether the gain is worth having


class LearningCurve(Part):
    metric: str
    points: tuple[CurvePoint, ...]
    doubled: Doubled | None  # the estimate for twice the rows
    summary: str = ""


class BiasVariance(Part):
    loss: str
    summary: str = ""
    error: Score = None  # like the rest, absent where the rows are too few
    variance: Score = None
    bias_plus_noise: Score = None
    noise_at_most: Score = None
    refits: int | None = None


class PermutationImportance(Part):
    metric: str
    features: tuple[Importance, ...]
    summary: str = ""


class TestGap(Struct):
    within_noise: bool | None
    explanation: str
    cause: str | None = None


DIAGNOSIS = ResultField("diagnosis", DiagnosisFacts)
SUGGESTIONS = ResultField("suggestions", tuple[Suggestion, ...])  # best first
LEARNING_CURVE = ResultField("learning_curve", LearningCurve)
BIAS_VARIANCE = ResultField("bias_variance", BiasVariance)
PERMUTATION_IMPORTANCE = ResultField("permutation_importance", PermutationImportance)
TEST_GAP = ResultField("test_gap", TestGap)
FIELDS = (DIAGNOSIS, SUGGESTIONS, LEARNING_CURVE, BIAS_VARIANCE, PERMUTATION_IMPORTANCE, TEST_GAP)
