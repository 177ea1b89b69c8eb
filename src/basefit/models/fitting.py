"""The steps of fitting a model that differ by the kind of task.

A feature that adds a task kind lists its subclass of `Fitting` as `FITTINGS` in its `fitting.py`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Model
from basefit.data.kind import TaskKind
from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.data.task import Task
from basefit.errors import BasefitError
from basefit.extensions import ExtensionPoint
from basefit.models.dummy import fit_constant
from basefit.models.featureless import is_classical
from basefit.models.fitted import Fact, Facts, Fitted
from basefit.models.request import Fit, FitRequest
from basefit.models.statistic import TargetStatistic


class Fitting:
    """How a kind of task fits its models. As it stands, for rows that are each predicted from themselves."""

    kind: str | None = None  # the name of the `TaskKind` that it serves
    methods: tuple[str, ...] = ()  # the values of `model.method` that `fit_method` takes

    def fit_dummy(self, outcome: Outcome, train: Samples, statistic: TargetStatistic) -> Fitted:
        """The model that every other must beat."""
        return fit_constant(outcome, train, statistic)

    def naive_predictions(self, rows: Samples) -> dict[str, np.ndarray]:
        """By name, the predictions that need no fit. Each head is scored beside them."""
        return {}

    def fit_method(self, request: FitRequest) -> Fitted:
        """A model that needs no estimator, by one of `methods`."""
        raise NotImplementedError

    def misplaced_method(self, spec: Model) -> str:
        """The refusal of one of `methods` on another kind of task."""
        return f"The model {spec.name} needs target={self.kind}."

    def fit_member(self, request: FitRequest, fit: Fit) -> Fitted:
        """Wraps the whole fit of any model, in the target's units."""
        return fit(request)

    def fit_estimator(self, request: FitRequest, fit: Fit, given: pd.DataFrame) -> Fitted:
        """Wraps the fit of an estimator, after `target.transform` and `model.transformer`.

        `given` is X as it was before the transformer.
        """
        return fit(request)

    def selectable(self, request: FitRequest) -> list[str]:
        """The columns of X that `model.select_features` picks from. A fit keeps all the others."""
        return list(request.train.X)

    def needs_train_rows(self, train: Samples) -> bool:
        """Whether a fold without any is refused."""
        return True

    def learns_from_earlier_folds(self, task: Task) -> bool:
        """Whether a time-ordered fold's adjustments come from the val rows of the folds before it."""
        return False

    def val_facts(self, members: Sequence[Fitted], val: Samples) -> list[Fact]:
        """What happened when these models predicted a fold's val rows."""
        return []

    def details(self, facts: Facts) -> dict[str, Any]:
        """Its entries in the result's `model_details`, from the facts of all folds."""
        return {}

    def notes(self, facts: Facts) -> list[str]:
        """Its sentences for the user, from the facts of all folds."""
        return []


FITTINGS = ExtensionPoint[Fitting]("fitting", "FITTINGS")


def fitting_of(kind: TaskKind) -> Fitting:
    """That of the feature which added the kind, or else the plain one."""
    return next((fitting for fitting in FITTINGS.entries if fitting.kind == kind.name), Fitting())


def check_method(spec: Model, kind: TaskKind) -> None:
    """Refuses a model whose `method` belongs to another kind of task."""
    if not is_classical(spec) or spec.method in fitting_of(kind).methods:
        return
    for fitting in FITTINGS.entries:
        if spec.method in fitting.methods:
            raise BasefitError(fitting.misplaced_method(spec))
    raise BasefitError(f"The model {spec.name} is not part of this installation of basefit. Choose another.")
