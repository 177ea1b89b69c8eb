"""Accumulated local effects (Apley and Zhu), centred on the mean prediction.

A row moves only to a value beside its own, and only if rows like it hold that value. The mean changes of the
prediction are summed along the column. So a column is not credited with what a correlated one does.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from basefit.data.samples import Head, Inputs, kind_of
from basefit.errors import count, listing
from basefit.explain.effects.overlap import Overlap, as_numbers
from basefit.explain.effects.steps import Grid, Step, covered, holds, label_grid, nearest, number_grid
from basefit.explain.result import Effect, EffectCurve

# The grid and the overlap are read from at most so many rows, and fewer of a wide table.
MAX_ROWS, MAX_CELLS, MIN_ROWS = 20_000, 4_000_000, 1_000
MIN_ROWS_A_STEP = 10
# Two sets of real rows differ in everything, so their means need more rows than a move does.
MIN_ROWS_COMPARED = 150
# Takes rows, and for each a number that tells which real row it was made from.
Predict = Callable[[Inputs, np.ndarray], np.ndarray]


class LocalEffects:
    """The effects of one head's columns. `budget` is about how many rows are moved for each."""

    def __init__(self, head: Head, predict: Predict, budget: int, segment: str | None) -> None:
        samples, self._random = head.samples, np.random.default_rng(0)
        counted = np.arange(len(samples)) if samples.weight is None else np.flatnonzero(samples.weight)
        size = int(np.clip(MAX_CELLS // max(samples.X.shape[1], 1), MIN_ROWS, MAX_ROWS))
        self._head, self._predict, self._budget, self._segment = head, predict, budget, segment
        self._rows = samples.take(self._drawn(counted, size))
        self._weight = np.ones(len(self._rows)) if self._rows.weight is None else self._rows.weight
        self._overlap = Overlap(self._rows.X)

    def curves(self, column: str, name: str) -> Iterator[EffectCurve]:
        """Those of the user's `column`, which X calls `name`: one, or one for each of many classes."""
        values, outcome = self._rows.X[name], self._head.outcome
        numbers, labels = as_numbers(values), kind_of(values) == "categorical"
        grid = (label_grid if labels else number_grid)(name, numbers, self._overlap)
        if not len(grid.values):
            return
        donors = np.array([np.argmax(holds(numbers, value)) for value in grid.values])
        curve = self._centred(self._accumulated(name, grid, donors), grid, numbers, labels)
        every_row = as_numbers(self._head.samples.X[name])
        sizes = _rows_at(grid.values[grid.shown], every_row, labels)
        notes = _notes(column, grid, len(every_row) - sum(sizes) if labels else 0)
        shown = [_plain(value) for value in values.iloc[donors[grid.shown]]]
        for output in range(curve.shape[1]) if outcome.positive is None else [outcome.positive]:
            means = curve[grid.shown, output]
            # Steps that were measured on different rows can add up to a little more than a probability.
            means = means.clip(0, 1) if outcome.has_classes else means
            points = tuple(Effect(column, *point) for point in zip(shown, means.tolist(), sizes, strict=True))
            label = outcome.names[output] if outcome.has_classes else None
            yield EffectCurve(column, kind_of(values), outcome.column, label, points, notes)

    def _drawn(self, rows: np.ndarray, size: int) -> np.ndarray:
        return rows if len(rows) <= size else np.sort(self._random.choice(rows, size, replace=False))

    def _accumulated(self, name: str, grid: Grid, donors: np.ndarray) -> np.ndarray:
        """By point and output, the change from the first point. `donors` are rows that hold each value."""
        curve = np.zeros((len(grid.values), self._sample[1].shape[1]))
        if not grid.steps:
            return curve
        size = max(MIN_ROWS_A_STEP, self._budget // len(grid.steps))
        sides = [side for step in grid.steps for side in self._sides(step, donors, size)]
        rows, givers = map(np.concatenate, zip(*sides, strict=True))
        inputs = self._rows.inputs.take(rows)
        X = inputs.X.reset_index(drop=True)
        X[name] = self._rows.X[name].array.take(givers)
        if name == self._segment and self._rows.segment is not None:
            inputs = replace(inputs, segment=self._rows.segment[givers])
        predicted = self._predict(replace(inputs, X=X), rows).reshape(len(rows), -1)
        parts = np.split(np.arange(len(rows)), np.cumsum([len(moved) for moved, _ in sides])[:-1])
        means = [np.average(predicted[part], axis=0, weights=self._weight[rows[part]]) for part in parts]
        for step, before, after in zip(grid.steps, means[::2], means[1::2], strict=True):
            curve[step.end] = curve[step.start] + after - before
        return curve

    def _sides(self, step: Step, donors: np.ndarray, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Before and after a step: the rows to predict, and the rows whose value each takes."""
        if step.tied_to:
            sides = (self._drawn(rows, max(size, MIN_ROWS_COMPARED)) for rows in (step.at_start, step.at_end))
            return [(rows, rows) for rows in sides]
        rows = self._drawn(np.append(step.at_start, step.at_end), size)
        return [(rows, np.full(len(rows), donors[point])) for point in (step.start, step.end)]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Real rows from the whole range of the target, with their predictions."""
        order = np.lexsort((self._random.random(len(self._rows)), self._rows.y))
        size = min(len(order), self._budget)
        rows = order[((np.arange(size) + 0.5) * len(order) / size).astype(int)]
        return rows, self._predict(self._rows.inputs.take(rows), rows).reshape(size, -1)

    def _centred(self, curve: np.ndarray, grid: Grid, numbers: np.ndarray, labels: bool) -> np.ndarray:
        """The curve, moved so that its mean over the rows that it covers is their mean prediction."""
        rows, predicted = self._sample
        fitted, known = np.full(predicted.shape, np.nan), ~np.isnan(grid.values)
        if not labels:
            inside = covered(grid.values[known], numbers[rows])
            by_output = [np.interp(numbers[rows][inside], grid.values[known], c) for c in curve[known].T]
            fitted[inside] = np.transpose(by_output)
        for value, height in zip(grid.values, curve, strict=True):
            fitted[holds(numbers[rows], value)] = height
        if not (inside := ~np.isnan(fitted[:, 0])).any():  # a few rows, among rare labels or blanks
            fitted, inside = np.zeros(fitted.shape) + curve.mean(axis=0), ~inside
        return np.asarray(
            curve + np.average((predicted - fitted)[inside], axis=0, weights=self._weight[rows][inside])
        )


def _rows_at(values: np.ndarray, numbers: np.ndarray, labels: bool) -> list[int]:
    if not labels:
        known = values[~np.isnan(values)]
        numbers = np.where(np.isnan(numbers), np.nan, known[nearest(known, numbers)])
    return [int(holds(numbers, value).sum()) for value in values]


def _plain(value: object) -> float | str | None:
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return float(value) if isinstance(value, float) else str(value)


def _notes(column: str, grid: Grid, rare_rows: int) -> tuple[str, ...]:
    notes = []
    if tied := dict.fromkeys(name for step in grid.steps for name in step.tied_to):
        notes.append(
            f"{column!r} cannot change without {listing(map(repr, tied), 3)}. Where that is so, real rows "
            "are compared, and the difference includes all else that sets them apart."
        )
    if rare_rows:
        notes.append(f"The rarer labels of {column!r} are left out: {count(rare_rows, 'row')}.")
    return tuple(notes)
