"""What `basefit evaluate` finds. It is printed or returned, and never stored."""

from typing import Literal

from msgspec import Struct, field

from basefit.runs.part import Bounds, Score

Relation = Literal["same", "worse", "better"]


class MovedShare(Struct):
    """The share of a column's values that are blank, new, equal to `value` or above it."""

    kind: Literal["blank", "new", "equal", "above", "longer"]
    value: str | float | None
    before: float
    now: float


class ColumnDrift(Struct):
    """A column whose values are spread otherwise than in training."""

    column: str
    size: float  # Cohen's h of the share that moved most
    changes: tuple[MovedShare, ...]
    importance: Score = None  # how far shuffling it moves the predictions; shuffling all columns gives 1


class OutlierRow(Struct):
    """A row whose error is far beyond those of the val rows."""

    row: int  # from 1, among the rows that the query keeps
    keys: dict[str, str]  # its id, or its series and time
    actual: float
    predicted: Score


class BlanketRule(Struct):
    """A rule that needs no model, and beats it on the new rows."""

    name: str
    metric: str
    score: float
    model_score: float
    lost_on_val: bool  # if so, the model has got worse


class DecisionScore(Struct):
    """The cost or the rate that the threshold was picked for, on the new rows."""

    name: str  # cost, precision, recall, or top for the share of rows acted on
    score: float
    interval: Bounds
    val: Score
    limit: float | None  # of the constraint
    worse: bool  # clearly worse than on val, and than any limit


class MonitoringResult(Struct, kw_only=True):
    """A run's score on later rows beside its val score, with the rows' counts and their drift."""

    run: str
    metric: str
    greater_is_better: bool
    score: Score = None
    interval: Bounds | None = None
    val: Score
    val_interval: Bounds | None
    relation: Relation | None = None  # None: it cannot be judged
    gap: Score = None  # of the models that val scored; positive when the new rows are worse
    noise: Score = None  # how far chance goes in that direction
    goal: Score = None
    meets_goal: bool | None = None  # None: there is no goal, or no score
    known_group_rows: int = 0  # scored rows of groups that the run learned from
    score_of_new_groups: Score = None  # if the verdict is theirs
    beaten_by: tuple[BlanketRule, ...] = ()
    decision: tuple[DecisionScore, ...] = ()
    outlier_rows: int = field(default=0, name="wild_rows")
    outliers: tuple[OutlierRow, ...] = field(default=(), name="wildest")  # the worst few
    score_without_outliers: Score = field(default=None, name="score_without_wild")
    rows: int
    scored_rows: int
    unlabelled_rows: int
    seen_rows: int
    sealed_rows: int  # among the seen ones
    test_looks: int | None = None  # of the test set, if this was one
    drift_rows: int
    drift: tuple[ColumnDrift, ...]
    target_drift: tuple[ColumnDrift, ...]
    warnings: tuple[str, ...]
