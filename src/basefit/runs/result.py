"""`result.json` as a type. It holds the core's fields; each feature declares its own in its `result.py`.

A score is NaN while a run computes it, and None once it is stored, where it is undefined. A field with a
default is left out of the file while it has that value.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from msgspec import field
from msgspec.structs import asdict

from basefit.config.schema import Config
from basefit.config.validate import build
from basefit.config.words import command, merge_overrides, override
from basefit.data.kind import TaskKind, kind_named
from basefit.data.outcome import Label, Outcome, OutcomeKind
from basefit.findings import Finding
from basefit.runs.finalized import Finalized
from basefit.runs.next_step import NextStep, compare_step, finalize_step, open_test_step
from basefit.runs.outputs import snapshot_path
from basefit.runs.part import Bounds, Part, ResultField, Score, T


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

    @classmethod
    def extending(cls, record: "RunRecord", **fields: Any) -> Self:
        """A record of this type with the fields of a simpler one, and with `fields` added or replaced."""
        return cls(**asdict(record) | fields)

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
    user_code: UserCode
    from_frame: bool | None = None

    @property
    def kind(self) -> TaskKind:
        return kind_named(self.task)


class RunResult(PreparedRun, kw_only=True):
    """A run that finished: its model was cross-validated, and never saw the test rows.

    `FinalRun` and `ExternalRun` differ from that. Ask for the trait or call the method that matters, and
    not for the type.
    """

    has_own_scores: ClassVar[bool] = True  # they were measured on this run, and not copied from another
    has_model: ClassVar[bool] = True  # basefit fitted one, which `config.model` describes
    learned_from_test_rows: ClassVar[bool] = False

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
    def all_notes(self) -> list[str]:
        """The notes on the table and on the run, each once."""
        return list(dict.fromkeys([*self.table.sealed_notes, *self.table.notes, *self.notes]))

    @property
    def scored_run_id(self) -> str:
        """The id of the run that the scores were measured on."""
        return self.id

    @property
    def fitted_rows(self) -> int:
        """How many of the table's rows the stored model could learn from."""
        return self.rows.total - self.rows.test

    @property
    def added_classes(self) -> tuple[str, ...]:
        """The classes that the stored model knows and that no score covers."""
        return ()

    @property
    def lacks_probabilities(self) -> bool:
        """Whether predicted classes are all there is. They are stored as probabilities of 0 and 1."""
        return False

    @property
    def other_inputs(self) -> tuple[str, ...]:
        """The files that the run read, beside those that its config names."""
        return ()

    @property
    def why_not_comparable(self) -> str | None:
        """None if the run can be ranked among others."""
        return None

    def score_label(self, name: str) -> str:
        """What to call the val or the test score, so that a reader knows whose it is."""
        return name

    def require_model(self) -> None:
        """Refuses if the run cannot predict new rows."""

    def require_testable(self) -> None:
        """Refuses if the test rows cannot give the run an honest score."""

    def require_finalizable(self) -> None:
        """Refuses if the run's model cannot be refitted on every labelled row."""

    def rerun_words(self, changes: Sequence[str] = ()) -> list[str]:
        """The words of the `basefit run` that has these settings, with the overrides in `changes`."""
        overrides: Sequence[str] = self.overrides
        if self.from_frame:
            # No command line can name a DataFrame, so its snapshot stands in.
            snapshot = snapshot_path(Path(self.config.outputs), self.table.snapshot or self.table.hash)
            overrides = merge_overrides(overrides, [override("dataset.path", snapshot)])
        return ["run", *self.flags, *merge_overrides(overrides, changes)]

    def commands_to_repeat(self) -> tuple[str, ...]:
        """The command lines that make this run again, in order."""
        return (command(*self.rerun_words()),)

    def next_step(self, advice: Sequence[str] = ()) -> NextStep:
        """Mend the findings first, then try the overrides in `advice`, then test, then finalize."""
        if mend := self._step_that_mends("error", "warning"):
            return mend
        if self.test_opened and self.verdict == "no_signal":
            return NextStep("Add columns that predict the target, and run again", self.rerun_words())
        if self.test_opened:
            return finalize_step(self.run)
        if advice:
            return NextStep("Try the advice", self.rerun_words(advice))
        return open_test_step(self.run) if self.rows.test else compare_step()

    def _step_that_mends(self, *levels: str) -> NextStep | None:
        if fixes := [fix for finding in self.findings if finding.level in levels for fix in finding.fix]:
            return NextStep("Run again with the fixes", self.rerun_words(fixes))
        if any(finding.level == "error" for finding in self.findings):
            return NextStep("Read the error, mend its cause and run again", ["show", self.run, "--full"])
        return None
