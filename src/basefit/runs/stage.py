"""Stages: the steps by which features add to a run's result.

A stage takes a run in one of the states below, and returns its contribution. It may write files of its
own to the run's folder, and changes nothing else that it is handed. A feature lists its stages as `STAGES`
in its `stages.py`. They run in that order, and the features in the order of `pipeline/features.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from msgspec import structs

from basefit.data.samples import Head
from basefit.data.table import Table
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.extensions import ExtensionPoint
from basefit.findings import Finding
from basefit.models.interrupt import OutOfTime
from basefit.runs.dry_run import DryRun
from basefit.runs.folder import RunFolder
from basefit.runs.log import RunLog
from basefit.runs.part import ResultField
from basefit.runs.predictor import Predictor
from basefit.runs.prepare import Prepared
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun

Result = TypeVar("Result", bound=RunResult)
Level = Literal["quick", "standard", "thorough"]
# By a stage's level, the values of `evaluation.level` that run it. `final` is `standard` with the test.
RUN_AT = {
    "quick": ("quick", "standard", "thorough", "final"),
    "standard": ("standard", "thorough", "final"),
    "thorough": ("thorough",),
}


@dataclass(frozen=True)
class RunState:
    """What every stage is handed."""

    result: RunResult  # with the contributions of the stages before this one
    folder: RunFolder
    table: Table


@dataclass(frozen=True)
class ScoredRun(RunState):
    """A run with out-of-fold predictions, which may be another tool's. Every `FittedRun` is one."""

    setup: Setup  # holds no test row; its model is the tuned one, if there is one
    cv: CrossValidation
    dummy: CrossValidation


@dataclass(frozen=True)
class FittedRun(ScoredRun):
    """A run whose model basefit has just fitted and validated."""

    prepared: Prepared
    dry_run: DryRun  # tries other overrides on the run's command
    predictor: Predictor


@dataclass(frozen=True)
class OpenedRun(RunState):
    """A run whose test set has just been scored."""

    setup: Setup
    predictor: Predictor
    val: Sequence[Sequence[Predictions]]  # by fold, and then by head
    test: tuple[Head, ...]
    rivals: int  # the other runs on this target that it may have been picked from


@dataclass(frozen=True)
class RefittedRun(RunState):
    """A final run, whose model has just been fitted on every labelled row."""

    parent: StoredRun
    predictor: Predictor


@dataclass(frozen=True)
class Contribution:
    """What a stage adds to the result."""

    fields: Mapping[ResultField[Any], object] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    file_notes: Sequence[str] = ()  # notes on this folder's files, which a final run does not inherit
    urgent: bool = False  # its findings go before the others of their level
    verdict: str | None = None  # like the advice, it replaces an earlier one
    advice: tuple[str, ...] = ()

    def added_to(self, result: Result) -> Result:
        """A copy of the result, with this added."""
        old, new = result.findings, tuple(self.findings)
        notes = (*result.notes, *self.notes, *self.file_notes)
        return structs.replace(
            result,
            parts=result.parts | {key.name: value for key, value in self.fields.items()},
            findings=new + old if self.urgent else old + new,
            notes=notes,
            file_notes=(*result.file_notes, *range(len(notes) - len(self.file_notes), len(notes))),
            verdict=self.verdict or result.verdict,
            advice=self.advice or result.advice,
        )


State = TypeVar("State", bound=RunState)


@dataclass(frozen=True)
class Stage(Generic[State]):
    """A named step, which runs on every run that reaches the state it takes."""

    name: str  # in the run's log and timings
    takes: type[State]
    compute: Callable[[State], Contribution | None]
    level: Level = "quick"  # the lowest `evaluation` that runs it

    def applies_to(self, run: RunState) -> bool:
        return isinstance(run, self.takes) and run.result.config.evaluation.level in RUN_AT[self.level]


STAGES = ExtensionPoint[Stage[Any]]("stages", "STAGES")


def run_stages(run: RunState, log: RunLog | None = None) -> RunResult:
    """The run's result, with the contribution of every stage that applies to it."""
    log = log or RunLog()
    for stage in STAGES.entries:
        if stage.applies_to(run):
            try:
                with log.stage(stage.name):
                    contribution = stage.compute(run)
            except OutOfTime:
                contribution = Contribution(notes=[f"model.time_limit left no time for the {stage.name}."])
            if contribution:
                run = replace(run, result=contribution.added_to(run.result))
    return run.result
