"""Running the steps: on a table, where they decide how to read their inputs, or again on other rows."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.expression import names_in
from basefit.data.join.attach import join_inputs, joined_columns
from basefit.data.join.record import JoinRecord
from basefit.data.missing_codes import without_nines
from basefit.data.names import matches, with_resolved_names
from basefit.data.steps.derive import checked_derivation, derived
from basefit.data.steps.operands import differing, operand, operand_type, refuse_unreadable, stored_form
from basefit.data.steps.prepare import (
    completed,
    inputs_of,
    prepared_columns,
    reads_any,
    sample_of,
    try_on_parts,
)
from basefit.data.steps.record import PREPARE, Steps, Types, Unmade, as_read
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding


class LackingInput(BasefitError):
    """New rows lack a column that a step reads."""


def has_steps(dataset: Dataset) -> bool:
    return bool(dataset.join or dataset.prepare or dataset.derive)


@dataclass(frozen=True)
class Stepped:
    frame: pd.DataFrame
    steps: Steps = field(default_factory=Steps)
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    prepare_sample: pd.DataFrame | None = None


def take_steps(
    frame: pd.DataFrame, config: Config, joined: Mapping[str, pd.DataFrame], sealed: np.ndarray
) -> Stepped:
    """The table with its new columns. No row that is marked `sealed` has a say in another's values."""
    work = _Stepping(frame, config, joined, sealed)
    for step in work.plan().values():
        step()
    sources = work.target_sources()
    steps = Steps(
        work.types, work.made, tuple(work.added), tuple(work.changed), tuple(work.left_out), joins=work.joins
    )
    read = {name for key in config.dataset.derive for name in work.inputs[key]} - {*sources, *work.added}
    filled = tuple(name for name in frame if name in read and frame[name].count() > 0.8 * len(frame))
    steps = replace(
        steps, target_sources=sources, blank_with=work.blank_with, filled=filled, unmade=work.unmade
    )
    return Stepped(work.frame, steps, tuple(work.notes), tuple(work.findings), work.sample)


def repeat_steps(
    frame: pd.DataFrame,
    config: Config,
    joined: Mapping[str, pd.DataFrame],
    steps: Steps,
    needed: Collection[str] = (),
) -> Stepped:
    """Other rows, read as the table was. A step that lacks an input is skipped, unless it is `needed`."""
    stale = [name for name in steps.added if name in frame]
    work, first = (
        _Stepping(frame.drop(columns=stale), config, joined, None, steps.types, steps.made, steps),
        None,
    )
    for key, step in work.plan().items():
        try:
            step()
        except LackingInput as refusal:
            first = first or refusal
            if any(name in needed for name in steps.made[key]):
                raise first from None
            work.frame = work.frame.drop(columns=list(steps.made[key]), errors="ignore")
    # A target that is made from other columns may be given in their place.
    given = (name for name in stale if name in config.target_columns)
    labels = {name: frame[name] for name in given if name not in work.frame or work.frame[name].isna().all()}
    return Stepped(work.frame.assign(**labels) if labels else work.frame, steps, tuple(work.notes))


