"""`result.json` as a type. docs/run-folder.md explains the fields, and docs/result.schema.json is generated.

A score is NaN while a run computes it, and None once it is stored, where it is undefined. A field with a
default is left out of the file while it has that value.
"""

from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, field

from basefit.config.schema import Config
from basefit.config.validate import build
from basefit.data.outcome import Label, Outcome, OutcomeKind, TaskKind
from basefit.decisions.result import Decision
from basefit.findings import Finding
from basefit.forecasting.result import ForecastScores
from basefit.runs.finalized import Finalized
from basefit.runs.part import Bounds, Part, Score
from basefit.uncertainty.result import Coverage


class RowCounts(Part):
    total: int
    train: int  # of the first fold, like val
    val: int
    test: int


class FeatureTypes(Part):
    used: dict[str, str]
    excluded: dict[str, str]  # with the reason


class TableFacts(Part):
    hash: str
    source: str
    given_test: int
    target_hash: str
    test_hash: str
    notes: tuple[str, ...]
    sealed_notes: tuple[str, ...]
    snapshot: str | None = None  # a DataFrame's: the file that repeats the run
    # Of the table before dataset.join, prepare and derive; absent where that is `hash`.
    base_hash: str | None = None
    columns: dict[str, str] | None = None  # a hash of each column of that table
    joined: dict[str, str] | None = None  # the hash of each table in dataset.join
    place: str | None = None  # what lines.parquet counts: a line, a row or a position


class Stratum(Part):
    """Its share of each set, and of a test set drawn at random."""

    stratum: Label
    overall: Score
    train: Score
    val: Score
    test: Score
    random: Score


class MakeUp(Part):
    rows: int
    mean: Score = None  # of a numeric target, like the next three
    sd: Score = None
    lowest: Score = None
    highest: Score = None
    groups: int | None = None
    start: str | None = field(default=None, name="from")
    end: str | None = field(default=None, name="to")


class SplitFacts(Part):
    method: str
    description: str
    hash: str
    repeats: tuple[int, ...]
    val_over_train: float
    time_ordered: bool
    strata: tuple[Stratum, ...]
    make_up: dict[Literal["train", "val"], MakeUp]


class UserCode(Part):
    """What tells this version of the user's own code from an edited one."""

    metric: str | None
    estimator: str | None
    prepare: str | None = None
    transformer: str | None = None


class GitState(Part):
    """Of the folder that the run was started in."""

    commit: str
    dirty: bool  # a tracked file differed from that commit


class Scores(Part):
    train: Score
    val: Score
    test: Score
    dummy: Score
    val_corrected: Score = None  # for the luck of tuning


class Spread(Part):
    train: Score
    val: Score


class Gaps(Part):
    train_val: Score
    val_test: Score


class FoldScores(Part):
    fold: int
    train: Score
    val: Score
    dummy: Score
    train_rows: int
    val_rows: int


class MetricScores(Part):
    train: Score
    val: Score
    test: Score
    folds_defined: int


class HeadScores(Part):
    """Of the target, one of several outputs, or one step of a forecast."""

    name: str
    column: str
    kind: OutcomeKind
    classes: tuple[Label, ...]
    positive: int | None
    transform: str | None
    threshold: Score
    train: Score
    val: Score
    dummy: Score
    test: Score = None
    naive: dict[str, Score] | None = None  # forecasts: the val score of each naive forecast, by name

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.column, self.kind, self.classes, self.positive, self.transform)


class SegmentScores(Part):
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
    metric: str
    greater_is_better: bool
    rows: int  # with an out-of-fold prediction
    overall: Score
    searched: int | None  # how many columns; None where they were named
    slices: tuple[SliceScores, ...]
    notes: tuple[str, ...]


class Suggestion(Part):
    """A change that was measured to help. Appended to the run's command, `overrides` give `val`."""

    kind: str
    overrides: tuple[str, ...]
    val: float
    gain: float  # the share of the run's error that it removes
    interval: tuple[float, float]  # of the gain


