"""Where slices enter a run: the named segments, and a brief search for where the model does worst."""

from basefit.audit import ASSOCIATIONS
from basefit.explain.result import SEGMENTS, WORST_SLICES
from basefit.explain.slices.out_of_fold import out_of_fold_rows
from basefit.explain.slices.search import SliceScorer, TableSlicer
from basefit.explain.slices.segments import segment_scores
from basefit.runs.stage import Contribution, FittedRun, ScoredRun, Stage


def segments(run: ScoredRun) -> Contribution:
    val, dummy = ([fold.val for fold in cv.folds] for cv in (run.cv, run.dummy))
    return Contribution({SEGMENTS: segment_scores(run.setup, val, dummy)})


def worst_slices(run: FittedRun) -> Contribution:
    metric = run.setup.metric
    scorer = SliceScorer(out_of_fold_rows([fold.val for fold in run.cv.folds], metric), metric)
    strongest = [association.feature for association in run.result[ASSOCIATIONS] or ()]
    slicer = TableSlicer(run.table, run.setup.task.schema, scorer)
    return Contribution({WORST_SLICES: slicer.brief_search(strongest)})


STAGES = (Stage("slices", ScoredRun, segments), Stage("slices", FittedRun, worst_slices, level="standard"))
