"""Predictions for new rows, laid out as a submission file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.data.names import matches
from basefit.data.new_rows import OUT_OF_QUERY, read_new_rows
from basefit.data.plan import HistoryPlan
from basefit.data.reading.source import Source
from basefit.data.reshape import row_keys
from basefit.data.samples import Inputs
from basefit.data.schema import TREATMENT, inputs_for
from basefit.data.sizes import refuse_other_units
from basefit.data.steps.operands import refuse_unreadable
from basefit.data.table import Table
from basefit.data.values.labels import as_text
from basefit.data.writing import write_table
from basefit.errors import BasefitError, count
from basefit.evaluation.predictions import decide
from basefit.explain.reasons import reason_columns, scale_note
from basefit.models.fitted import own_decision
from basefit.runs.oof import labelled
from basefit.runs.predictor import Predictor
from basefit.uncertainty.conformal import PredictionIntervals
from basefit.uncertainty.wording import shortfall

# Fewer are no sign that a whole column has gone blank.
MIN_BLANKS = 3


@dataclass
class Prediction:
    """One pass over new rows. `warnings` is complete once the chunks have been consumed."""

    predictor: Predictor
    history: Callable[[], Table] | None = None  # the run's table, for new rows that lack their history
    proba: bool = False
    with_id: bool = True
    interval: float | None = None  # the share of values that `lower` and `upper` should hold
    reasons: int = 0
    rows: int = 0
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)
    blanks: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)  # by feature, the cells that are not blank
    out_of_query: int = 0
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how to read the columns; nothing is amiss

    def chunks(self, source: Source) -> Iterator[pd.DataFrame]:
        with self.predictor.code_in_place():
            yield from self._chunks(source)

    def _chunks(self, source: Source) -> Iterator[pd.DataFrame]:
        config, schema = self.predictor.config, self.predictor.schema
        if self.proba and not schema.outcomes[0].has_classes:
            raise BasefitError(f"{schema.outcomes[0].column!r} is a number, so it has no probabilities.")
        self._check_wishes()
        joined, changed = self.predictor.joined.found
        self.cautions += changed
        # Rows that follow a history may be the days to come alone, with the run's table as their past.
        needed = () if schema.kind.needs_history else schema.needed
        chunks = read_new_rows(source, config, schema, joined, self.cautions, needed)
        if plan := schema.history_plan:
            yield self._next_steps(plan, pd.concat(chunks, ignore_index=True))
            return
        yield from map(self._answers, chunks)
        for (column, problem), rows in self.problems.items():
            if problem == "unreadable":
                refuse_unreadable(column, schema.used[column], rows, self.values[column])

    @property
    def warnings(self) -> list[str]:
        counted = [
            f"{c!r}: {count(n, 'value')} {TREATMENT[what]}." for (c, what), n in self.problems.items() if n
        ]
        emptied = [
            f"{name!r} is blank in {n:,} of {self.rows:,} rows, but seldom in training. "
            "Expect worse than the val score."
            for name, n in self.blanks.items()
            if n >= MIN_BLANKS and n > 0.8 * self.rows
        ]
        query = self.predictor.config.dataset.query or self.predictor.schema.steps.scope
        broken = [
            f"dataset.query={query} would have left {count(self.out_of_query, 'row')} out of training. They "
            "are predicted, but the val score does not hold for them."
        ] * bool(self.out_of_query)
        return [*broken, *dict.fromkeys(self.cautions), *emptied, *counted]

    def _check_wishes(self) -> None:
        if self.interval is not None:
            if not _is_a(Real, self.interval):
                raise BasefitError(f"interval={self.interval!r} must be a number, such as interval=0.9.")
            if not 0 < self.interval < 1:
                raise BasefitError(f"The interval {self.interval:g} must lie between 0 and 1, such as 0.9.")
            if (outcome := self.predictor.schema.outcomes[0]).has_classes:
                raise BasefitError(
                    f"{outcome.column!r} has classes, so it has no interval. Ask for its probabilities."
                )
            self.cautions += shortfall([own.shortfalls for own in self._bands], self.interval)
        if self.reasons is not False and not _is_a(Integral, self.reasons):
            raise BasefitError(f"reasons={self.reasons!r} must be a whole number, such as reasons=3.")
        if self.reasons < 0:
            raise BasefitError(f"Ask for 1 reason or more, not {self.reasons}.")
        if self.reasons:
            self.notes = [scale_note(self.predictor)]

    @cached_property
    def _bands(self) -> tuple[PredictionIntervals, ...]:
        if self.predictor.bands is None:
            raise BasefitError("This model has no out-of-fold errors to make an interval from.")
        return self.predictor.bands()

    def _answers(self, chunk: pd.DataFrame) -> pd.DataFrame:
        schema = self.predictor.schema
        inputs, problems = inputs_for(schema, chunk)
        beyond = chunk.get(OUT_OF_QUERY, pd.Series(False, chunk.index))
        refuse_other_units(schema.sizes, schema.extremes, inputs[0].X[~beyond])
        self.out_of_query += int(beyond.sum())
        self.rows += len(chunk)
        self.problems.update(problems)
        self.values.update(chunk[list(schema.types)].count().to_dict())
        filled, read = (
            list(schema.filled),
            [n for n in schema.steps.filled if n in chunk and n not in schema.filled],
        )
        self.blanks.update(chunk[read].isna().sum().to_dict())
        self.blanks.update((len(chunk) - inputs[0].X[filled].count()).to_dict())
        columns = {}
        if self.with_id and (name := self.predictor.config.dataset.id):
            if name in chunk:
                columns[name] = chunk[name]
            else:
                self.cautions.append(f"The id column {name!r} is absent; the rows keep the input's order.")
        if self.with_id and schema.steps.rules.keys_reshaped_rows:
            keys = (found for key in row_keys(self.predictor.config) for found in matches(key, chunk.columns))
            columns |= {key: as_text(chunk[key]) for key in keys}
        answers = pd.DataFrame(
            {k: v for at, own in enumerate(inputs) for k, v in self._head(at, own).items()}
        )
        return pd.DataFrame(columns | dict(answers.items()))

    def _next_steps(self, plan: HistoryPlan, history: pd.DataFrame) -> pd.DataFrame:
        """A row for each series and head."""
        predictor = self.predictor
        coming = plan.next_rows(
            predictor.schema, history, self.history, predictor.config, predictor.joined.found[0]
        )
        self.cautions += coming.notes
        heads = list(zip(predictor.models, coming.keys, coming.inputs, strict=True))
        fallen = max((keys[model.falls_back(inputs)] for model, keys, inputs in heads), key=len)
        if len(fallen):
            self.cautions.append(plan.fallback_note(fallen))
        step = f"step_{plan.target}" if self._taken(["step"]) else "step"
        parts = [
            keys.assign(**{step: index + 1}, **self._head(index, inputs))
            for index, (_, keys, inputs) in enumerate(heads)
        ]
        return pd.concat(parts).sort_values([*plan.series, step], kind="stable", ignore_index=True)

    def _head(self, index: int, inputs: Inputs) -> dict[str, np.ndarray]:
        schema, model = self.predictor.schema, self.predictor.models[index]
        outcome, values = schema.outcomes[index], model.predict(inputs)
        if index == 0:
            self.problems.update(
                {(schema.sources.get(c, c), "unseen"): n for c, n in model.unseen(inputs).items()}
            )
        answers = decide(outcome, values, self.predictor.thresholds[index], own_decision(model, inputs))
        columns = {outcome.column: labelled(outcome, answers)}
        if self.proba:
            named = len(schema.outcomes) > 1 or bool(self._taken(f"proba_{own}" for own in outcome.names))
            prefix = f"proba_{outcome.column}_" if named else "proba_"
            columns |= self._added({prefix + name: values[:, at] for at, name in enumerate(outcome.names)})
        more: dict[str, np.ndarray] = {}
        if self.interval is not None:
            more["lower"], more["upper"] = self._bands[index].around(inputs, values, self.interval)
        if self.reasons:
            more |= reason_columns(self.predictor, index, inputs, self.reasons)
        # Steps are rows, and several outputs are columns.
        named = len({own.column for own in schema.outcomes}) > 1 or bool(self._taken(more))
        suffix = f"_{outcome.column}" * named
        return columns | self._added({name + suffix: own for name, own in more.items()})

    def _taken(self, names: Iterable[str]) -> set[str]:
        """Those of the names that the user's own columns have in the predictions."""
        schema = self.predictor.schema
        plan, own = schema.history_plan, [outcome.column for outcome in schema.outcomes]
        keys = [plan.time, *plan.series] if plan else [self.predictor.config.dataset.id] * self.with_id
        return set(names) & {*own, *keys}

    def _added(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if taken := self._taken(columns):
            raise BasefitError(
                f"The predictions would have two columns named {min(taken)!r}. Rename yours, and run again."
            )
        return columns


def _is_a(kind: type, value: object) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def write_predictions(prediction: Prediction, source: str | Path, target: Path, raw: bool = False) -> int:
    return write_table(prediction.chunks(source), target, raw)
