"""The result of `basefit score`."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from basefit.errors import BasefitError
from basefit.runs.next_step import NextStep, compare_step
from basefit.runs.result import RunResult, ScoredFile


class ExternalRun(RunResult, kw_only=True):
    """Another tool's out-of-fold predictions, scored on the table and folds of a run.

    It has no model and no train score, and its `config.model` holds nothing but a name.
    """

    has_model: ClassVar[bool] = False

    external: Literal[True]
    labels_only: bool
    scored: ScoredFile

    @property
    def lacks_probabilities(self) -> bool:
        return self.labels_only

    @property
    def other_inputs(self) -> tuple[str, ...]:
        return (self.scored.file,)

    def require_model(self) -> None:
        raise BasefitError(f"{self.run} holds another tool's predictions, and no model to predict with.")

    def require_finalizable(self) -> None:
        raise BasefitError(f"{self.run} holds another tool's predictions, and no model to fit.")

    def commands_to_repeat(self) -> tuple[str, ...]:
        return (self.command,)

    def next_step(self, advice: Sequence[str] = ()) -> NextStep:
        return compare_step()
