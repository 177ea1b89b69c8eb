"""Running the steps on a table, where they decide how each of their inputs is read."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.join.attach import join_inputs, joined_columns
from basefit.data.join.record import JoinRecord
from basefit.data.kind import declared_kind
from basefit.data.missing_codes import without_nines
from basefit.data.names import matches
from basefit.data.steps.derive import derived
from basefit.data.steps.operands import is_changed, operand, operand_type, stored_form
from basefit.data.steps.prepare import completed, prepared_columns, sample_of
from basefit.data.steps.prepare_probes import inputs_of, try_on_parts
from basefit.data.steps.record import PREPARE, Steps, Types, Unmade
from basefit.data.steps.runner import Stepped, StepRunner, all_blank, require_made
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

MIN_FILLED_SHARE = 0.8  # of a column that is seldom blank
NAMES_A_CODE = re.compile("9[789]|-9")


def fit_steps(
    frame: pd.DataFrame, config: Config, joined: Mapping[str, pd.DataFrame], sealed: np.ndarray
) -> Stepped:
    """The table with its new columns. No row that is marked `sealed` has a say in another's values."""
    runner = _TableSteps(frame, config, joined, sealed)
    for step in runner.plan().values():
        step()
    sources = runner.target_sources()
    read = {name for made in config.dataset.derive for name in runner.inputs[made]}
    read -= {*sources, *runner.added}
    steps = Steps(
        types=runner.types,
        made=runner.made,
        added=tuple(runner.added),
        changed=tuple(runner.changed),
        left_out=tuple(runner.left_out),
        joins=runner.joins,
        target_sources=sources,
        blank_with=runner.blank_with,
        filled=tuple(n for n in frame if n in read and frame[n].count() > MIN_FILLED_SHARE * len(frame)),
        unmade=runner.unmade,
    )
    return Stepped(runner.frame, steps, tuple(runner.notes), tuple(runner.findings), runner.sample)


