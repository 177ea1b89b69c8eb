"""`result.json` as a type. It holds the core's fields; each feature declares its own in its `result.py`.

A score is NaN while a run computes it, and None once it is stored, where it is undefined. A field with a
default is left out of the file while it has that value.
"""

from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec import field

from basefit.config.schema import Config
from basefit.config.validate import build
from basefit.data.kind import TaskKind, kind_named
from basefit.data.outcome import Label, Outcome, OutcomeKind
from basefit.findings import Finding
from basefit.runs.files import jsonable
from basefit.runs.finalized import Finalized
from basefit.runs.part import FEATURE_FIELDS, Bounds, Part, ResultField, Score, T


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


class Importance(Part):
    feature: str
    importance: Score
    std: Score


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

    task: str  # the name of its `kind`
    positive: str | None
    metric: str
    rows: RowCounts
    features: FeatureTypes
    table: TableFacts
    split: SplitFacts
    user_code: UserCode = field(default_factory=lambda: UserCode(None, None))
    from_frame: bool | None = None

    @property
    def kind(self) -> TaskKind:
        return kind_named(self.task)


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
    verdict: str | None
    advice: tuple[str, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    test_looks: int
    model_details: dict[str, Any] | None = None
    fitted_model: dict[str, Any] | None = None
    importance: tuple[Importance, ...] | None = None
    final: Finalized | None = None
    test_opened: bool = False
    external: bool = False  # another tool's predictions
    labels_only: bool | None = None
    scored: ScoredFile | None = None
    file_notes: tuple[int, ...] = ()  # the positions of the notes that are about the run's own files
    # The features' fields by name. In the file they stand beside the others.
    parts: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, key: ResultField[T]) -> T | None:
        """A feature's field, or None if this run lacks it."""
        value: T | None = self.parts.get(key.name)
        return value

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def is_forecast(self) -> bool:
        return self.task == "forecast"


def record_from_json(document: dict[str, Any]) -> RunRecord:
    """A run in any state, with every field checked against its type."""
    if document.get("status") != "ok":
        return msgspec.convert(document, PreparedRun if "table" in document else RunRecord)
    result = msgspec.convert(document, RunResult)
    # A field that no feature declares is kept as it is, so that saving the result again loses nothing.
    result.parts = {name: document[name] for name in document if name not in result.__struct_encode_fields__}
    for key in FEATURE_FIELDS.entries:
        if result[key] is not None:
            try:
                result.parts[key.name] = msgspec.convert(result[key], key.type)
            except msgspec.ValidationError as error:
                raise ValueError(f"{key.name}: {error}") from None
    return result


def record_to_json(record: RunRecord) -> dict[str, Any]:
    document: dict[str, Any] = jsonable(record)
    parts = document.pop("parts", {})
    return document | parts
