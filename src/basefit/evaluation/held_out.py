"""The predictions that a fold's adjustments may learn from: those that hold no target of its val rows.

They are the val predictions of the other folds where those will do, as they cost no fit. Otherwise
they come from a split inside the fold's train rows.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from basefit.evaluation.fold_fit import FoldFit, FoldHead
from basefit.evaluation.predictions import Predictions, concatenated
from basefit.evaluation.setup import Setup


def needs_inner_split(setup: Setup) -> list[bool]:
    """By fold. The other folds will do only if they divide the same rows, and hold no later times."""
    if _follows_earlier_folds(setup):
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
    # A forecast knows only the val rows that it trains on, which are the earlier ones.
    return others.without(fold.val if others.scale is None else np.setdiff1d(others.row, fold.train))


def out_of_fold(head: int, fits: Mapping[FoldHead, FoldFit]) -> Predictions:
    """One head's val predictions from all of these fits."""
    return concatenated([fit.val for at, fit in fits.items() if at.head == head])


def _follows_earlier_folds(setup: Setup) -> bool:
    """A forecast's fold can learn from the val rows of those before it, which spares a fit of every step."""
    plan = setup.task.schema.forecast
    return bool(plan and plan.scaled) and setup.method == "time_series"
