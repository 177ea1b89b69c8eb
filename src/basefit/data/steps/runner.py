"""What running the steps on a table has in common with repeating them on other rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.expression import Expression, names_in
from basefit.data.names import matches, with_resolved_names
from basefit.data.steps.derive import checked_derivation
from basefit.data.steps.record import PREPARE, Steps, as_read
from basefit.errors import BasefitError, listing
from basefit.findings import Finding


class MissingInput(BasefitError):
    """A step cannot run on these rows, for want of a column."""


@dataclass(frozen=True)
class Stepped:
    """Rows after the steps, with the record that repeats them."""

    frame: pd.DataFrame
    steps: Steps = field(default_factory=Steps)
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    prepare_sample: pd.DataFrame | None = None


def has_steps(dataset: Dataset) -> bool:
    """Whether any of dataset.join, prepare and derive is set."""
    return bool(dataset.join or dataset.prepare or dataset.derive)


class StepRunner(ABC):
    """A frame on its way through the steps."""

    def __init__(self, frame: pd.DataFrame, config: Config, joined: Mapping[str, pd.DataFrame]) -> None:
        self.frame, self.config, self.joined = frame, config, joined
        self.added: list[str] = []
        self.changed: list[str] = []
        self.notes: list[str] = []

    @abstractmethod
    def join(self, key: str, name: str) -> None: ...

    @abstractmethod
    def prepare(self, path: str) -> None: ...

    @abstractmethod
    def derive(self, key: str, name: str) -> None: ...

    def plan(self) -> dict[str, Callable[[], None]]:
        """The steps in their order, by their config keys."""
        dataset, steps = self.config.dataset, dict[str, Callable[[], None]]()
        for name in dataset.join:
            key = f"dataset.join.{name}"
            steps[key] = partial(self.join, key, name)
        if dataset.prepare:
            steps[PREPARE] = partial(self.prepare, dataset.prepare)
        for name in dataset.derive:
            key = f"dataset.derive.{name}"
            steps[key] = partial(self.derive, key, name)
        return steps

    @property
    def resolved(self) -> Config:
        """The config, with its column names as the frame spells them by now."""
        return with_resolved_names(self.config, self.frame.columns, strict=False)

    @property
    def targets(self) -> list[str]:
        """The targets, and the columns that dataset.melt stacks into one."""
        config = self.resolved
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

    def derivation(self, name: str, columns: Collection[str]) -> tuple[Expression, list[str]]:
        """The checked expression of a derived column, and those of the `columns` that it reads."""
        expression = checked_derivation(name, self.config.dataset.derive[name], list(columns), self.targets)
        inputs = list(dict.fromkeys(expression.columns.values()))
        self.check_known_ahead(name, inputs)
        return expression, inputs

    def check_known_ahead(self, name: str, inputs: list[str]) -> None:
        """Refuses a column in dataset.known_ahead that is made from one that is not."""
        dataset = self.resolved.dataset
        ahead = (*dataset.known_ahead, dataset.time, *dataset.series)
        if matches(name, dataset.known_ahead) and (unknown := [n for n in inputs if n not in ahead]):
            raise BasefitError(
                f"{name!r} is in dataset.known_ahead, but is derived from {unknown[0]!r}, which is not."
            )

    def set_columns(self, columns: Mapping[str, pd.Series]) -> None:
        """Adds or replaces columns. One that came from the file keeps its values under `as_read`."""
        originals = {}
        for name in columns:
            if name in self.added:
                continue
            if name not in self.frame:
                self.added.append(name)
            elif name not in self.changed:
                self.changed.append(name)
                originals[as_read(name)] = self.frame[name]
        merged = {**dict(self.frame.items()), **columns, **originals}
        self.frame = pd.DataFrame(merged, self.frame.index, copy=False)


def require_made(path: str, names: Collection[str], result: pd.DataFrame, part: str) -> None:
    """Refuses a result of dataset.prepare that lacks a column which it made of other rows."""
    if unmade := [name for name in names if name not in result]:
        raise MissingInput(
            f"{PREPARE}={path} made no {listing(map(repr, unmade))} of the {part} rows. It must make the "
            "same columns of any rows."
        )


def all_blank(rows: pd.DataFrame, names: Collection[str]) -> pd.Series:
    """Which rows have no value in any of these columns."""
    return rows.reindex(columns=list(names)).isna().all(axis=1)
