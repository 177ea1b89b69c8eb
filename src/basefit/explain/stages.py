"""Where explanations enter a run: the named slices, a search for the worst, the selection and the effects."""

from collections import Counter

from basefit.audit import ASSOCIATIONS
from basefit.data.names import resolve
from basefit.explain.effects.of_run import report_effects
from basefit.explain.result import SEGMENTS, SELECTED, SLICES, WORST_SLICES
from basefit.explain.slices.out_of_fold import out_of_fold_rows
from basefit.explain.slices.search import SliceScorer, TableSlicer
from basefit.explain.slices.segments import segment_scores
from basefit.runs.prepare import Prepared
from basefit.runs.session import Session
from basefit.runs.stage import Contribution, FittedRun, ScoredRun, Stage


def check_slices(prepared: Prepared, session: Session) -> None:
    for name in prepared.setup.config.evaluation.slices:
        resolve(name, prepared.table.frame.columns, "evaluation.slices")


def segments(run: ScoredRun) -> Contribution:
    val, dummy = ([fold.val for fold in cv.folds] for cv in (run.cv, run.dummy))
    return Contribution({SEGMENTS: segment_scores(run.setup, val, dummy)})


def named_slices(run: ScoredRun) -> Contribution | None:
    columns = run.setup.config.evaluation.slices
    return Contribution({SLICES: _slicer(run).by(columns)}) if columns else None


def worst_slices(run: FittedRun) -> Contribution:
    strongest = [association.feature for association in run.result[ASSOCIATIONS] or ()]
    return Contribution({WORST_SLICES: _slicer(run).brief_search(strongest)})


def selected(run: FittedRun) -> Contribution | None:
    """A fold keeps a column if the model of any of its outputs or steps does."""
    if not run.setup.config.model.select_features:
        return None
    sources, folds = run.setup.task.schema.sources, Counter[str]()
    for fold in run.cv.folds:
        picks = [value for model in fold.models for name, value in model.facts() if name == "selected"]
        if not picks:  # a model that reads no column
            return None
        folds.update({sources[name] for pick in picks for name, is_kept in pick.items() if is_kept})
    columns = sorted(run.result.features.used, key=lambda name: -folds[name])
    return Contribution({SELECTED: {name: folds[name] / len(run.cv.folds) for name in columns}})


def effects(run: FittedRun) -> Contribution:
    return Contribution(report_effects(run.result, run.table, run.setup.task, run.predictor))


def _slicer(run: ScoredRun) -> TableSlicer:
    metric = run.setup.metric
    scorer = SliceScorer(out_of_fold_rows([fold.val for fold in run.cv.folds], metric), metric)
    return TableSlicer(run.table, run.setup.task.schema, scorer)


PRECHECKS = (check_slices,)
STAGES = (
    Stage("slices", ScoredRun, segments),
    Stage("slices", ScoredRun, named_slices),
    Stage("slices", FittedRun, worst_slices, level="standard"),
    Stage("selection", FittedRun, selected),
    Stage("effects", FittedRun, effects, level="standard"),
)
