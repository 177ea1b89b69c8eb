"""A table as something to learn from: X, y and the roles, for each thing to predict."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.categories import with_categories
from basefit.data.features import choose_features
from basefit.data.inference import infer_type
from basefit.data.kind import TaskKind, declared_kind
from basefit.data.missing_codes import check_target_codes
from basefit.data.roles import Roles, series_codes
from basefit.data.samples import Head, Inputs, Samples
from basefit.data.schema import TREATMENT, Schema, Segments, head_inputs, typed_features
from basefit.data.sizes import extreme_sizes, usual_sizes
from basefit.data.table import Table
from basefit.data.target import TargetType, check_options
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

MIN_IN_SEGMENT = 5


@dataclass(frozen=True)
class Task:
    """All that is learned from: the samples of each head, and the schema that made them."""

    heads: tuple[Head, ...]
    schema: Schema
    gap: int  # time steps to leave out before any later part
    spare: pd.DataFrame  # the identifier columns, by table row
    series: np.ndarray | None = None  # with a history: the series of each sample of the first head
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def kind(self) -> TaskKind:
        return self.schema.kind

    @property
    def rows(self) -> np.ndarray:
        """The table rows that any head has a sample of, in order."""
        return np.unique(np.concatenate([head.samples.row for head in self.heads]))

    def without(self, columns: Iterable[str]) -> "Task":
        """The task with no feature that comes from these columns."""
        gone, schema = set(columns), self.schema

        def reduced(head: Head) -> Head:
            X = head.samples.X
            kept = [name for name in X if schema.sources[name] not in gone]
            return replace(head, samples=replace(head.samples, X=X[kept]))

        types = {name: column for name, column in schema.types.items() if name not in gone}
        return replace(self, heads=tuple(map(reduced, self.heads)), schema=replace(schema, types=types))


def make_task(table: Table, rows: np.ndarray, roles: Roles) -> Task:
    """The task on these rows. Nothing about it depends on a test row."""
    config, visible = table.config, roles.plan.visible_rows(rows, roles.time)
    frame = table.frame.iloc[visible]
    targets, notes = _targets(table, rows)
    typed_as = with_categories(config, table.categories)
    features = choose_features(frame, typed_as, roles.time_type, table.stored, table.steps.no_features)
    if not features.types and not declared_kind(config).needs_history:
        reasons = listing(f"{name} ({reason})" for name, reason in features.excluded.items())
        raise BasefitError(
            "There is no usable feature: "
            f"{'left out are ' + reasons if reasons else 'the target is the only column'}. "
            "Add columns, or bring back an identifier with dataset.features."
        )
    typed, segments = pd.DataFrame(features.typed, index=frame.index, copy=False), _segments(frame, config)
    schema = table.stored or Schema(
        features.types,
        features.excluded,
        targets,
        segments,
        roles.plan,
        roles.time_type,
        usual_sizes(typed),
        tuple(typed.columns[typed.count() > 0.8 * len(typed)]),
        steps=table.steps,
        decimal_marks=table.decimal_marks,
        extremes=extreme_sizes(typed),
    )
    inputs = head_inputs(schema, frame, typed, np.searchsorted(visible, rows))
    heads = _heads(table, schema, inputs, rows, roles)
    notes += schema.plan.check_heads(heads, len(rows))
    plan = schema.history_plan
    series = series_codes(table.frame.iloc[heads[0].samples.row], plan.series) if plan else None
    spare = pd.DataFrame(features.spare, index=frame.index)
    checked = () if table.stored else heads[: len(targets)]
    codes = [finding for head in checked for finding in check_target_codes(head, frame, config.dataset)]
    findings = (*codes, *_identifiers(schema))
    return Task(heads, schema, schema.kind.gap(config), spare, series, (*notes, *features.notes), findings)


def heads_at(
    table: Table, schema: Schema, rows: np.ndarray, roles: Roles
) -> tuple[tuple[Head, ...], list[str]]:
    """Other labelled rows, read as the schema says; with notes on what could not be read."""
    visible, dataset = schema.plan.visible_rows(rows, roles.time), table.config.dataset
    frame = table.frame.iloc[visible]
    typed, problems = typed_features(schema, frame)
    notes = [
        f"Test set: {name!r} has {count(n, what + ' value')}, treated as missing."
        if what in ("unreadable", "infinite")
        else f"Test set: {name!r} has {count(n, 'value')} {TREATMENT[what]}."
        for (name, what), n in problems.items()
        if not schema.kind.needs_history  # its features come from earlier rows too
    ]
    targets = []
    for target in schema.targets:
        column = table.frame[target.outcome.column].iloc[rows]
        unknown = column[:0] if target.number else column[target.values(column, dataset) == -1]
        if len(unknown):
            extends = target.outcome.kind == "multiclass"
            target = target.with_classes_of(unknown) if extends else target
            notes.append(
                f"Test set: {count(len(unknown), 'row')} with a class that no other row has "
                f"{'count as errors' if extends else 'are left out'}."
            )
        if blank := int(np.isnan(target.values(column, dataset)).sum()):
            notes.append(
                f"Test set: {count(blank, 'row')} left out whose {target.outcome.column!r} is blank, "
                "unreadable or a code for missing."
            )
        targets.append(target)
    inputs = head_inputs(schema, frame, typed, np.searchsorted(visible, rows))
    return _heads(table, replace(schema, targets=tuple(targets)), inputs, rows, roles), notes


def _heads(
    table: Table, schema: Schema, inputs: list[Inputs], rows: np.ndarray, roles: Roles
) -> tuple[Head, ...]:
    roles, dataset = roles.at(rows), table.config.dataset
    values = {
        t.outcome.column: t.values(table.frame[t.outcome.column].iloc[rows], dataset) for t in schema.targets
    }
    # Codes are renumbered, so that they do not even count the rows that are sealed.
    group, copy = (None if codes is None else pd.factorize(codes)[0] for codes in (roles.group, roles.copy))
    heads = []
    for (name, outcome), given in zip(schema.heads.items(), inputs, strict=True):
        y = values[outcome.column]
        usable = y >= 0 if outcome.has_classes else np.isfinite(y)
        if given.naive is not None:
            usable &= ~np.isnan(given.naive[:, 0])
        y = np.nan_to_num(y).astype(np.int64) if outcome.has_classes else y
        samples = Samples(
            **vars(given), row=rows, y=y, weight=roles.weight, group=group, time=roles.time, copy=copy
        )
        heads.append(Head(name, outcome, samples if usable.all() else samples.take(np.flatnonzero(usable))))
    return tuple(heads)


def _targets(table: Table, rows: np.ndarray) -> tuple[tuple[TargetType, ...], list[str]]:
    config = table.config
    names, declared = config.target_columns, config.target.task
    if len(names) == 1 and declared == "multioutput":
        raise BasefitError("target=multioutput needs several columns: 'target.column=[a,b]'.")
    if len(set(names)) < len(names):
        raise BasefitError(f"target.column names a column twice: {listing(names)}.")
    if len(names) > 1 and declared == "auto":
        config = replace(config, target=replace(config.target, task="multioutput"))
    targets, notes = [], []
    for name in names:
        target, target_notes = table.target(name, rows, config)
        targets.append(check_options(target, table.frame[name].iloc[rows], config))
        notes += target_notes
    kinds = {target.outcome.kind for target in targets}
    if len(names) > 1 and (len(kinds) > 1 or "multiclass" in kinds):
        raise BasefitError(
            "Several outputs must be all numbers or all binary, and these are "
            f"{listing(f'{t.outcome.column} ({t.outcome.kind})' for t in targets)}. Run them one at a time."
            + " If they are numbers, set target=regression."
            * all(not isinstance(c, str) for t in targets for c in t.outcome.classes)
        )
    return tuple(targets), notes


def _segments(frame: pd.DataFrame, config: Config) -> Segments | None:
    if not (name := config.dataset.segment):
        return None
    if name in config.target_columns:
        raise BasefitError(
            f"{name!r} is the target, which is not known at prediction time; it cannot be dataset.segment."
        )
    as_labels = replace(config.dataset, categorical=(name,), numeric=(), text=())
    segments = Segments(name, infer_type(name, frame[name], as_labels)[0])
    sizes = segments.labels(frame).value_counts()
    return replace(segments, named=tuple(sorted(sizes.index[sizes >= MIN_IN_SEGMENT])))


def _identifiers(schema: Schema) -> tuple[Finding, ...]:
    names = tuple(name for name, reason in schema.excluded.items() if reason == "identifier")
    message = f"Left out as naming rows: {listing(map(repr, names), 5)}. dataset.features brings one back."
    return (Finding("identifier", "info", names, message),) if names else ()
