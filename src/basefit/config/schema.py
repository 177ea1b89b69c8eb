"""Every config key, with its default, its kind and its meaning. docs/config.md is generated from this."""

from dataclasses import dataclass, field
from typing import Any, Literal

from basefit.config.words import parse_words

# Kinds whose values are the user's words, such as column names, which are never retyped.
LITERAL_KINDS = {
    *("text", "names", "bins", "functions", "stratify", "expressions", "joins", "summaries", "renames")
}
MAX_FITS = 10_000  # folds times repeats
MAX_JOBS = 10_000  # of one sweep
MAX_STEPS_BACK = 1_000_000
# The models that need no estimator.
MODEL_METHODS = ("dummy", "ets", "theta")


def key(default: Any, kind: str, doc: str, **limits: Any) -> Any:
    """A config key. `kind` says how its value is read, and `doc` is its line in the reference."""
    metadata = {"kind": kind, "doc": doc, **limits}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def choice(default: Any, choices: tuple[Any, ...], doc: str) -> Any:
    """A config key that takes one of a few values."""
    return key(default, "choice", doc, choices=choices)


@dataclass(frozen=True)
class Melt:
    """Stacks columns into rows."""

    columns: tuple[str, ...] = key((), "names", "Columns to stack into rows")
    name: str = key("variable", "text", "The new column that holds their names")
    value: str = key("value", "text", "The new column that holds their values")


@dataclass(frozen=True)
class Aggregate:
    """Summarises rows into one for each key and period."""

    by: tuple[str, ...] = key((), "names", "Columns whose values make one row")
    period: str | None = choice(
        None, ("hour", "day", "week", "month", "quarter", "year"), "Also one row per period of `dataset.time`"
    )
    functions: dict[str, str] = key(
        {}, "functions", "Per column: mean, sum, min, max, median, std, first, last, count or nunique"
    )


@dataclass(frozen=True)
class Join:
    """One entry of `dataset.join`."""

    path: str | None = key(None, "text", "The other table, in any format that basefit reads")
    sql: str | None = key(None, "text", "A query whose result is the other table")
    url: str | None = key(None, "text", "Its database; by default `dataset.url`. `duckdb://` queries files")
    by: tuple[str, ...] = key((), "names", "The key columns; `ours=theirs` where the names differ")
    columns: tuple[str, ...] = key((), "names", "The columns to add; by default all")
    functions: dict[str, tuple[str, ...]] = key({}, "summaries", "Per column, how to sum up a key's rows")
    time: str | None = key(None, "text", "Its time column: only rows before `dataset.time` count")
    window: tuple[str, ...] = key((), "names", "Only rows this recent count: a span such as `30d`, or a list")
    period: str | None = choice(
        None,
        ("instant", "hour", "day", "week", "month", "quarter", "year"),
        "What one of its times stands for: a row counts once that is over. By default told from the values",
    )
    known_ahead: bool = key(False, "bool", "true: its rows are known in advance, whatever dates they hold")
    encoding: str | None = key(None, "text", "Its encoding; by default that of the dataset")
    sep: str | None = key(None, "text", "Its separator; by default comma, semicolon, tab or bar")
    decimal: str | None = choice(None, (".", ","), "Its decimal mark; by default told from the values")
    sheet: str | None = key(None, "text", "Its Excel sheet, by name or from 0")
    date_format: str | None = key(None, "text", "A strptime format for its dates")

    @property
    def source(self) -> str:
        """What messages call the other table."""
        return self.path or "its query's result"


