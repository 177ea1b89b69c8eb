"""Repeating a table's steps on new rows or a test set, with each input read as it was in the table."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.join.attach import joined_columns
from basefit.data.join.record import JoinRecord
from basefit.data.names import matches
from basefit.data.steps.derive import derived
from basefit.data.steps.operands import is_changed, operand, refuse_unreadable, stored_form
from basefit.data.steps.prepare import completed, prepared_columns
from basefit.data.steps.prepare_probes import reads_any
from basefit.data.steps.record import PREPARE, Steps
from basefit.data.steps.runner import MissingInput, Stepped, StepRunner, all_blank, require_made
from basefit.errors import BasefitError, count, listing


def repeat_steps(
    frame: pd.DataFrame,
    config: Config,
    joined: Mapping[str, pd.DataFrame],
    steps: Steps,
    needed: Collection[str] = (),
    sealed: bool = False,
) -> Stepped:
    """The rows with the steps' columns.

    A step that lacks an input is skipped, unless it makes a `needed` column.
    The notes on `sealed` rows quote none of their keys.
    """
    stale = [name for name in steps.added if name in frame]
    runner = _RepeatedSteps(frame.drop(columns=stale), config, joined, steps, sealed)
    first_refusal = None
    for key, step in runner.plan().items():
        try:
            step()
        except MissingInput as refusal:
            first_refusal = first_refusal or refusal  # later ones may only follow from it
            if any(name in needed for name in steps.made[key]):
                raise first_refusal from None
            runner.frame = runner.frame.drop(columns=list(steps.made[key]), errors="ignore")
    # A target that is made from other columns may be given in their place.
    made, given = runner.frame, (name for name in stale if name in config.target_columns)
    labels = {name: frame[name] for name in given if name not in made or made[name].isna().all()}
    return Stepped(made.assign(**labels) if labels else made, steps, tuple(runner.notes))


class _RepeatedSteps(StepRunner):
    """Follows the `stored` record, and decides nothing."""

    def __init__(
        self,
        frame: pd.DataFrame,
        config: Config,
        joined: Mapping[str, pd.DataFrame],
        stored: Steps,
        sealed: bool,
    ) -> None:
        super().__init__(frame, config, joined)
        self.stored, self.sealed = stored, np.full(len(frame), sealed)

    def join(self, key: str, name: str) -> None:
        self._require_inputs(key)
        config, types = self.resolved, self.stored.types.get(key)
        record = self.stored.joins.get(name, JoinRecord())
        columns, notes, _, _ = joined_columns(
            self.frame, self.joined[name], name, config, self.targets, types, record, sealed=self.sealed
        )
        self.notes += notes
        names = self.stored.made.get(key, columns.columns)
        if len(names) != columns.shape[1]:
            raise BasefitError(
                f"{key} now gives {listing(columns)}, where the run got {listing(names)}. Restore the "
                f"columns of {config.dataset.join[name].source}, or run again."
            )
        # Which names clash depends on the other columns, and new rows may have fewer of those.
        named = columns if set(names) == set(columns) else columns.set_axis(names, axis=1)
        self.set_columns(dict(named.items()))

    def prepare(self, path: str) -> None:
        types, made = self.stored.types[PREPARE], self.stored.made[PREPARE]
        # New rows have no outcome yet, and so lack what their target is made from.
        unknown = [name for name in self.stored.target_sources if name in types and name not in self.frame]
        self.frame = self.frame.assign(**dict.fromkeys(unknown, np.nan))
        rows = pd.DataFrame(self._operands(PREPARE, [n for n in types if n in self.frame]), self.frame.index)
        absent = {name: column for name, column in types.items() if name not in rows}
        lack = f"The rows lack {listing(map(repr, absent))}"
        try:
            result = prepared_columns(path, rows, self.targets)
        except BasefitError as refusal:
            raise MissingInput(f"{refusal} {lack}.") if absent else refusal from None
        if absent and reads_any(path, rows, result, absent):
            raise MissingInput(f"{lack}, on which the results of {PREPARE}={path} depend.")
        result = completed(result, {n: value for n, value in self.stored.unmade.items() if n in made})
        require_made(path, made, result, "new")
        new = [n for n in result if n in made or (n in rows and is_changed(rows[n], result[n]))]
        columns = {name: stored_form(result[name]) for name in new}
        for name, sources in self.stored.blank_with.items():
            columns[name] = columns[name].mask(all_blank(rows, sources))
        self.set_columns(columns)
        if unknown:
            self.frame = self.frame.drop(columns=[*unknown, *(self.labels & set(made))])

    def derive(self, key: str, name: str) -> None:
        self._require_inputs(key)
        expression, inputs = self.derivation(name, self.stored.types[key])
        labels = self.labels if self.stored.rules.target_inputs_keep_blanks else self.targets
        values = derived(expression, self._operands(key, inputs), self.frame, bool(matches(name, labels)))
        self.set_columns({name: stored_form(values)})

    def _operands(self, step: str, names: list[str]) -> dict[str, pd.Series]:
        operands = {}
        for name in names:
            column, values = self.stored.types[step][name], self.frame[name]
            operands[name], unreadable = operand(column, values)
            if unreadable:
                refuse_unreadable(name, column.kind, unreadable, int(values.count()))
                self.notes.append(
                    f"{step} takes {count(unreadable, 'value')} of {name!r} as missing, since "
                    "they cannot be read as in training."
                )
        return operands

    def _require_inputs(self, step: str) -> None:
        if absent := [n for n in self.stored.types.get(step, ()) if not matches(n, self.frame.columns)]:
            raise MissingInput(
                f"The rows lack {listing(map(repr, absent))}, which {step} reads. They have: "
                f"{listing(self.frame.columns)}."
            )
