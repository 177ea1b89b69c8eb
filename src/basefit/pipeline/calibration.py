"""Whether a run's probabilities mean what they say."""

from basefit.pipeline.advice import DryRun
from basefit.pipeline.fit import Fit
from basefit.pipeline.prepare import Prepared
from basefit.runs.result import RunResult


def add_calibration(result: RunResult, prepared: Prepared, fit: Fit, dry_run: DryRun) -> None:
    pass
