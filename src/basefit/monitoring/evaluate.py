"""A run on rows that came later: its score beside val, the rows it has seen, and the columns that moved."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from basefit.data.frames import TableLike, frame_or_path
from basefit.data.reading.named import Renamed, SqlQuery
from basefit.evaluation.setup import Progress, silent
from basefit.monitoring.drift_since_run import drift_since_run
from basefit.monitoring.groups import in_known_groups, known_groups_note
from basefit.monitoring.later_rows import LaterRows, read_later_rows
from basefit.monitoring.later_score import MIN_FRESH_ROWS, with_score
from basefit.monitoring.other_metric import under_metric
from basefit.monitoring.result import MonitoringResult
from basefit.monitoring.seen import sealed_rows_by_chance, seen_by_run
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.predictor import load_predictor
from basefit.runs.setup import check_goal
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.user_code.copies import with_run_code
from basefit.splitting.copies import find_copies
from basefit.splitting.growth import SEALED
from basefit.splitting.same_rows.chance import FRESH


def evaluate(
    folder: RunFolder,
    rows: TableLike,
    metric: str | None = None,
    costs: Mapping[str, Any] | None = None,
    goal: float | None = None,
) -> dict[str, Any]:
    """What `basefit evaluate --json` prints."""
    return dict(jsonable(evaluate_stored(folder, rows, silent, metric, costs, goal)))


@with_run_code
def evaluate_stored(
    folder: RunFolder,
    rows: "TableLike | SqlQuery | Renamed",
    progress: Progress = silent,
    metric: str | None = None,
    costs: Mapping[str, Any] | None = None,
    goal: float | None = None,
) -> MonitoringResult:
    """Scores the labelled rows that are new to the run, and finds the columns that drifted.

    `metric`, `costs` and `goal` stand in for the run's own. The model is not fitted again.
    """
    stored, result = StoredRun(folder, progress), folder.finished
    predictor, notes = load_predictor(stored)
    stored.setup.metric.check_unchanged(result.user_code.metric, result.run)
    stored = under_metric(stored, metric, costs)
    result, goal = stored.folder.finished, stored.setup.config.evaluation.goal if goal is None else goal
    check_goal(goal, stored.setup.metric)
    joined, changed = predictor.joined.found
    source = rows if isinstance(rows, SqlQuery | Renamed) else frame_or_path(rows, "The rows to evaluate on")
    with predictor.code_in_place():
        later = _with_duplicates_grouped(read_later_rows(source, stored.table, predictor.schema, joined))
    seen = seen_by_run(stored, later)
    origin = seen.origin

    # Sealed rows would water down what fresh ones say, so they are scored only where those are few.
    counted = origin == FRESH
    sealed = (origin == SEALED) & later.labelled & (not result.learned_from_test_rows)
    if (counted & later.labelled).sum() < min(MIN_FRESH_ROWS, sealed.sum()):
        counted |= sealed
    scored = later.rows[counted & later.labelled]
    # The cells that were changed in an old row are news about their columns.
    counted |= seen.edited
    drift, target_drift = drift_since_run(stored, predictor, later, later.rows[counted], scored)
    errors = [f"The run's audit found an error. {f.message}" for f in result.findings if f.level == "error"]
    known = in_known_groups(stored, later.table, scored)
    warnings = (*errors, *notes, *changed, *later.notes, *known_groups_note(stored, int(known.sum())))
    found = MonitoringResult(
        run=str(folder.path),
        metric=result.metric,
        greater_is_better=result.greater_is_better,
        val=result.scores.val,
        val_interval=result.interval,
        goal=goal,
        rows=len(origin),
        scored_rows=0,
        unlabelled_rows=int((~later.labelled).sum()),
        seen_rows=int((origin != FRESH).sum()),
        sealed_rows=int((origin == SEALED).sum()),
        known_group_rows=int(known.sum()),
        drift_rows=int(counted.sum()),
        drift=drift,
        target_drift=target_drift,
        warnings=tuple(dict.fromkeys(warnings)),
    )
    if np.isin(later.rows[sealed], scored).any() or sealed.sum() > sealed_rows_by_chance(stored, len(origin)):
        # The look is logged before there is a score, so a crash cannot give a free one.
        test_set = SealedRows(stored.table, stored.parts[1])
        test_set.log_look(folder.outputs, result)
        found.test_looks = test_set.count_looks(folder.outputs, result.table.target_hash)
    if not len(scored):
        return found
    score = partial(with_score, found, stored, predictor, later)
    found = score(scored)
    if goal is not None and found.score is not None:
        found.meets_goal = bool(result.sign * (found.score - goal) >= 0)
    if known.any() and found.relation != "worse":
        _judge_by_new_groups(found, score(scored[~known]) if (~known).sum() >= MIN_FRESH_ROWS else None)
    return found


def _judge_by_new_groups(found: MonitoringResult, of_new_groups: MonitoringResult | None) -> None:
    """Known groups are easier than val's new ones, so they can show a loss but never a gain."""
    if of_new_groups and of_new_groups.relation:
        found.relation, found.gap, found.noise = (
            of_new_groups.relation,
            of_new_groups.gap,
            of_new_groups.noise,
        )
        found.score_of_new_groups = of_new_groups.score
    elif found.relation == "better":
        found.relation = "same"


def _with_duplicates_grouped(later: LaterRows) -> LaterRows:
    """A row that the file repeats is no more evidence than one."""
    if later.replaces is not None:
        return later
    codes = find_copies(later.table, later.rows).codes
    return replace(later, roles=replace(later.roles, copy=later.rows if codes is None else codes))
