"""The keys of `config=`, for editors and type checkers. docs/generate_keys.py writes this file."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class SupportsFit(Protocol):
    @property
    def fit(self) -> Callable[..., Any]: ...


ModelLike: TypeAlias = str | SupportsFit
Names: TypeAlias = str | int | Sequence[str | int]
Function: TypeAlias = str | Callable[..., Any]
FilePath: TypeAlias = str | os.PathLike[str]


class JoinKeys(TypedDict, total=False):
    path: FilePath | None
    sql: str | None
    url: str | None
    by: Names
    columns: Names
    functions: Mapping[str, Names]
    time: Names | None
    window: Names
    period: Literal["instant", "hour", "day", "week", "month", "quarter", "year"] | None
    known_ahead: bool
    encoding: str | None
    sep: str | None
    decimal: Literal[".", ","] | None
    sheet: str | int | None
    date_format: str | None


class MeltKeys(TypedDict, total=False):
    columns: Names
    name: str
    value: str


class AggregateKeys(TypedDict, total=False):
    by: Names
    period: Literal["hour", "day", "week", "month", "quarter", "year"] | None
    functions: Mapping[str, str]


class DatasetKeys(TypedDict, total=False):
    path: FilePath | None
    sql: str | None
    url: str | None
    max_rows: int | None
    rename: Mapping[str, str | None]
    bundled: str | None
    test_path: FilePath | None
    predict_path: FilePath | None
    target: Names
    id: Names | None
    group: str | None
    time: Names | None
    time_of_day: str | None
    ordered: bool
    timezone: str | None
    weight: str | None
    features: Names
    drop: Names
    without: Names
    categorical: Names
    numeric: Names
    text: Names
    encoding: str
    sep: str | None
    quoted: bool
    ragged: Literal["refuse", "pad", "skip"]
    decimal: Literal[".", ","] | None
    header: int | bool | Literal["auto"] | None
    names: Names
    sheet: str | int | None
    na_values: Names
    date_format: str | None
    join: Mapping[str, JoinKeys | None]
    prepare: Function | None
    derive: Mapping[str, str | None]
    query: str | None
    melt: MeltKeys
    aggregate: AggregateKeys
    series: Names
    known_ahead: Names
    segment: str | None
    trusted: Names


class TargetKeys(TypedDict, total=False):
    task: Literal["auto", "binary", "multiclass", "regression", "multioutput", "forecast"]
    column: Names
    positive: str | int | None
    transform: Literal["log", "log1p"] | None
    horizon: int
    steps: int
    delay: int
    season: int | None
    floor: float | Literal["auto"] | None


class TestSetKeys(TypedDict, total=False):
    size: float
    seed: int
    method: Literal["auto", "random", "hash", "latest"]
    extends: str | None


class SplitterKeys(TypedDict, total=False):
    method: Literal["auto", "holdout", "kfold", "repeated_kfold", "shuffle", "time_series", "predefined"]
    folds: int
    repeats: int | None
    val_size: float
    gap: int
    stratify: Names | bool
    bins: Mapping[str, int | Sequence[float]] | int
    column: str | None
    copies: Literal["together", "free"]
    max_train: int | None
    test: TestSetKeys


class ModelKeys(TypedDict, total=False):
    name: str
    method: Literal["dummy", "ets", "theta"] | None
    estimator: str | None
    classifier: str | None
    regressor: str | None
    preprocessing: Literal["plain", "scaled", "robust", "trees", "native", "raw"]
    transformer: Function | None
    generate_features: Literal["auto", True, False] | None
    select_features: int | Literal["auto"] | None
    params: Mapping[str, Any]
    classifier_params: Mapping[str, Any]
    regressor_params: Mapping[str, Any]
    early_stopping: Literal["inner", "val", False]
    seeds: int
    per_segment: bool
    pick_penalty: bool
    calibrate: bool
    tree_rows: int | None
    average_with: Names
    partners: Mapping[str, Any]
    members: Mapping[str, Any]
    least_weight: float
    time_limit: float | None
    sized_for: float | None
    space: Mapping[str, Any]
    complexity: int | None
    knobs: Mapping[str, Any]
    similar: Names


class EvaluationKeys(TypedDict, total=False):
    level: Literal["quick", "standard", "thorough", "final"]
    metric: Function | None
    metrics: Function | Sequence[Function]
    slices: Names
    greater_is_better: bool | None
    goal: float | None
    threshold: str | float | None
    costs: Mapping[str, Any]
    predictor: Literal["folds", "refit"]
    strict: bool
    margin: float
    large_gap: float
    signal_confidence: float
    lead_confidence: float
    min_val_rows: int


class TuningKeys(TypedDict, total=False):
    method: Literal["none", "optuna"]
    trials: int
    timeout: float | None
    space: Mapping[str, Any]
    storage: str | None
    nested: bool


class TrackingKeys(TypedDict, total=False):
    method: Literal["none", "mlflow"]
    uri: str | None
    experiment: str


class ConfigKeys(TypedDict, total=False):
    seed: int
    workers: int | None
    outputs: FilePath
    name: str | None
    dataset: DatasetKeys | str
    target: TargetKeys | str
    splitter: SplitterKeys | str
    model: ModelKeys | str
    evaluation: EvaluationKeys | str
    tuning: TuningKeys | str
    tracking: TrackingKeys | str
    experiment: str
