"""Where decisions enter a run, once its threshold has been picked inside each fold."""

from basefit.decisions.outcomes import decision_of
from basefit.decisions.result import DECISION
from basefit.runs.stage import Contribution, ScoredRun, Stage


def decision(run: ScoredRun) -> Contribution | None:
    if not run.setup.task.heads[0].outcome.is_binary:
        return None
    return Contribution({DECISION: decision_of(run.result, run.setup, run.cv)})


STAGES = (Stage("decision", ScoredRun, decision),)
