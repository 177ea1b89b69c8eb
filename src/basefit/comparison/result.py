"""A comparison as a type. `compare --json` is these fields, with the sentences that views/ makes of them."""

from typing import Any, Literal, get_args

from msgspec import Struct, field

from basefit.decisions import Miscalibration
from basefit.errors import BasefitError
from basefit.runs.result import Bounds, GitState, RowCounts, Score

Relation = Literal["best", "better", "tie", "worse", "unknown"]
Standing = Literal["best", "better", "as_good", "too_close", "worse", "unknown"]
FORMAT = 1  # of what `compare --json` prints
Pick = Literal["simplest", "best"]
Effect = Literal["helps", "hurts", "little", "too_close", "unknown"]
Zone = Literal["underfits", "fits", "overfits", "no signal"]


def defined(number: float) -> Score:
    """The number, or None for NaN."""
    return None if number != number else float(number)


def check_pick(pick: str) -> None:
    if pick not in get_args(Pick):
        raise BasefitError(f"pick={pick!r} is no way to pick a run. Use 'simplest' or 'best'.")


class ScoreDifference(Struct):
    """How far a run's val score is behind a reference run's, and whether that is significant."""

    relation: Relation  # what the test proves
    standing: Standing  # the same, with its ties told apart
    difference: Score
    difference_interval: Bounds
    p_value: float
    paired: bool


class JudgedRun(ScoreDifference):
    """A run, with its difference from the baseline or from the best run."""

    run: str


class RankedRun(JudgedRun):
    """One row of a ranking."""

    rank: int
    name: str | None
    model: str
    label: str
    differs: dict[str, Any]
    train: Score
    val: Score
    val_corrected: Score
    interval: Bounds
    gap: Score
    verdict: str | None
    provisional: bool
    errors: tuple[str, ...]
    tuned: bool
    external: bool
    seconds: float | None
    created: str
    test: Score
    val_test: Score
    averaged: list[str]
    git: GitState | None
    own_verdict: str | None = None  # `verdict` differs from it where the ranking shows more than the run knew


class Selection(Struct, omit_defaults=True):
    """How the best score was corrected for selection bias, the luck of being picked from many."""

    run: str
    val: Score
    runs: int  # resampled
    of: int  # contenders
    draws: int | None = None
    skipped: str | None = None  # why it was not


class RecommendationBasis(Struct):
    """The facts behind a recommendation: how the run stands among the runs that have no fault."""

    candidates: int
    others: set[Standing]  # of the rest, against the best of them
    leader: str | None  # the best one's model, if a simpler run is recommended
    lead: Score
    undecided: str | None  # the simplest model that is simpler than the recommended, and too close to call
    dummy_ties: bool  # a dummy is the best, as good, or too close to call
    miscalibrated: Miscalibration | None = None  # if its probabilities are far off
    can_calibrate: bool = False  # model.calibrate is there to try


class Caveats(Struct):
    """What limits a ranking. `views.table.notes` words each of these."""

    unscored: int  # runs, like the next two
    unmeasured: int
    missing_folds: int
    mixed_time_order: bool
    tuned_in_other_metric: bool
    unsuited_metric: str | None = None
    test_rows_moved: bool = False  # by other columns, from those of an earlier table
    at_default_threshold: int = 0  # runs whose score depends on a threshold, and was taken at 0.5


class SweptValue(Struct):
    """One point of a validation curve."""

    value: float | None
    run: str
    interval: Bounds | None
    train: float
    val: float
    zone: Zone


class ValidationCurve(Struct):
    """The train and val scores at each value of one swept parameter."""

    parameter: str
    metric: str
    greater_is_better: bool
    best: float | None
    points: list[SweptValue]


class ColumnWorth(Struct):
    """One row of an ablation: what leaving out a column does to the val score."""

    columns: list[str]  # left out together; mostly one
    run: str  # the run without them
    worth: Score  # how much worse val is without them
    interval: Bounds
    effect: Effect
    p_value: float
    paired: bool


class Ablation(Struct):
    """Runs that differ only in the columns that they leave out."""

    label: str
    reference: str  # the run that the others are measured against
    val: float
    without: list[str]  # what that run leaves out
    errors: tuple[str, ...]  # its faults
    complete: bool  # it has every column that the others have
    columns: list[ColumnWorth]  # the most valuable first


class RankedTable(Struct):
    """A ranking of runs whose scores are comparable."""

    metric: str
    greater_is_better: bool
    source: str
    task: str
    target: list[str]
    rows: RowCounts
    split: str
    recommended: str | None
    pick: Pick
    margin: float  # the share of the best run's error within which a run is as good
    selection_corrected: Score
    selection: Selection
    differs: list[str]
    runs: list[RankedRun]
    validation_curve: ValidationCurve | None
    ablations: list[Ablation]
    apart: list[str]  # what sets it apart from the first table
    # The JSON has `reason` and `notes` in place of these.
    grounds: RecommendationBasis | None
    caveats: Caveats
    looks: dict[str, int]  # which look at the test set each opened run was

    @property
    def chosen(self) -> RankedRun | None:
        """The recommended run."""
        return next((run for run in self.runs if run.run == self.recommended), None)

    @property
    def leader(self) -> RankedRun:
        return min(self.runs, key=lambda run: run.rank)


class Unfinished(Struct):
    """A run that is listed but not ranked, and why."""

    run: str
    status: str
    error: str
    overrides: tuple[str, ...] = ()


class MeanRank(Struct):
    model: str
    mean_rank: float
    tables: int


class DatasetScores(Struct):
    """One row of the table of datasets by models."""

    table: int  # its position in `tables`
    val: dict[str, float]  # by model, where it ran soundly; corrected for tuning


class UnjudgedRun(Struct):
    """A run that cannot be compared with the baseline."""

    run: str
    differs_in: list[str]


class Baseline(Struct):
    """The run that `--baseline` names, and how the others compare with it."""

    run: str
    val: float
    runs: list[JudgedRun]
    apart: list[UnjudgedRun]


class Comparison(Struct):
    """The whole result of `basefit compare`."""

    format: int
    tables: list[RankedTable]
    unfinished: list[Unfinished]
    mean_ranks: list[MeanRank]
    baseline: Baseline | None
    final: list[Unfinished] = field(default_factory=list)  # fitted on every row, and so not ranked
    by_dataset: list[DatasetScores] = field(default_factory=list)


class Diff(Struct):
    """Two runs side by side. Each dict holds the first's value and the second's."""

    runs: list[str]
    metric: str
    config: dict[str, list[Any]]
    features: dict[str, list[Any]]
    scores: dict[str, list[Any]]
    apart: list[str]
    second: ScoreDifference | None
    test_rows_moved: bool  # by other columns
