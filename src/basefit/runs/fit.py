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
class ValidatedModel:
    """The run's model, fitted and scored on each fold."""

    setup: Setup  # with the parameters that were fitted
    cv: CrossValidation
    val_corrected: float | None = None  # for the luck of having picked the best of many
    search: Contribution = field(default_factory=Contribution)  # what a search adds to the result


# A search fits the model in the core's place, or returns None if the config does not ask for it.
SEARCHES = ExtensionPoint[Callable[[Prepared, RunFolder], ValidatedModel | None]]("stages", "SEARCHES")


def fit_model(prepared: Prepared, folder: RunFolder) -> ValidatedModel:
    """The model of the first search that applies, or else the config's. It fails if no fold has a score."""
    setup, searched = prepared.setup, (search(prepared, folder) for search in SEARCHES.entries)
    model = next(filter(None, searched), None) or ValidatedModel(
        setup, cross_validate(setup, keep_models=True)
    )
    require_a_score(setup.metric, model.cv.val_scores(setup.metric))
    return model


def remarks_so_far(prepared: Prepared, model: ValidatedModel) -> Contribution:
    steps = (prepared.seal, model.setup.task, prepared.split, model.cv)
    return Contribution(
        findings=[*prepared.table.findings, *(found for step in steps for found in step.findings)],
        notes=[note for step in steps for note in step.notes],
    )
