"""Where prediction intervals enter a run."""

from basefit.runs.stage import Contribution, FittedRun, Stage
from basefit.uncertainty.coverage import measure_coverage
from basefit.uncertainty.result import COVERAGE


def coverage(run: FittedRun) -> Contribution | None:
    if run.setup.task.heads[0].outcome.has_classes:
        return None
    return Contribution({COVERAGE: measure_coverage(run.setup, run.cv)})


STAGES = (Stage("coverage", FittedRun, coverage, level="standard"),)
