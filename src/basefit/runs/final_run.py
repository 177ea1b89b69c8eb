"""The result of `basefit finalize`."""

from collections.abc import Sequence
from typing import ClassVar

from basefit.config.words import command
from basefit.errors import BasefitError
from basefit.runs.finalized import Finalized
from basefit.runs.next_step import NextStep, predict_step
from basefit.runs.result import RunResult

# A note on any other run with the same test rows.
FITTED_ON_TEST = (
    "A final run was fitted on these test rows. That is no look at a score: they can test this run, "
    "but never that one."
)


class FinalRun(RunResult, kw_only=True):
    """A validated run's model, refitted on every labelled row. No row is left to score it on.

    Its scores, findings and out-of-fold predictions are copies of its parent's.
    """

    has_own_scores: ClassVar[bool] = False
    learned_from_test_rows: ClassVar[bool] = True

    final: Finalized

    @property
    def scored_run_id(self) -> str:
        return self.final.parent_id

    @property
    def fitted_rows(self) -> int:
        return self.final.rows

    @property
    def added_classes(self) -> tuple[str, ...]:
        return self.final.added_classes

    @property
    def why_not_comparable(self) -> str:
        return f"It is final, and carries the scores of {self.final.parent}."

    def score_label(self, name: str) -> str:
        return f"the parent's {name}"

    def require_testable(self) -> None:
        raise BasefitError(
            f"{self.run} is final: it has learned from its test rows, so they cannot score it. "
            f"Test its parent (`{command('test', self.final.parent)}`), "
            "or score it on newly labelled rows with `basefit evaluate`."
        )

    def require_finalizable(self) -> None:
        raise BasefitError(
            f"{self.run} is final already. Predict with it, or finalize a run that was validated."
        )

    def commands_to_repeat(self) -> tuple[str, ...]:
        return (*super().commands_to_repeat(), self.command)

    def next_step(self, advice: Sequence[str] = ()) -> NextStep:
        # Whoever finalizes a run has weighed its warnings.
        predict = NextStep("Predict, or use `basefit export`", predict_step(self.run).words)
        return self._step_that_mends("error") or predict
