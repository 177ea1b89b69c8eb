"""A run's intervals around predictions, and their coverage."""

from basefit.evaluation.bands import Bands
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.setup import Setup
from basefit.pipeline.stored import StoredRun
from basefit.runs.result import RunResult


def stored_bands(stored: StoredRun) -> tuple[Bands, ...]:
    """One a head."""
    raise NotImplementedError


def add_coverage(result: RunResult, setup: Setup, cv: CrossValidation) -> None:
    pass