@dataclass
class _Stepping:
    frame: pd.DataFrame
    config: Config
    joined: Mapping[str, pd.DataFrame]
    sealed: np.ndarray | None  # None on other rows than the table's, where nothing is decided
    types: dict[str, Types] = field(default_factory=dict)
    made: dict[str, tuple[str, ...]] = field(default_factory=dict)
    stored: Steps = field(default_factory=Steps)
    joins: dict[str, JoinRecord] = field(default_factory=dict)
    inputs: dict[str, set[str]] = field(default_factory=dict)  # by column, those that it is made from
    blank_with: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unmade: Unmade = field(default_factory=dict)
    sample: pd.DataFrame | None = None
    added: dict[str, None] = field(default_factory=dict)
    changed: dict[str, None] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def spelt(self) -> Config:
        return with_resolved_names(self.config, self.frame.columns, strict=False)

    @property
    def targets(self) -> list[str]:
        """With the columns that are stacked into a target."""
        config = self.spelt
        melt = config.dataset.melt
        stacked = melt.columns if matches(melt.value, config.target_columns) else ()
        return [*config.target_columns, *(found for name in stacked for found in matches(name, self.frame))]

    @property
    def labels(self) -> set[str]:
        """The targets, and the columns that dataset.derive makes them from."""
        derive, melt = self.config.dataset.derive, self.config.dataset.melt
        labels = {*self.targets, *(melt.columns if melt.value in self.targets else ())}
        for name in reversed(derive):
            labels |= names_in(derive[name]) if matches(name, labels) else set()
        return labels

    def target_sources(self) -> tuple[str, ...]:
        """The columns that would give a made target away, unless the user vouches for them."""
        dataset, targets = self.spelt.dataset, self.targets
        known = {*dataset.features, *dataset.trusted, dataset.time, dataset.segment, *targets}
        made_from = {name for name in self.inputs if matches(name, self.labels)}
        sources = {source for name in made_from for source in self.inputs[name]} - known
        for name, inputs in self.inputs.items():
            sources |= {name} - known if inputs & sources else set()
        if self.config.target.task == "forecast":  # which sees only their past
            return ()
        if barred := [name for name in self.frame if name in sources - {*dataset.drop, *self.left_out}]:
            self.notes.append(
                f"{listing(map(repr, barred), 6)} would give away the target, which is made from the same "
                "values, and so is no feature. Name in dataset.trusted what is known before the target is."
            )
        return tuple(name for name in self.frame if name in sources)

    def plan(self) -> dict[str, Callable[[], None]]:
        """The steps in their order, by their config keys."""
        dataset = self.config.dataset
        joins = {f"dataset.join.{name}": partial(self._join, name) for name in dataset.join}
        call = self._prepare_again if self.sealed is None else self._prepare
        prepare = {PREPARE: partial(call, dataset.prepare)} if dataset.prepare else {}
        derived = {f"dataset.derive.{name}": partial(self._derive, name) for name in dataset.derive}
        return {**joins, **prepare, **derived}

    def _join(self, name: str) -> None:
        key, dataset = f"dataset.join.{name}", self.spelt.dataset
        join, other = dataset.join[name], self.joined[name]
        self._require(key, self.types.get(key, ()))
        stored = (
            (self.types.get(key), self.stored.joins.get(name, JoinRecord()))
            if self.sealed is None
            else (None, None)
        )
        columns, notes, findings, self.joins[name] = joined_columns(
            self.frame, other, name, self.spelt, self.targets, *stored, sealed=self.sealed
        )
        if self.sealed is not None:
            own = {
                found: self.frame[found]
                for column in join_inputs(join, dataset)
                for found in matches(column, self.frame)
            }
            self.types[key] = {n: operand_type(n, v[~self.sealed], dataset)[0] for n, v in own.items()}
        self.notes += notes
        self.findings += findings
        names = self.made.get(key, columns.columns)
        if len(names) != columns.shape[1]:
            raise BasefitError(
                f"{key} now gives {listing(columns)}, where the run got {listing(names)}. Restore the "
                f"columns of {join.path}, or run again."
            )
        # Which names clash depends on the other columns, and new rows may have fewer of those.
        spelt = columns if set(names) == set(columns) else columns.set_axis(names, axis=1)
        self._set(key, dict(spelt.items()))

    def _prepare(self, path: str) -> None:
        """On the table, whose sealed rows go through the function in a call of their own."""
        assert self.sealed is not None
        handed = [name for name in self.frame if name not in self.targets]
        rows = pd.DataFrame(self._operands(PREPARE, handed), self.frame.index)
        sides = [rows[side] for side in (~self.sealed, self.sealed) if side.any()]
        results = [
            prepared_columns(path, side, self.targets, first=not at, sealed=bool(at))
            for at, side in enumerate(sides)
        ]
        findings, self.unmade = try_on_parts(path, sides[0], results[0])
        self.findings += findings
        results = [completed(made, self.unmade) for made in results]
        self.sample = sample_of(sides[0], results[0])
        _require_made(path, results[0].columns, results[-1], "test")
        # A column that comes back unchanged stays as the file has it, with the notes on its reading.
        pairs = list(zip(sides, results, strict=True))
        new = [
            n for n in results[0] if n not in rows or any(_changed(side[n], made[n]) for side, made in pairs)
        ]
        self.left_out = [name for name in handed if name not in results[0]]
        columns = {name: _stacked([made[name] for made in results]).loc[rows.index] for name in new}
        self._trace(path, sides[0], new)
        for name, sources in self.blank_with.items():
            if filled := int((_lack_all(rows, sources) & columns[name].notna()).sum()):
                self.notes.append(
                    f"{name!r} is unknown in {count(filled, 'row')} with no {listing(map(repr, sources))}. "
                    "To give such rows a value, make it with dataset.derive and .fillna()."
                )
            columns[name] = columns[name].mask(_lack_all(rows, sources))
        self._set(PREPARE, columns)

    def _trace(self, path: str, rows: pd.DataFrame, made: list[str]) -> None:
        """Finds what the function makes a target from, or a column that is said to be known ahead."""
        ahead = [name for name in made if matches(name, self.spelt.dataset.known_ahead)]
        labels = [name for name in made if matches(name, self.labels)]
        if ahead or labels:
            self.inputs |= inputs_of(path, rows, made)
        for name in ahead:
            self._require_known_ahead(name, sorted(self.inputs[name]))
        if labels:
            values = inputs_of(
                path, rows, labels, sorted({n for label in labels for n in self.inputs[label]})
            )
            self.blank_with = {label: tuple(sorted(own)) for label, own in values.items() if own - {label}}

    def _prepare_again(self, path: str) -> None:
        types, made = self.types[PREPARE], self.made[PREPARE]
        # New rows have no outcome yet, and so lack what their target is made from.
        unknown = [name for name in self.stored.target_sources if name in types and name not in self.frame]
        self.frame = self.frame.assign(**dict.fromkeys(unknown, np.nan))
        rows = pd.DataFrame(self._operands(PREPARE, [n for n in types if n in self.frame]), self.frame.index)
        absent = {name: column for name, column in types.items() if name not in rows}
        lack = f"The rows lack {listing(map(repr, absent))}"
        try:
            result = prepared_columns(path, rows, self.targets)
        except BasefitError as refusal:
            raise LackingInput(f"{refusal} {lack}.") if absent else refusal from None
        if absent and reads_any(path, rows, result, absent):
            raise LackingInput(f"{lack}, on which the results of {PREPARE}={path} depend.")
        result = completed(result, {n: value for n, value in self.stored.unmade.items() if n in made})
        _require_made(path, made, result, "new")
        new = [n for n in result if n in made or (n in rows and _changed(rows[n], result[n]))]
        columns = {name: stored_form(result[name]) for name in new}
        for name, sources in self.stored.blank_with.items():
            columns[name] = columns[name].mask(_lack_all(rows, sources))
        self._set(PREPARE, columns)
        if unknown:
            self.frame = self.frame.drop(columns=[*unknown, *(self.labels & set(made))])

    def _derive(self, name: str) -> None:
        key, dataset = f"dataset.derive.{name}", self.spelt.dataset
        self._require(key, self.types.get(key, ()))
        expression = checked_derivation(
            name, dataset.derive[name], list(self.types.get(key, self.frame)), self.targets
        )
        inputs = list(dict.fromkeys(expression.columns.values()))
        if matches(name, dataset.known_ahead):
            self._require_known_ahead(name, inputs)
        is_label = bool(
            matches(name, self.labels if self.stored.rules.target_inputs_keep_blanks else self.targets)
        )
        operands = self._operands(key, inputs, expression.source)
        try:
            values = derived(expression, operands, self.frame, is_label)
        except BasefitError:
            if self.sealed is None or not self.sealed.any():
                raise
            # The error may quote a cell, so it is taken from the other rows if they give one.
            derived(
                expression, {n: own[~self.sealed] for n, own in operands.items()}, self.frame[~self.sealed]
            )
            raise BasefitError(
                f"{expression.setting} cannot be evaluated on some of the test rows."
            ) from None
        self.inputs[name] = {*inputs, *(self.inputs.get(name, ()) if name in inputs else ())}
        self._set(key, {name: stored_form(values)})
        self.left_out = [other for other in self.left_out if other != name]

    def _require_known_ahead(self, name: str, inputs: list[str]) -> None:
        dataset = self.spelt.dataset
        ahead = (*dataset.known_ahead, dataset.time, *dataset.series)
        if unknown := [column for column in inputs if column not in ahead]:
            raise BasefitError(
                f"{name!r} is in dataset.known_ahead, but is derived from {unknown[0]!r}, which is not."
            )

    def _operands(self, step: str, names: list[str], source: str = "") -> dict[str, pd.Series]:
        dataset, operands = self.spelt.dataset, {}
        types = self.types.setdefault(step, {})
        for name in names:
            values = self.frame[name]
            if self.sealed is not None:
                types[name], notes = operand_type(name, values[~self.sealed], dataset)
                # An expression that names a code, as in `a == -999`, must still see it.
                if step != PREPARE and not re.search("9[789]|-9", source):
                    types[name], coded = without_nines(name, types[name], values[~self.sealed], dataset)
                    notes += coded
                # A feature's notes come with its own type.
                self.notes += notes if name in (*dataset.drop, *dataset.without) and step != PREPARE else []
            operands[name], unreadable = operand(types[name], values)
            if unreadable and self.sealed is None:
                refuse_unreadable(name, types[name].kind, unreadable, int(values.count()))
                self.notes.append(
                    f"{step} takes {count(unreadable, 'value')} of {name!r} as missing, since "
                    "they cannot be read as in training."
                )
        return operands

    def _roles(self) -> dict[str, str]:
        """The columns that decide the split, and so must stay as they are."""
        config = self.spelt
        dataset, stratify = config.dataset, config.splitter.stratify
        named = {f"dataset.{key}": getattr(dataset, key) for key in ("id", "group", "time", "weight")}
        roles = {
            name: key for key, name in (named | {"splitter.column": config.splitter.column}).items() if name
        }
        roles |= dict.fromkeys(dataset.series, "dataset.series")
        roles |= dict.fromkeys(stratify if isinstance(stratify, tuple) else (), "splitter.stratify")
        return roles | dict.fromkeys(self.targets, "target")

    def _set(self, step: str, columns: dict[str, pd.Series]) -> None:
        kept, roles = {}, self._roles()
        if self.sealed is not None:
            self.made[step] = tuple(columns)
        for name in columns:
            if name not in self.frame or name in self.added:
                self.added[name] = None
            elif self.sealed is not None and name in roles:
                raise BasefitError(
                    f"{step} would change {name!r}, the {roles[name]} column. Give the result a new name."
                )
            elif name not in self.changed:
                self.changed[name], kept[as_read(name)] = None, self.frame[name]
        self.frame = pd.DataFrame(dict(self.frame.items()) | columns | kept, self.frame.index, copy=False)

    def _require(self, step: str, names: Collection[str]) -> None:
        if self.sealed is None and (absent := [n for n in names if not matches(n, self.frame.columns)]):
            raise LackingInput(
                f"The rows lack {listing(map(repr, absent))}, which {step} reads. They have: "
                f"{listing(self.frame.columns)}."
            )


def _require_made(path: str, names: Collection[str], result: pd.DataFrame, part: str) -> None:
    if unmade := [name for name in names if name not in result]:
        raise LackingInput(
            f"{PREPARE}={path} made no {listing(map(repr, unmade))} of the {part} rows. It must make the "
            "same columns of any rows."
        )


def _lack_all(rows: pd.DataFrame, names: Collection[str]) -> pd.Series:
    return rows.reindex(columns=list(names)).isna().all(axis=1)


def _changed(given: pd.Series, result: pd.Series) -> bool:
    """A cast, as to `category`, is no change."""
    return not given.equals(result) and bool(differing(stored_form(given), stored_form(result)).any())


def _stacked(parts: list[pd.Series]) -> pd.Series:
    parts = [stored_form(part) for part in parts]
    mixed = len({part.dtype == "str" for part in parts}) > 1
    return pd.concat(map(as_text, parts) if mixed else parts)