class _TableSteps(StepRunner):
    """Gathers the fields of `Steps` as it goes."""

    def __init__(
        self, frame: pd.DataFrame, config: Config, joined: Mapping[str, pd.DataFrame], sealed: np.ndarray
    ) -> None:
        super().__init__(frame, config, joined)
        self.sealed = sealed
        self.types: dict[str, Types] = {}
        self.made: dict[str, tuple[str, ...]] = {}
        self.joins: dict[str, JoinRecord] = {}
        self.inputs: dict[str, set[str]] = {}  # by column, those that it is made from
        self.blank_with: dict[str, tuple[str, ...]] = {}
        self.unmade: Unmade = {}
        self.left_out: list[str] = []
        self.sample: pd.DataFrame | None = None
        self.findings: list[Finding] = []

    def join(self, key: str, name: str) -> None:
        config = self.resolved
        dataset = config.dataset
        columns, notes, findings, self.joins[name] = joined_columns(
            self.frame, self.joined[name], name, config, self.targets, sealed=self.sealed
        )
        inputs = [
            n for column in join_inputs(dataset.join[name], dataset) for n in matches(column, self.frame)
        ]
        self.types[key] = {n: operand_type(n, self.frame[n][~self.sealed], dataset)[0] for n in inputs}
        self.notes += notes
        self.findings += findings
        self._record(key, dict(columns.items()))

    def prepare(self, path: str) -> None:
        """The sealed rows go through the function in a call of their own."""
        handed = [name for name in self.frame if name not in self.targets]
        rows = pd.DataFrame(self._operands(PREPARE, handed), self.frame.index)
        parts = [rows[part] for part in (~self.sealed, self.sealed) if part.any()]
        results = [
            prepared_columns(path, part, self.targets, first=not at, sealed=bool(at))
            for at, part in enumerate(parts)
        ]
        findings, self.unmade = try_on_parts(path, parts[0], results[0])
        self.findings += findings
        results = [completed(made, self.unmade) for made in results]
        self.sample = sample_of(parts[0], results[0])
        require_made(path, results[0].columns, results[-1], "test")
        # A column that comes back unchanged stays as the file has it, with the notes on its reading.
        pairs = list(zip(parts, results, strict=True))
        new = [
            name
            for name in results[0]
            if name not in rows or any(is_changed(part[name], made[name]) for part, made in pairs)
        ]
        self.left_out = [name for name in handed if name not in results[0]]
        columns = {name: _stacked([made[name] for made in results]).loc[rows.index] for name in new}
        self._trace_inputs(path, parts[0], new)
        for name, sources in self.blank_with.items():
            unknown = all_blank(rows, sources)
            if filled := int((unknown & columns[name].notna()).sum()):
                self.notes.append(
                    f"{name!r} is unknown in {count(filled, 'row')} with no {listing(map(repr, sources))}. "
                    "To give such rows a value, make it with dataset.derive and .fillna()."
                )
            columns[name] = columns[name].mask(unknown)
        self._record(PREPARE, columns)

    def derive(self, key: str, name: str) -> None:
        expression, inputs = self.derivation(name, self.frame.columns)
        operands = self._operands(key, inputs, expression.source)
        try:
            values = derived(expression, operands, self.frame, bool(matches(name, self.labels)))
        except BasefitError:
            if not self.sealed.any():
                raise
            # The error may quote a cell, so it is taken from the other rows if they give one.
            unsealed = {column: cells[~self.sealed] for column, cells in operands.items()}
            derived(expression, unsealed, self.frame[~self.sealed])
            raise BasefitError(
                f"{expression.setting} cannot be evaluated on some of the test rows."
            ) from None
        self.inputs[name] = {*inputs, *(self.inputs.get(name, ()) if name in inputs else ())}
        self._record(key, {name: stored_form(values)})
        self.left_out = [other for other in self.left_out if other != name]

    def target_sources(self) -> tuple[str, ...]:
        """The columns that would give a made target away, unless the user vouches for them."""
        if declared_kind(self.config).needs_history:  # such a model sees only their past
            return ()
        dataset = self.resolved.dataset
        known = {*dataset.features, *dataset.trusted, dataset.time, dataset.segment, *self.targets}
        made_labels = {name for name in self.inputs if matches(name, self.labels)}
        sources = {source for name in made_labels for source in self.inputs[name]} - known
        for name, inputs in self.inputs.items():
            sources |= {name} - known if inputs & sources else set()
        if barred := [name for name in self.frame if name in sources - {*dataset.drop, *self.left_out}]:
            self.notes.append(
                f"{listing(map(repr, barred), 6)} would give away the target, which is made from the same "
                "values, and so is no feature. Name in dataset.trusted what is known before the target is."
            )
        return tuple(name for name in self.frame if name in sources)

    def _trace_inputs(self, path: str, rows: pd.DataFrame, made: list[str]) -> None:
        """Finds what the function makes a target from, or a column that is said to be known ahead."""
        ahead = [name for name in made if matches(name, self.resolved.dataset.known_ahead)]
        labels = [name for name in made if matches(name, self.labels)]
        if ahead or labels:
            self.inputs |= inputs_of(path, rows, made)
        for name in ahead:
            self.check_known_ahead(name, sorted(self.inputs[name]))
        if labels:
            among = sorted({name for label in labels for name in self.inputs[label]})
            found = inputs_of(path, rows, labels, among)
            self.blank_with = {label: tuple(sorted(read)) for label, read in found.items() if read - {label}}

    def _operands(self, step: str, names: list[str], source: str = "") -> dict[str, pd.Series]:
        """These columns as the step gets them, each by a type that the rows outside the test set decide."""
        dataset, types = self.resolved.dataset, self.types.setdefault(step, {})
        for name in names:
            values = self.frame[name][~self.sealed]
            types[name], notes = operand_type(name, values, dataset)
            if step == PREPARE:
                continue
            # An expression that names a code, as in `a == -999`, must still see it.
            if not NAMES_A_CODE.search(source):
                types[name], on_codes = without_nines(name, types[name], values, dataset)
                notes += on_codes
            # A feature's notes come with the type that it has as a feature.
            if name in (*dataset.drop, *dataset.without):
                self.notes += notes
        return {name: operand(types[name], self.frame[name])[0] for name in names}

    def _record(self, step: str, columns: dict[str, pd.Series]) -> None:
        """Sets the step's columns, unless it would change one that decides the split."""
        roles = self._roles()
        for name in columns:
            if name in roles and name in self.frame and name not in self.added:
                raise BasefitError(
                    f"{step} would change {name!r}, the {roles[name]} column. Give the result a new name."
                )
        self.made[step] = tuple(columns)
        self.set_columns(columns)

    def _roles(self) -> dict[str, str]:
        """The columns that decide the split, each with the key that names it."""
        config = self.resolved
        dataset, stratify = config.dataset, config.splitter.stratify
        named = {f"dataset.{key}": getattr(dataset, key) for key in ("group", "time", "weight")}
        named["splitter.column"] = config.splitter.column
        roles = dict.fromkeys(dataset.id_columns, "dataset.id")
        roles |= {name: key for key, name in named.items() if name}
        roles |= dict.fromkeys(dataset.series, "dataset.series")
        roles |= dict.fromkeys(stratify if isinstance(stratify, tuple) else (), "splitter.stratify")
        return roles | dict.fromkeys(self.targets, "target")


def _stacked(parts: list[pd.Series]) -> pd.Series:
    parts = [stored_form(part) for part in parts]
    mixed = len({part.dtype == "str" for part in parts}) > 1
    return pd.concat(map(as_text, parts) if mixed else parts)
