"""The scores of the segments that `dataset.segment` names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.explain.result import SegmentScores
from basefit.explain.slices.out_of_fold import out_of_fold_rows
from basefit.explain.slices.search import SliceScorer
from basefit.explain.slices.slicing import slice_labels

MAX_SEGMENTS = 200
Folds = Sequence[Sequence[Predictions]]


def segment_scores(setup: Setup, val: Folds, dummy: Folds) -> tuple[SegmentScores, ...]:
    """The slices of `dataset.segment`, the largest first."""
    column, metric = setup.config.dataset.segment, setup.metric
    if column is None or setup.task.heads[0].samples.segment is None:
        return ()
    oof, dummies = out_of_fold_rows(val, metric), out_of_fold_rows(dummy, metric)
    if column == setup.config.dataset.group:
        oof = oof.with_rows_as_units()
    labels = pd.concat([pd.Series(h.samples.segment, h.samples.row) for h in setup.task.heads])
    slicing = slice_labels(column, labels[~labels.index.duplicated()].loc[oof.rows], MAX_SEGMENTS, 1)
    scorer = SliceScorer(oof, metric)
    candidates = scorer.tested(slicing)
    tests = sum(len(candidate.tests) for candidate in candidates)

    def of_dummy(inside: np.ndarray) -> float:
        if not metric.is_share or metric.uses_threshold:
            return metric.over(dummies.where(inside))
        # Pooled, the dummy's one probability a fold would pass for a ranking.
        marked = np.zeros(oof.rows[-1] + 1, bool)
        marked[oof.rows[inside]] = True
        return mean_defined([metric.over([p.take(np.flatnonzero(marked[p.row])) for p in f]) for f in dummy])

    scored = ((scorer.scored(c, tests, brief=True), slicing.codes == c.code) for c in candidates)
    return tuple(
        SegmentScores(s.value, s.rows, s.score, of_dummy(inside), s.mean, s.interval, s.worse)
        for s, inside in scored
    )
