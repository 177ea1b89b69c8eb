"""What `result.json` says of segments and slices."""

from typing import Literal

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


SEGMENTS = ResultField("segments", tuple[SegmentScores, ...])
WORST_SLICES = ResultField("worst_slices", SliceTable)
FIELDS = (SEGMENTS, WORST_SLICES)
