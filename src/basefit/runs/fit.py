"""Fitting a run's model on its folds, with the parameters that it was given or that a search finds."""

from collections.abc import Callable
from dataclasses import dataclass, field

from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup
from basefit.extensions import ExtensionPoint
from basefit.runs.folder import RunFolder
from basefit.runs.prepare import Prepared
from basefit.runs.scores import require_a_score
from basefit.runs.stage import Contribution


@dataclass(frozen=True)
class Fit:
    """A cross-validated model."""

    setup: Setup  # with the parameters that were fitted
    cv: CrossValidation
    val_corrected: float | None = None  # for the luck of having picked the best of many
    search: Contribution = field(default_factory=Contribution)  # what a search adds to the result


# A search fits the model in the core's place, or returns None if the config does not ask for it.
SEARCHES = ExtensionPoint[Callable[[Prepared, RunFolder], Fit | None]]("stages", "SEARCHES")


def fit_model(prepared: Prepared, folder: RunFolder) -> Fit:
    setup, searched = prepared.setup, (search(prepared, folder) for search in SEARCHES.entries)
    fit = next(filter(None, searched), None) or Fit(setup, cross_validate(setup, keep_models=True))
    require_a_score(setup.metric, fit.cv.val_scores(setup.metric))
    return fit


def remarks_so_far(prepared: Prepared, fit: Fit) -> Contribution:
    """The findings and notes of reading, splitting and fitting."""
    steps = (prepared.seal, fit.setup.task, prepared.split, fit.cv)
    return Contribution(
        findings=[*prepared.table.findings, *(found for step in steps for found in step.findings)],
        notes=[note for step in steps for note in step.notes],
    )
