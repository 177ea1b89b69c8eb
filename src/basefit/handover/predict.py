"""Predictions for new rows, laid out as a submission file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd

from basefit.data.names import matches
from basefit.data.new_rows import KEPT, OUT_OF_QUERY, read_new_rows
from basefit.data.outcome import Outcome
from basefit.data.plan import HistoryPlan
from basefit.data.reading.source import Source
from basefit.data.reshape import row_keys
from basefit.data.samples import Inputs
from basefit.data.schema import inputs_for
from basefit.data.sizes import refuse_other_units
from basefit.data.table import Table
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError
from basefit.evaluation.predictions import decide
from basefit.explain import reason_columns, scale_note
from basefit.handover.row_warnings import RowCounter
from basefit.models.fitted import voted_class
from basefit.runs.oof import labelled
from basefit.runs.predictor import Predictor
from basefit.runs.stored import StoredRun
from basefit.uncertainty import PredictionIntervals, shortfall, stored_intervals


@dataclass
class Prediction:
    """One pass of a model over a table of new rows. `warnings` is complete once all chunks are consumed."""

    predictor: Predictor
    history: Callable[[], Table] | None = None  # the run's table, for new rows that lack their history
    proba: bool = False
    with_id: bool = True
    interval: float | None = None  # the share of values that `lower` and `upper` should hold
    reasons: int = 0
    # One a head. It is called only if `interval` is set, since a run fits them on its out-of-fold errors.
    load_intervals: Callable[[], tuple[PredictionIntervals, ...]] | None = None
    keep: tuple[str, ...] = ()  # more columns of the new rows to copy
    notes: list[str] = field(default_factory=list, init=False)  # how to read the columns; nothing is amiss
    _cautions: list[str] = field(default_factory=list, init=False)

    @classmethod
    def of_run(
        cls,
        stored: StoredRun,
        predictor: Predictor,
        proba: bool = False,
        with_id: bool = True,
        interval: float | None = None,
        reasons: int = 0,
    ) -> Self:
        """With the history and the intervals that the stored run can give."""
        intervals = partial(stored_intervals, stored)
        return cls(predictor, lambda: stored.table, proba, with_id, interval, reasons, intervals)

    def chunks(self, source: Source) -> Iterator[pd.DataFrame]:
        """The predictions, a chunk of rows at a time, so that a large file is never held whole."""
        with self.predictor.code_in_place():
            yield from self._chunks(source)

    def _chunks(self, source: Source) -> Iterator[pd.DataFrame]:
        config, schema = self.predictor.config, self.predictor.schema
        _check_options(schema.outcomes[0], self.proba, self.interval, self.reasons)
        if self.interval is not None:
            self._cautions += shortfall([head.shortfalls for head in self._intervals], self.interval)
        if self.keep and (schema.kind.needs_history or config.dataset.aggregate.functions):
            raise BasefitError(
                "--keep copies from the row that a prediction is for, but this model predicts from many rows "
                "at once. Join the columns to the predictions by the keys that those hold."
            )
        if self.reasons:
            self.notes = [scale_note(self.predictor)]
        joined, changed = self.predictor.joined.found
        self._cautions += changed
        # Rows that follow a history may be the days to come alone, with the run's table as their past.
        needed = () if schema.kind.needs_history else schema.needed
        chunks = read_new_rows(source, config, schema, joined, self._cautions, needed, keep=self.keep)
        if plan := schema.history_plan:
            yield self._next_steps(plan, pd.concat(chunks, ignore_index=True))
            return
        yield from map(self._predict_chunk, chunks)
        self._counter.require_readable()

    @property
    def warnings(self) -> list[str]:
        query = self.predictor.config.dataset.query or self.predictor.schema.steps.scope
        counter = self._counter
        return [*counter.query_warnings(query), *dict.fromkeys(self._cautions), *counter.column_warnings()]

    @cached_property
    def _counter(self) -> RowCounter:
        return RowCounter(self.predictor.schema)

    @cached_property
    def _intervals(self) -> tuple[PredictionIntervals, ...]:
        if self.load_intervals is None:
            raise BasefitError("This model has no out-of-fold errors to make an interval from.")
        return self.load_intervals()

    def _predict_chunk(self, chunk: pd.DataFrame) -> pd.DataFrame:
        schema = self.predictor.schema
        inputs, problems = inputs_for(schema, chunk)
        out_of_query = chunk.get(OUT_OF_QUERY, pd.Series(False, chunk.index))
        refuse_other_units(schema.sizes, schema.extremes, inputs[0].X[~out_of_query])
        self._counter.problems.update(problems)
        self._counter.add_chunk(chunk, inputs[0].X, int(out_of_query.sum()))
        keys = self._key_columns(chunk) if self.with_id else {}
        predicted: dict[str, np.ndarray] = {}
        for index, head_inputs in enumerate(inputs):
            predicted |= self._head_columns(index, head_inputs)
        return pd.DataFrame(keys | dict(pd.DataFrame(predicted).items()))

    def _key_columns(self, chunk: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns that say which row a prediction is for."""
        columns = {}
        for name in self.predictor.config.dataset.id_columns:
            if name in chunk:
                columns[name] = chunk[name]
            else:
                self._cautions.append(f"The id column {name!r} is absent; the rows keep the input's order.")
        if self.predictor.schema.steps.rules.keys_reshaped_rows:
            keys = (found for key in row_keys(self.predictor.config) for found in matches(key, chunk.columns))
            columns |= {key: as_text(chunk[key]) for key in keys}
        kept = {new: chunk[KEPT + name] for new, name in self._kept.items() if not matches(new, columns)}
        return columns | kept

    @cached_property
    def _kept(self) -> dict[str, str]:
        """The columns to keep, by their names in the output. The target's own name is the prediction's."""
        targets, kept = [outcome.column for outcome in self.predictor.schema.outcomes], {}
        for name in dict.fromkeys(self.keep):
            new = name
            while matches(new, targets) or (new != name and new in self.keep):
                new = f"actual_{new}"
            kept[new] = name
        return kept

    def _next_steps(self, plan: HistoryPlan, history: pd.DataFrame) -> pd.DataFrame:
        """A row for each series and head."""
        predictor = self.predictor
        coming = plan.next_rows(
            predictor.schema, history, self.history, predictor.config, predictor.joined.found[0]
        )
        self._cautions += coming.notes
        heads = list(zip(predictor.models, coming.keys, coming.inputs, strict=True))
        fallen = max((keys[model.falls_back(inputs)] for model, keys, inputs in heads), key=len)
        if len(fallen):
            self._cautions.append(plan.fallback_note(fallen))
        step = f"step_{plan.target}" if self._taken(["step"]) else "step"
        parts = [
            keys.assign(**{step: index + 1}, **self._head_columns(index, inputs))
            for index, (_, keys, inputs) in enumerate(heads)
        ]
        return pd.concat(parts).sort_values([*plan.series, step], kind="stable", ignore_index=True)

    def _head_columns(self, index: int, inputs: Inputs) -> dict[str, np.ndarray]:
        """One head's prediction, with the probabilities, interval and reasons that were asked for."""
        schema, model = self.predictor.schema, self.predictor.models[index]
        outcome, values = schema.outcomes[index], model.predict(inputs)
        if index == 0:
            self._counter.add_unseen(model.unseen(inputs))
        answers = decide(outcome, values, self.predictor.thresholds[index], voted_class(model, inputs))
        columns = {outcome.column: labelled(outcome, answers)}
        if self.proba:
            named = len(schema.outcomes) > 1 or bool(self._taken(f"proba_{name}" for name in outcome.names))
            prefix = f"proba_{outcome.column}_" if named else "proba_"
            columns |= self._require_free(
                {prefix + name: values[:, at] for at, name in enumerate(outcome.names)}
            )
        more: dict[str, np.ndarray] = {}
        if self.interval is not None:
            more["lower"], more["upper"] = self._intervals[index].around(inputs, values, self.interval)
        if self.reasons:
            more |= reason_columns(self.predictor, index, inputs, self.reasons)
        # Steps are rows, and several outputs are columns.
        named = len({head.column for head in schema.outcomes}) > 1 or bool(self._taken(more))
        suffix = f"_{outcome.column}" * named
        return columns | self._require_free({name + suffix: column for name, column in more.items()})

    def _taken(self, names: Iterable[str]) -> set[str]:
        """Those of the names that the user's own columns have in the predictions."""
        schema = self.predictor.schema
        plan, targets = schema.history_plan, [outcome.column for outcome in schema.outcomes]
        ids = self.predictor.config.dataset.id_columns * self.with_id
        keys = [plan.time, *plan.series] if plan else [*ids, *self._kept]
        return set(names) & {*targets, *keys}

    def _require_free(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if taken := self._taken(columns):
            raise BasefitError(
                f"The predictions would have two columns named {min(taken)!r}. Rename yours, and run again."
            )
        return columns


def _check_options(outcome: Outcome, proba: bool, interval: float | None, reasons: int) -> None:
    """Python callers can pass anything, so the types are checked too."""
    if proba and not outcome.has_classes:
        raise BasefitError(f"{outcome.column!r} is a number, so it has no probabilities.")
    if interval is not None:
        if not _is_a(Real, interval):
            raise BasefitError(f"interval={interval!r} must be a number, such as interval=0.9.")
        if not 0 < interval < 1:
            raise BasefitError(f"The interval {interval:g} must lie between 0 and 1, such as 0.9.")
        if outcome.has_classes:
            raise BasefitError(
                f"{outcome.column!r} has classes, so it has no interval. Ask for its probabilities."
            )
    if reasons is not False and not _is_a(Integral, reasons):
        raise BasefitError(f"reasons={reasons!r} must be a whole number, such as reasons=3.")
    if reasons < 0:
        raise BasefitError(f"Ask for 1 reason or more, not {reasons}.")


def _is_a(kind: type, value: object) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