class Tried(Part):
    kind: str
    overrides: tuple[str, ...]
    val: Score  # None where it was given up early


class DiagnosisFacts(Part):
    provisional: bool  # the dummy was the only reference
    explanation: str
    try_next: tuple[str, ...]
    headroom: dict[str, Score]  # val scores of the references, then the goal
    tried: tuple[Tried, ...] = ()
    gain_of_rows: Score = None  # the share of the error that the second half of the train rows removed


class Importance(Part):
    feature: str
    importance: Score
    std: Score


class Association(Part):
    feature: str
    r: Score
    skill: Score


class Trial(Part):
    trial: int
    state: str
    value: Score
    params: dict[str, Any]
    error: str | None


class TuningFacts(Part):
    params: dict[str, Any]
    overrides: tuple[str, ...]
    default: Score
    best: Score
    best_trial: int
    gain: Score
    gain_corrected: Score
    gain_interval: Bounds
    trials: int
    complete: int
    pruned: int
    failed: int
    space: dict[str, Any]
    importance: dict[str, Score]
    history: tuple[Trial, ...]
    nested: bool
    fold_params: tuple[dict[str, Any], ...]
    added: int
    stopped_by: str | None
    study: str
    storage: str | None
    resume: str | None
    new_study: bool


class CurvePoint(Part):
    rows: int
    train: Score
    val: Score
    spread: Score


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


class ScoredFile(Part):
    file: str
    on: str  # the id of the run whose folds it used


class RunRecord(Part, kw_only=True, dict=True):
    """What is known of any run, even one that failed before its table was read."""

    format: int
    run: str
    status: Literal["running", "failed", "ok"]
    id: str
    outputs: str
    name: str | None
    model: str
    created: str
    sweep: str | None
    job: int | None
    overrides: tuple[str, ...]
    flags: tuple[str, ...]
    command: str
    plain_config: dict[str, Any] = field(name="config")
    versions: dict[str, str]
    git: GitState | None = None
    error: str | None = None
    refused: bool | None = None
    timings: dict[str, float] | None = None

    @cached_property
    def config(self) -> Config:
        config: Config = build(self.plain_config)
        return config


class PreparedRun(RunRecord, kw_only=True):
    """A run whose table is read and split."""

    task: TaskKind
    positive: str | None
    metric: str
    rows: RowCounts
    features: FeatureTypes
    table: TableFacts
    split: SplitFacts
    user_code: UserCode = field(default_factory=lambda: UserCode(None, None))
    from_frame: bool | None = None


class RunResult(PreparedRun, kw_only=True):
    """A run that finished."""

    greater_is_better: bool
    scores: Scores
    spread: Spread
    interval: Bounds | None
    test_interval: Bounds | None
    gaps: Gaps
    folds: tuple[FoldScores, ...]
    folds_defined: int
    metrics: dict[str, MetricScores]
    heads: tuple[HeadScores, ...]
    threshold: Score
    segments: tuple[SegmentScores, ...]
    verdict: str | None
    advice: tuple[str, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    test_looks: int
    diagnosis: DiagnosisFacts | None = None
    suggestions: tuple[Suggestion, ...] | None = None  # best first
    model_details: dict[str, Any] | None = None
    fitted_model: dict[str, Any] | None = None
    importance: tuple[Importance, ...] | None = None
    tuning: TuningFacts | None = None
    associations: tuple[Association, ...] | None = None  # None: not audited
    audit_skipped: dict[str, str] | None = None
    worst_slices: SliceTable | None = None
    decision: Decision | None = None
    coverage: tuple[Coverage, ...] | None = None
    forecast: ForecastScores | None = None
    final: Finalized | None = None
    learning_curve: LearningCurve | None = None
    bias_variance: BiasVariance | None = None
    permutation_importance: PermutationImportance | None = None
    test_opened: bool = False
    test_gap: TestGap | None = None
    external: bool = False  # another tool's predictions
    labels_only: bool | None = None
    scored: ScoredFile | None = None

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def is_forecast(self) -> bool:
        return self.task == "forecast"
