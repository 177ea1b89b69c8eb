"""One line of a comparison: a finished run, or the average of several."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from basefit.audit import ASSOCIATIONS
from basefit.comparison.same_rows import base_hash, row_sets
from basefit.comparison.settings import DERIVE, JOIN, Settings, fingerprint, settings_of
from basefit.config.model_traits import complexity_of
from basefit.errors import BasefitError
from basefit.evaluation.costs import COST
from basefit.evaluation.intervals import (
    NAN,
    Interval,
    fold_interval,
    mean_defined,
    score_interval,
)
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.models.featureless import is_dummy
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.result import RunResult

# Faults of a column: any run that uses the column has them, whether or not it was audited.
COLUMN_FAULTS = ("target_leak", "future_feature", "unavailable_feature")
# Warnings that give a run an unfair lead over the others.
INFLATING_CHECKS = ("optimistic_stopping",)
SEASON = "season (the scale of mase)"
METRIC_TRAITS = ("costs", SEASON)


@dataclass(frozen=True)
class MemberRun:
    """A finished run whose predictions are read once, and only if needed."""

    folder: RunFolder
    result: RunResult

    @cached_property
    def predictions(self) -> list[list[Predictions]]:
        return stored_predictions(self.folder)


@dataclass(frozen=True, eq=False)
class Entry:
    """One line of a ranking: a run's settings and scores, or the mean of several runs under `--average`."""

    members: tuple[MemberRun, ...]
    settings: Settings
    metric_name: str
    sign: int  # 1 if greater is better, else -1
    split: str  # equal for entries on the same folds
    val_over_train: float
    folds: np.ndarray  # val scores
    train: float
    val: float
    test: float
    interval: Interval
    correction: float = 0.0  # what allowing for its tuning adds to val
    errors: tuple[str, ...] = ()  # the checks whose findings make its score untrustworthy
    data: str = ""  # equal for entries on the same rows
    columns: Mapping[str, str] = field(default_factory=dict)  # a hash of each, before any step

    @property
    def result(self) -> RunResult:
        return self.members[0].result

    @property
    def run(self) -> str:
        return str(self.members[0].folder.path)

    @property
    def model(self) -> str:
        return str(self.settings["model.name"])

    @property
    def is_dummy(self) -> bool:
        return self.result.has_model and is_dummy(self.result.config.model)

    @cached_property
    def complexity(self) -> float:
        """The model's rank in complexity. Nothing is known of another tool's model, so it comes last."""
        return complexity_of(self.result.config.model) if self.result.has_model else np.inf

    @property
    def tuned(self) -> bool:
        return bool(self.settings.get("tuning.method", "none") != "none" and self.result.has_model)

    @property
    def score(self) -> float:
        """The val score, corrected for tuning. Entries are ranked by it."""
        return self.val + self.correction

    @property
    def error(self) -> float:
        """The distance to the perfect score. A user's greater-is-better metric has the nearer of 0 and 1."""
        if "." not in self.metric_name:
            return abs(self.score - (self.metric.perfect or 0))
        return min(abs(self.score), abs(1 - self.score)) if self.sign > 0 else abs(self.score)

    @cached_property
    def metric(self) -> Metric:
        """The metric, looked up late, since a user's function has to be imported."""
        is_user_metric = "." in self.metric_name and self.metric_name == self.result.metric
        outcome, costs = self.result.heads[0].outcome, self.result.config.evaluation.costs
        return find_metric(self.metric_name, outcome, self.sign > 0 if is_user_metric else None, costs)


