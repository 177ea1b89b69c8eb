"""What `result.json` says of segments, slices, selected columns and effects."""

from typing import Literal

from msgspec import field

from basefit.runs.part import Bounds, Part, ResultField, Score


class SegmentScores(Part):
    """The val scores of the model and the dummy on one value of `dataset.segment`."""

    segment: str
    rows: int
    val: Score
    dummy: Score
    mean: Score
    interval: Bounds | None = None
    worse: bool | None = None


class ClassRates(Part):
    """How often a class is predicted: among all rows, its own rows, and the other rows."""

    output: str
    label: str
    selection_rate: Score
    selection_rate_interval: Bounds
    recall: Score
    recall_interval: Bounds
    false_positive_rate: Score
    false_positive_rate_interval: Bounds


class SliceScores(Part):
    """The out-of-fold score of one slice: the rows with one value, range or period of a column."""

    column: str
    value: str
    rows: int
    score: Score
    interval: Bounds
    worse: bool
    rest: Score  # the score of all other rows
    mean: Score  # of the target
    reason: Literal["errors", "probabilities", "ranking"] | None  # the test that found it worse
    ratio: Score  # of that test's loss to the loss of comparable rows
    rates: tuple[ClassRates, ...] = ()


class SliceTable(Part):
    """The slices of the named columns, or the worst that a search found."""

    metric: str
    greater_is_better: bool
    rows: int  # with an out-of-fold prediction
    overall: Score
    searched: int | None  # how many columns; None where they were named
    slices: tuple[SliceScores, ...]
    notes: tuple[str, ...]


class Effect(Part):
    """The mean prediction at one value of a column."""

    column: str
    value: float | str | None  # a number, a label, a time in ISO form, or None for the blanks
    prediction: float  # in the target's units, or a class's probability
    rows: int  # outside the test set: those with this label, or nearest to this number or time


class EffectCurve(Part):
    """How the prediction of one output, or the probability of one class, moves with one column."""

    column: str
    kind: str  # numeric, datetime or categorical
    output: str
    label: str | None  # the class
    points: tuple[Effect, ...]
    notes: tuple[str, ...] = ()


class Coefficient(Part):
    """What a linear model adds for one more unit of a number, or for a label or blank in place of another."""

    column: str
    value: str | None  # None for one more unit
    against: str | None
    by_class: tuple[float, ...]  # one entry, unless there are more than two classes


class CoefficientTable(Part):
    """A linear model's coefficients in the units of the user's columns, as the mean over its fits."""

    scale: str  # prediction, log, log1p, log_odds or score
    terms: tuple[Coefficient, ...]
    left_out: tuple[str, ...]  # the columns that have no one coefficient
    labels_left_out: dict[str, int] = field(default_factory=dict)  # by column, how many rare ones
    output: str | None = None  # the one that these are for
    outputs_left_out: tuple[str, ...] = ()


SEGMENTS = ResultField("segments", tuple[SegmentScores, ...])
WORST_SLICES = ResultField("worst_slices", SliceTable)
SLICES = ResultField("slices", SliceTable)  # of `evaluation.slices`
SELECTED = ResultField("selected", dict[str, float])  # by column, the share of the folds that kept it
EFFECT_CURVES = ResultField("effect_curves", tuple[EffectCurve, ...])  # of the main columns, from a sample
COEFFICIENTS = ResultField("coefficients", CoefficientTable)
FIELDS = (SEGMENTS, WORST_SLICES, SLICES, SELECTED, EFFECT_CURVES, COEFFICIENTS)
