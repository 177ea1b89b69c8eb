"""The predictions that a fold's adjustments may learn from: those that hold no target of its val rows.

They are the val predictions of the other folds where those will do, as they cost no fit. Otherwise
they come from a split inside the fold's train rows. The other folds' models did train on this fold's val
rows, but those rows' targets are not among those that the adjustment is fitted to.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from basefit.evaluation.fold_fit import FoldFit, FoldHead
from basefit.evaluation.predictions import Predictions, concatenated
from basefit.evaluation.setup import Setup
from basefit.models.fitting import fitting_of


def needs_inner_split(setup: Setup) -> list[bool]:
    """By fold. The other folds will do only if they divide the same rows, and hold no later times."""
    task = setup.task
    if setup.method == "time_series" and fitting_of(task.schema.kind).learns_from_earlier_folds(task):
        return [True] + [False] * (len(setup.folds) - 1)
    always = setup.method in ("holdout", "shuffle") or setup.time_ordered
    folds_in_repeat = Counter(fold.repeat for fold in setup.folds)
    return [always or folds_in_repeat[fold.repeat] == 1 for fold in setup.folds]


def held_out_for(at: FoldHead, fits: Mapping[FoldHead, FoldFit], setup: Setup) -> Predictions:
    """The fit's inner predictions if it has any, or else those of the other folds of its repeat."""
    if (inner := fits[at].inner) is not None:
        return inner
    fold = setup.folds[at.fold]
    peers = [
        to for to in fits if to != at and to.head == at.head and setup.folds[to.fold].repeat == fold.repeat
    ]
    others = concatenated([fits[peer].val for peer in peers])
    if (
        setup.task.schema.kind.needs_history
    ):  # it may know only the earlier rows, which are those it trains on
        return others.without(np.setdiff1d(others.row, fold.train))
    return others.without(fold.val)


def out_of_fold(head: int, fits: Mapping[FoldHead, FoldFit]) -> Predictions:
    """One head's val predictions from all of these fits."""
    return concatenated([fit.val for at, fit in fits.items() if at.head == head])