def entry_of(folder: RunFolder) -> Entry:
    """A finished run as an entry. A run that cannot be compared, such as a final one, is refused."""
    result = folder.finished
    if result.why_not_comparable:
        raise BasefitError(f"{folder.path} cannot be compared. {result.why_not_comparable}")
    scores, (low, high) = result.scores, result.interval or (None, None)
    faults = (f.check for f in result.findings if f.level == "error" or f.check in INFLATING_CHECKS)
    return Entry(
        members=(MemberRun(folder, result),),
        settings=settings_of(result),
        metric_name=result.metric,
        sign=result.sign,
        split=result.split.hash,
        val_over_train=result.split.val_over_train,
        folds=np.array([fold.val for fold in result.folds], float),
        train=_number(scores.train),
        val=_number(scores.val),
        test=_number(scores.test),
        interval=(_number(low), _number(high)),
        correction=0.0 if scores.val_corrected is None else scores.val_corrected - _number(scores.val),
        errors=tuple(dict.fromkeys(faults)),
        data=base_hash(result),
        columns=result.table.columns or {},
    )


def with_row_sets(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, with the same `data` for tables of the same rows.

    A run that stored no column hashes borrows those of another run of its table.
    """
    labels = row_sets([entry.result for entry in entries])
    columns = {entry.data: entry.columns for entry in entries if entry.columns}
    return [replace(entry, data=labels[entry.data], columns=columns.get(entry.data, {})) for entry in entries]


def rescored(entry: Entry, metric: Metric) -> Entry:
    """The entry under another metric, from its stored predictions."""
    if metric.name == entry.metric_name:
        return entry
    predictions = entry.members[0].predictions
    # Bare labels would pass for probabilities of 0 and 1.
    suits = metric.uses_threshold or not entry.result.lacks_probabilities
    folds = np.array([metric.over(heads) if suits else NAN for heads in predictions])
    stored = entry.result.metrics.get(metric.name)
    return replace(
        entry,
        metric_name=metric.name,
        sign=metric.sign,
        folds=folds,
        train=_number(stored.train if stored else None),
        val=mean_defined(folds),
        test=_number(stored.test if stored else None),
        interval=score_interval(metric, predictions, entry.val_over_train) if suits else (NAN, NAN),
        correction=0.0,
    )


def table_traits(entry: Entry) -> dict[str, str]:
    """What runs must share for their scores to mean the same."""
    result, settings = entry.result, entry.settings
    heads = [[head.name, head.column, head.kind, head.classes, head.positive] for head in result.heads]
    weight = settings.get("dataset.weight")
    made_by = None if weight in entry.columns else _steps_fingerprint(entry)
    return {
        "data": entry.data,
        "target": json.dumps([result.task, heads, [settings.get(key) for key in result.kind.defining_keys]]),
        "weights": json.dumps([weight, _definition(entry, weight), made_by] if weight else None),
        "test rows": result.table.test_hash,
        "metric": f"{entry.metric_name} {entry.sign}",
        "costs": repr(entry.metric.costs) if entry.metric_name == COST else "",
        SEASON: str(result.kind.metric_season(entry.metric_name, result.parts) or ""),
        # A query that names a derived column keeps other rows of the same table.
        "rows": result.table.target_hash,
    }


def differing_traits(entry: Entry, other: Entry) -> list[str]:
    """The `table_traits` in which two entries differ, without those that follow from another."""
    traits = table_traits(other)
    names = [trait for trait, value in table_traits(entry).items() if value != traits[trait]]
    names = [trait for trait in names if trait not in METRIC_TRAITS or "metric" not in names]
    return [trait for trait in names if trait != "rows"] if {"data", "target"} & set(names) else names


def with_shared_errors(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, with a leak that one run found in a column marked on every run that uses the column.

    A column of that name with other values or another formula is not marked. A run without an audit is also
    marked for a feature that it derives from the column.
    """
    faults = {
        (finding.check, finding.columns, _definitions(entry, finding.columns), _steps_fingerprint(entry))
        for entry in entries
        for finding in entry.result.findings
        if finding.level == "error" and finding.check in COLUMN_FAULTS and finding.columns
    }
    marked = []
    for entry in entries:
        trusted = set(entry.settings.get("dataset.trusted") or ())
        exposed = set(entry.result.features.used) - trusted
        audited = entry.result[ASSOCIATIONS] is not None
        if not audited:
            exposed |= {source for name in exposed for source in _sources(entry, name)} - trusted
        shared = sorted(
            check
            for check, columns, definitions, steps in faults
            if exposed.issuperset(columns) and definitions == _definitions(entry, columns)
            # Other steps may have mended the column, but only the run's own audit can show that.
            if not audited or steps == _steps_fingerprint(entry)
        )
        marked.append(replace(entry, errors=tuple(dict.fromkeys([*entry.errors, *shared]))))
    return marked


def _definitions(entry: Entry, columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(_definition(entry, name) for name in columns)


def _definition(entry: Entry, column: str, within: tuple[str, ...] = ()) -> str:
    """Tells columns of one name apart: by their values as read, or by their formula and what it names."""
    formula = entry.settings.get(DERIVE + column)
    if formula is None or column in within:
        return entry.columns.get(column, "")
    parts = [_definition(entry, name, (*within, column)) for name in sorted(_sources(entry, column))]
    return f"{''.join(formula.split())}({','.join(parts)})"


def _sources(entry: Entry, column: str, within: tuple[str, ...] = ()) -> set[str]:
    """The columns that a derived one is computed from, at any remove."""
    if (formula := entry.settings.get(DERIVE + column)) is None or column in within:
        return set()
    derived = (key.removeprefix(DERIVE) for key in entry.settings if key.startswith(DERIVE))
    named = {
        name for name in {*entry.columns, *derived} if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", formula)
    }
    return named.union(*(_sources(entry, name, (*within, column)) for name in named))


def _steps_fingerprint(entry: Entry) -> str:
    """A fingerprint of the joins and `prepare`. A run does not record which columns these made."""
    steps = {key: value for key, value in entry.settings.items() if key.startswith((JOIN, "dataset.prepare"))}
    return fingerprint(steps | {"from": [entry.result.table.joined, entry.result.user_code.prepare]})


def averaged(entries: Sequence[Entry], keys: Sequence[str]) -> list[Entry]:
    """One entry for each set of runs that differ in `keys` alone."""
    families = defaultdict(list)
    for entry in entries:
        alone = "" if entry.result.has_model else entry.run
        families[fingerprint(entry.settings, keys), alone].append(entry)
    return [_average(family, keys) for family in families.values()]


def by_split(members: Sequence[MemberRun]) -> Mapping[str, list[int]]:
    """The positions of the members that share each set of folds."""
    positions = defaultdict(list)
    for position, member in enumerate(members):
        positions[member.result.split.hash].append(position)
    return dict(sorted(positions.items()))


def _average(family: Sequence[Entry], keys: Sequence[str]) -> Entry:
    """Runs on the same folds are averaged fold by fold; other folds count as further repeats."""
    first = family[0]
    settings = {key: value for key, value in first.settings.items() if key not in keys}
    settings["model.name"] = first.model
    if len(family) == 1:
        return replace(first, settings=settings)
    members = tuple(entry.members[0] for entry in family)
    splits = by_split(members)

    def mean(read: Callable[[Entry], Any]) -> Any:
        return np.mean([np.mean([read(family[i]) for i in same], axis=0) for same in splits.values()], axis=0)

    folds = np.concatenate([np.mean([family[i].folds for i in same], axis=0) for same in splits.values()])
    ratio = float(mean(lambda entry: entry.val_over_train))
    several = np.isfinite(folds).sum() > 1
    low, high = fold_interval(folds, ratio, first.metric) if several else mean(lambda entry: entry.interval)
    return replace(
        first,
        members=members,
        settings=settings,
        split="+".join(splits),
        val_over_train=ratio,
        folds=folds,
        train=float(mean(lambda entry: entry.train)),
        val=mean_defined(folds),
        test=float(mean(lambda entry: entry.test)),
        interval=(float(low), float(high)),
        correction=float(mean(lambda entry: entry.correction)),
        errors=tuple(dict.fromkeys(check for entry in family for check in entry.errors)),
    )


def _number(value: float | None) -> float:
    return NAN if value is None else float(value)