@dataclass(frozen=True)
class Dataset:
    """The table: how to read it, what to add to it, and its columns' roles."""

    path: str | None = key(
        None, "text", "The table: CSV, TSV, Excel, Parquet, Feather or JSON Lines; a folder or a glob of them"
    )
    sql: str | None = key(None, "text", "A query whose result is the table. Without `url`, it reads files")
    url: str | None = key(None, "text", "The database of `sql`, as a SQLAlchemy URL. No password is stored")
    max_rows: int | None = key(None, "int", "Read a sample of at most this many rows", low=1)
    rename: dict[str, str] = key({}, "renames", "New names for columns, before all else: `{old:new}`")
    bundled: str | None = key(None, "text", "A table that comes with basefit, used without `path` or `sql`")
    test_path: str | None = key(None, "text", "A labelled test set kept apart")
    predict_path: str | None = key(None, "text", "Unlabelled rows as they look at prediction time")
    target: tuple[str, ...] = key((), "names", "The table's usual target: the default of `target.column`")
    id: str | tuple[str, ...] | None = key(
        None, "names", "The column that names a row, or a list that does so together; never a feature"
    )
    group: str | None = key(None, "text", "Rows that share its value stay on one side; never a feature")
    time: str | None = key(
        None, "text", "Orders the split: train, then val, then test. Also `[date,clock]`, `[year,month,day]`"
    )
    time_of_day: str | None = key(None, "text", "What completes `time`; a list in `time` sets it")
    ordered: bool = key(False, "bool", "true: the rows are in time order, and are split as by a `time`")
    timezone: str | None = key(
        None, "text", "The zone of local time, such as Europe/Berlin; by default from the offsets"
    )
    weight: str | None = key(None, "text", "Row weights, for fitting and for metrics; never a feature")
    features: tuple[str, ...] = key((), "names", "Use these columns alone, even one taken for an identifier")
    drop: tuple[str, ...] = key((), "names", "Columns to leave out")
    without: tuple[str, ...] = key((), "names", "Columns to leave out on top of `drop`, as in an ablation")
    categorical: tuple[str, ...] = key((), "names", "Columns to read as categories")
    numeric: tuple[str, ...] = key((), "names", "Columns to read as numbers")
    text: tuple[str, ...] = key((), "names", "Columns to read as free text")
    encoding: str = key("utf-8", "text", "The encoding of a text file, such as cp1252, gbk or utf-16")
    sep: str | None = key(None, "text", "The separator; by default comma, semicolon, tab or bar")
    quoted: bool = key(True, "bool", "false: quotation marks in a text file are ordinary characters")
    ragged: str = choice("refuse", ("refuse", "pad", "skip"), "What to do with rows of the wrong length")
    decimal: str | None = choice(None, (".", ","), "The decimal mark; by default told from the values")
    header: int | bool | str | None = key(
        "auto", "header", "The header's row, from 0; false or null if there is none"
    )
    names: tuple[str, ...] = key((), "names", "Column names for a file without a header, or to replace it")
    sheet: str | None = key(None, "text", "The Excel sheet, by name or from 0; by default the target's")
    na_values: tuple[str, ...] = key((), "names", "More spellings of missing, such as -999")
    date_format: str | None = key(None, "text", "A strptime format, such as %d/%m/%Y")
    join: dict[str, Join] = key(
        {}, "joins", "By name, tables that add columns: `{path:stores.csv,by:[store]}`"
    )
    prepare: str | None = key(None, "text", "`module.function` from a DataFrame to the same rows")
    derive: dict[str, str] = key({}, "expressions", "By name, new columns: `dataset.derive.bmi=kg / m ** 2`")
    query: str | None = key(None, "text", "Keep the rows that match this pandas query")
    melt: Melt = field(default_factory=Melt)
    aggregate: Aggregate = field(default_factory=Aggregate)
    series: tuple[str, ...] = key((), "names", "The columns that name a series")
    known_ahead: tuple[str, ...] = key((), "names", "Forecasts: columns already known for the days predicted")
    segment: str | None = key(None, "text", "A column to break scores down by")
    trusted: tuple[str, ...] = key((), "names", "Columns that the audit does not call leaks")

    @property
    def id_columns(self) -> tuple[str, ...]:
        """The columns of `id`, which holds a lone one as a name, the way that stored configs do."""
        return (self.id,) if isinstance(self.id, str) and self.id else tuple(self.id or ())

    @property
    def in_time(self) -> bool:
        """Whether the rows have an order in time, by a column or by their place."""
        return bool(self.time or self.ordered)

    @property
    def time_parts(self) -> tuple[str, ...]:
        """The columns that complete `time`: one such as a clock, or the month, the day and so on."""
        parts = parse_words(self.time_of_day or "")
        if isinstance(parts, list) and len(parts) > 1:
            return tuple(map(str, parts))
        return (self.time_of_day,) if self.time_of_day else ()


@dataclass(frozen=True)
class Target:
    """What to predict."""

    task: str = choice(
        "auto",
        ("auto", "binary", "multiclass", "regression", "multioutput", "forecast"),
        "Set by the `target` option",
    )
    column: tuple[str, ...] = key((), "names", "The column to predict; a list for several outputs")
    positive: str | None = key(
        None, "text", "The positive class; by default the one that says yes, else the rarer"
    )
    transform: str | None = choice(
        None, ("log", "log1p"), "Fit on this scale; scores keep the original units"
    )
    horizon: int = key(
        1, "int", "Forecasts: steps from today to the first value predicted", low=1, high=MAX_STEPS_BACK
    )
    steps: int = key(1, "int", "Forecasts: values predicted in a row", low=1, high=2000)
    delay: int = key(0, "int", "Forecasts: steps until a value becomes known", low=0, high=MAX_STEPS_BACK)
    season: int | None = key(
        None, "int", "Forecasts: steps in a season; by default from the calendar", low=1, high=MAX_STEPS_BACK
    )
    floor: float | Literal["auto"] | None = key(
        "auto",
        "floor",
        "Forecasts: the lowest value to predict; auto is 0 for a series that was never negative",
    )


