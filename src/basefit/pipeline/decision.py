"""What a run's threshold costs and achieves."""

from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.setup import Setup
from basefit.runs.result import RunResult


def add_decision(result: RunResult, setup: Setup, cv: CrossValidation) -> None:
    pass
