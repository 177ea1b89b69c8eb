"""What the jobs of a sweep share, so that a table is read, split and audited once."""

import hashlib
import json
import pickle
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from basefit.config.model_traits import essential_keys
from basefit.config.schema import Config, Model
from basefit.config.validate import plain
from basefit.data.loading import DEFAULT_TABLE
from basefit.data.reading.named import BUNDLED, source_of
from basefit.data.reading.sampling import RowSample
from basefit.data.reading.source import read_rows
from basefit.errors import BasefitError
from basefit.evaluation.setup import Progress, silent
from basefit.extensions import ExtensionPoint
from basefit.files import whole_file

T = TypeVar("T")
# Of each kind of value; tables are large, and a sweep visits them in order.
MAX_REMEMBERED = 6
COUNTED_ONLY_IF_SET = ExtensionPoint[str]("config_keys", "COUNTED_ONLY_IF_SET")


def digest(*parts: Any) -> str:
    """A short, stable name for configs and plain values."""
    return hashlib.sha256(json.dumps(identity(parts), sort_keys=True, default=str).encode()).hexdigest()[:16]


def identity(config: Any) -> Any:
    """A config as plain values that a new key does not change, so that stored studies and sweeps go on."""
    if isinstance(config, dict) and any(map(is_dataclass, config.values())):
        return {name: identity(entry) for name, entry in config.items()}
    if not is_dataclass(config):
        return list(map(identity, config)) if isinstance(config, tuple) else plain(config)
    if isinstance(config, Model):
        config = Model(**essential_keys(vars(config)))
    kept = {}
    for key in fields(config):
        value = getattr(config, key.name)
        default = key.default_factory() if callable(key.default_factory) else key.default
        if f"{type(config).__name__}.{key.name}" not in COUNTED_ONLY_IF_SET.entries or value != default:
            kept[key.name] = identity(value)
    return kept


@dataclass
class Session:
    """What one command shares among its jobs: a table that was handed in, progress, and a cache."""

    data: pd.DataFrame | None = None
    progress: Progress = silent
    workers: int | None = None  # the cores that a launcher leaves to each job
    shared: Path | None = None  # a folder through which a launcher's processes share values
    champion: Path | None = None  # the run of `--against`, which may lie outside the outputs folder
    values: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))

    def columns(self, config: Config, features: bool = False) -> list[str]:
        """The table's column names, or its features, which composing needs before any job starts."""
        if features:
            from basefit.runs.prepare import feature_names

            return feature_names(config, self)
        dataset, source = config.dataset, self.data
        if source is None:
            source = dataset.path or source_of(dataset) or f"{BUNDLED}{DEFAULT_TABLE}"
        sample = RowSample(dataset.max_rows) if dataset.max_rows else None  # any rows show the columns
        return self.remember(
            "columns",
            digest(dataset),
            lambda: list(read_rows(source, dataset, config.target_columns, sample).frame.columns),
        )

    def remember(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """The cached result of `compute()`. A refusal is cached too, and raised again."""
        kept = self.values[kind]
        if key not in kept:
            if len(kept) >= MAX_REMEMBERED:
                del kept[next(iter(kept))]
            try:
                kept[key] = (
                    _through_file(self.shared / f"{kind}-{key}", compute) if self.shared else compute()
                )
            except BasefitError as refusal:
                kept[key] = refusal
        if isinstance(kept[key], BasefitError):
            raise kept[key]
        value: T = kept[key]
        return value


def _through_file(path: Path, compute: Callable[[], T]) -> T:
    import cloudpickle
    from filelock import FileLock

    with FileLock(f"{path}.lock"):
        if path.exists():
            with path.open("rb") as stream:
                value: T = pickle.load(stream)
        else:
            value = compute()
            with whole_file(path) as draft, draft.open("wb") as out:
                cloudpickle.dump(value, out)
    return value