@dataclass(frozen=True)
class TestSet:
    """Which rows are sealed."""

    size: float = key(0.15, "float", "Share of the table to seal; 0 for no test set", low=0, below=1)
    seed: int = key(42, "int", "Picks the test rows", low=0, below=2**32)
    method: str = choice(
        "auto", ("auto", "random", "hash", "latest"), "auto: latest if there is a time, else random"
    )
    extends: str | None = key(
        None, "text", "The run that this table has grown from; basefit finds it. `none` draws afresh"
    )


@dataclass(frozen=True)
class Splitter:
    """How the rows are divided into folds and a test set."""

    method: str = choice(
        "auto",
        ("auto", "holdout", "kfold", "repeated_kfold", "shuffle", "time_series", "predefined"),
        "Set by the `splitter` option",
    )
    folds: int = key(5, "int", "Folds, or random splits", low=1, high=MAX_FITS)
    repeats: int | None = key(
        None, "int", "Shuffles of K-fold; 3 for `repeated_kfold`, else 1", low=1, high=1000
    )
    val_size: float = key(
        0.15, "float", "Val's share of the whole table, in holdout and shuffle", above=0, below=1
    )
    gap: int = key(0, "int", "Time steps left out before each later part", low=0, high=MAX_STEPS_BACK)
    stratify: tuple[str, ...] | bool = key(True, "stratify", "auto (the class), false, or columns, nested")
    bins: dict[str, Any] = key({}, "bins", "Per numeric stratum: bin edges, or a count of equal bins")
    column: str | None = key(None, "text", "For `predefined`: train/val/test, or fold numbers and test")
    copies: str = choice("together", ("together", "free"), "Where exact copies of a row may go")
    max_train: int | None = key(None, "int", "Fit on at most this many of each fold's train rows", low=2)
    test: TestSet = field(default_factory=TestSet)


@dataclass(frozen=True)
class Model:
    """A model's spec: its estimator, its parameters and its traits."""

    name: str = key("custom", "text", "A label for the model; by default set by the `model` option")
    method: str | None = choice(None, MODEL_METHODS, "A model that needs no estimator")
    estimator: str | None = key(None, "text", "Dotted path of a scikit-learn estimator")
    classifier: str | None = key(None, "text", "The estimator for classes, unless `estimator` is set")
    regressor: str | None = key(None, "text", "The estimator for numbers, unless `estimator` is set")
    preprocessing: str = choice(
        "plain", ("plain", "scaled", "robust", "trees", "native", "raw"), "How features reach the estimator"
    )
    transformer: str | None = key(None, "text", "`module.factory` of a transformer, fitted inside each fold")
    generate_features: str | bool | None = choice(
        None, ("auto", True, False), "Make ratios and crosses in each fold; auto: from 1,000 rows"
    )
    select_features: int | Literal["auto"] | None = key(
        None, "selection", "Columns to keep, picked in each fold; auto: the fewest that tie with all"
    )
    params: dict[str, Any] = key({}, "mapping", "Handed to the estimator: `model.params.max_depth=4`")
    classifier_params: dict[str, Any] = key({}, "mapping", "Defaults for classes; `params` wins")
    regressor_params: dict[str, Any] = key({}, "mapping", "Defaults for numbers; `params` wins")
    early_stopping: str | bool = choice(
        False, ("inner", "val", False), "Boosters stop on an inner split, on the scored fold, or never"
    )
    seeds: int = key(1, "int", "Average this many fits with different seeds", low=1, high=1000)
    per_segment: bool = key(False, "bool", "One model for each large segment, and one for the rest")
    pick_penalty: bool = key(False, "bool", "Linear models: pick C or alpha on an inner split")
    calibrate: bool = key(False, "bool", "Classes: calibrate the probabilities inside each fold")
    tree_rows: int | None = key(None, "int", "Forests: the most rows that one tree is grown on", low=2)
    average_with: tuple[str, ...] = key((), "names", "Other models to average this one with, in equal shares")
    partners: dict[str, Any] = key({}, "mapping", "Those models as their files define them; basefit fills it")
    members: dict[str, Any] = key({}, "mapping", "For `blend`: the models to weigh, each with these keys")
    least_weight: float = key(
        0.0, "float", "For `blend`: later repeats skip a member with less weight", low=0, below=1
    )
    time_limit: float | None = key(None, "float", "For `blend`: seconds for the whole run", above=0)
    sized_for: float | None = key(None, "float", "The limit that `members` were picked for; basefit fills it")
    space: dict[str, Any] = key({}, "mapping", "The default search space for tuning")
    complexity: int | None = key(None, "int", "Of runs that tie, the lowest is recommended", low=0)
    knobs: dict[str, Any] = key({}, "mapping", "Per parameter, how advice makes the model simpler or richer")
    similar: tuple[str, ...] = key((), "names", "Shipped models: estimators that share those two, by prefix")


@dataclass(frozen=True)
class Evaluation:
    """How a run is scored and judged."""

    level: str = choice(
        "standard", ("quick", "standard", "thorough", "final"), "Set by the `evaluation` option"
    )
    metric: str | None = key(None, "text", "A name or a dotted path; by task, roc_auc, log_loss or rmse")
    metrics: tuple[str, ...] = key((), "names", "More metrics to show; all built-in ones are stored anyway")
    slices: tuple[str, ...] = key((), "names", "Columns whose slices stand in the result and the report")
    greater_is_better: bool | None = key(None, "bool", "For your own metric; by default found by trying it")
    goal: float | None = key(None, "float", "The score that the project needs")
    threshold: str | None = key(
        None, "text", "Binary targets: a probability, a metric, `precision>=0.6`, `recall>=0.9` or `top=5%`"
    )
    costs: dict[str, Any] = key({}, "mapping", "Binary targets: what each outcome costs, as `{fp:1,fn:5}`")
    predictor: str = choice(
        "folds",
        ("folds", "refit"),
        "Average the fold models, or fit once on all but test, as under a constraint",
    )
    strict: bool = key(False, "bool", "Exit 3 on a finding of level error")
    margin: float = key(
        0.05, "float", "Verdict: the share of the run's error that another model must remove", low=0
    )
    large_gap: float = key(0.1, "float", "Verdict: the train-val gap, in skill, that counts as large", low=0)
    signal_confidence: float = key(
        0.99, "float", "Verdict: confidence needed to beat the dummy", above=0.5, below=1
    )
    lead_confidence: float = key(0.9, "float", "Verdict: confidence needed to lead", above=0.5, below=1)
    min_val_rows: int = key(10, "int", "Verdict: fewer val rows than this are inconclusive", low=0)


@dataclass(frozen=True)
class Tuning:
    """The search for a model's parameters."""

    method: str = choice("none", ("none", "optuna"), "Set by the `tuning` option")
    trials: int = key(30, "int", "Trials that this run adds to the study", low=1, high=1_000_000)
    timeout: float | None = key(None, "float", "Start no trial after this many seconds", above=0)
    space: dict[str, Any] = key({}, "mapping", "Per parameter: `{low:1,high:9,log:true}`, a list, or null")
    storage: str | None = key(
        None, "text", "A journal file or a PostgreSQL URL; by default `study.log` in the run"
    )
    nested: bool = key(False, "bool", "Tune inside each fold, so that val needs no correction")


@dataclass(frozen=True)
class Tracking:
    """Where a copy of each run is sent."""

    method: str = choice("none", ("none", "mlflow"), "Set by the `tracking` option")
    uri: str | None = key(None, "text", "The MLflow server; by default `MLFLOW_TRACKING_URI`")
    experiment: str = key("basefit", "text", "The MLflow experiment that runs appear in")


@dataclass(frozen=True)
class Config:
    """All the settings of one run."""

    seed: int = key(0, "int", "Seeds the folds and the models", low=0, below=2**31)
    workers: int | None = key(
        None, "int", "Folds fitted at once; by default the cores available", low=1, high=4096
    )
    outputs: str = key("outputs", "text", "The folder for runs, snapshots and the ledger")
    name: str | None = key(None, "text", "A label for the run and its folder")
    dataset: Dataset = field(default_factory=Dataset)
    target: Target = field(default_factory=Target)
    splitter: Splitter = field(default_factory=Splitter)
    model: Model = field(default_factory=Model)
    evaluation: Evaluation = field(default_factory=Evaluation)
    tuning: Tuning = field(default_factory=Tuning)
    tracking: Tracking = field(default_factory=Tracking)

    @property
    def target_columns(self) -> tuple[str, ...]:
        return self.target.column or self.dataset.target

    def routes_by(self, columns: tuple[str, ...]) -> bool:
        """Whether one of these columns picks each row's model, and so counts even as no feature."""
        return self.model.per_segment and self.dataset.segment in columns
