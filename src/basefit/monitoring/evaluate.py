"""A run on rows that came later: its score beside val, the rows it has seen, and the columns that moved."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from basefit.data.columns import label_key, missing_labels
from basefit.data.frames import TableLike, frame_or_path
from basefit.data.roles import Roles
from basefit.data.samples import Head
from basefit.data.schema import Schema, typed_features
from basefit.data.table import Table
from basefit.data.task import heads_at
from basefit.data.values.labels import as_text
from basefit.diagnosis.gap_noise import ByFold, MeasuredGap, as_validated, measure_gap
from basefit.errors import BasefitError, count
from basefit.evaluation.intervals import bootstrap_interval, resampling_units
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.monitoring.baselines import better_baselines, decision_scores
from basefit.monitoring.drift import Period, importances, moved_columns
from basefit.monitoring.later_noise import outlier_rows, with_few_units
from basefit.monitoring.later_rows import LaterRows, read_later_rows
from basefit.monitoring.result import ColumnDrift, MonitoringResult, OutlierRow
from basefit.monitoring.seen import LEARNED, SEALED, seen_rows
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.predictor import Predictor, load_predictor
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.user_code.copies import with_run_code
from basefit.splitting.copies import find_copies
from basefit.splitting.same_rows.chance import FRESH
from basefit.splitting.same_rows.match import FoundRows

# Sealed rows would water down what fresh ones say, so they are scored only beside fewer than these.
MIN_FRESH = 20
# So many sealed rows among fresh ones may be a source's own repeats, and are no look.
STRAY_ROWS = 2
# The noise is measured on at most so many of the new rows.
MAX_DEALT = 30_000
MAX_NAMED = 5
# The noise is at least this part of the shorter arm of the new score's 95% interval: one-sided, 3.5%.
OWN_NOISE = 0.92


def evaluate(folder: RunFolder, rows: TableLike) -> dict[str, Any]:
    """What `basefit evaluate --json` prints."""
    return dict(jsonable(evaluate_stored(folder, rows)))


@with_run_code
def evaluate_stored(folder: RunFolder, rows: TableLike, progress: Progress = silent) -> MonitoringResult:
    stored, result = StoredRun(folder, progress), folder.finished
    predictor, notes = load_predictor(stored)
    stored.setup.metric.check_unchanged(result.user_code.metric, result.run)
    joined, changed = predictor.joined.found
    source = frame_or_path(rows, "The rows to evaluate on")
    with predictor.code_in_place():
        later = _with_copies(read_later_rows(source, stored.table, predictor.schema, joined))
    seen = _seen(stored, later)
    origin = seen.origin

    counted = origin == FRESH
    sealed = (origin == SEALED) & later.labelled & (result.final is None)
    if (counted & later.labelled).sum() < min(MIN_FRESH, sealed.sum()):
        counted |= sealed
    scored = later.rows[counted & later.labelled]
    # The cells that were changed in an old row are news about their columns.
    counted |= seen.edited
    drift, target_drift = _drift(stored, predictor, later, later.rows[counted], scored)
    errors = [f"The run's audit found an error. {f.message}" for f in result.findings if f.level == "error"]
    known = _of_known_groups(stored, later.table, scored)
    warnings = (*errors, *notes, *changed, *later.notes, *_known_groups_note(stored, int(known.sum())))
    found = MonitoringResult(
        run=str(folder.path),
        metric=result.metric,
        greater_is_better=result.greater_is_better,
        val=result.scores.val,
        val_interval=result.interval,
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
    if np.isin(later.rows[sealed], scored).any() or sealed.sum() > _sealed_by_copying(stored, len(origin)):
        # The look is logged before there is a score, so a crash cannot give a free one.
        test_set = SealedRows(stored.table, stored.parts[1])
        test_set.log_look(folder.outputs, result)
        found.test_looks = test_set.count_looks(folder.outputs, result.table.target_hash)
    if len(scored):
        new_groups = copy(found)
        _add_score(found, stored, predictor, later, scored)
        if known.any() and found.relation != "worse":
            # Known groups are easier than val's new ones, so they can show a loss but never a gain.
            if (~known).sum() >= MIN_FRESH:
                _add_score(new_groups, stored, predictor, later, scored[~known])
            if new_groups.relation:
                found.relation, found.gap, found.noise = new_groups.relation, new_groups.gap, new_groups.noise
                found.score_of_new_groups = new_groups.score
            elif found.relation == "better":
                found.relation = "same"
    return found


def _with_copies(later: LaterRows) -> LaterRows:
    """A row that the file repeats is no more evidence than one."""
    if later.replaces is not None:
        return later
    codes = find_copies(later.table, later.rows).codes
    return replace(later, roles=replace(later.roles, copy=later.rows if codes is None else codes))


def _seen(stored: StoredRun, later: LaterRows) -> FoundRows:
    table, config = stored.table, stored.table.config
    blank = [missing_labels(table.frame[name], config.dataset) for name in config.target_columns]
    part = np.where(np.all(blank, axis=0), FRESH, LEARNED)
    part[stored.parts[1]] = SEALED
    if later.replaces is not None:
        origin = np.where(later.replaces < 0, FRESH, part[later.replaces])
        return FoundRows(origin, np.zeros(len(origin), bool))
    return seen_rows(table, part, stored.seal.roles.copy, later.table)


def _sealed_by_copying(stored: StoredRun, rows: int) -> float:
    """A source that repeats its rows repeats some sealed ones too. This is the most to expect."""
    codes, sealed = stored.seal.roles.copy, len(stored.parts[1])
    repeated = 0 if codes is None else pd.Series(codes).duplicated(keep=False).mean()
    expected = repeated * rows * sealed / len(stored.table.frame)
    return float(min(2 * expected + STRAY_ROWS, sealed / 2, rows / 2))


def _of_known_groups(stored: StoredRun, later: Table, scored: np.ndarray) -> np.ndarray:
    dataset = stored.table.config.dataset
    if not dataset.group or dataset.melt.columns:
        return np.zeros(len(scored), bool)
    learned = stored.setup.task.heads[0].samples.row
    rows = np.union1d(learned, stored.parts[1]) if stored.folder.finished.final else learned
    groups = label_key(stored.table.frame[dataset.group].iloc[rows]).dropna()
    return label_key(later.frame[dataset.group].iloc[scored]).isin(groups).to_numpy()


def _known_groups_note(stored: StoredRun, rows: int) -> list[str]:
    note = (
        f"The run learned from the {stored.table.config.dataset.group!r} of {count(rows, 'scored row')}. "
        "Val was scored on new groups, so those rows can make the verdict worse, but never better."
    )
    return [note] if rows else []


def _unseen_group_size(stored: StoredRun, later: LaterRows) -> float:
    """Where the rows do not name their groups, each may stand for as many rows as one of the run's does."""
    name, group = stored.table.config.dataset.group, stored.setup.task.heads[0].samples.group
    if group is None or later.frame[name].notna().any():
        return 1.0
    return float(min(np.bincount(group)[group].mean(), len(later.rows)))


def _add_score(
    found: MonitoringResult, stored: StoredRun, predictor: Predictor, later: LaterRows, scored: np.ndarray
) -> None:
    heads = heads_at(later.table, predictor.schema, scored, later.roles)[0]
    result, metric = stored.folder.finished, stored.setup.metric
    if empty := [head for head in heads if not len(head.samples)]:
        lacks = (
            f"a past for step {empty[0].name}"
            if result.kind.needs_history
            else f"a label in {empty[0].name!r}"
        )
        raise BasefitError(f"None of the rows that are new to the run has {lacks}. Add rows that do.")
    val = stored_predictions(stored.folder)
    # Given one fold, this is the whole model, as `predict` uses it.
    whole = as_validated(stored.setup, heads, predictor.models, val[:1])[0]
    predictions = [replace(p, threshold=cut) for p, cut in zip(whole, predictor.thresholds, strict=True)]
    found.scored_rows = len(np.unique(np.concatenate([p.row for p in predictions])))
    if np.isnan(score := metric.over(predictions)):
        return
    widening = np.sqrt(_unseen_group_size(stored, later))
    ends = bootstrap_interval(metric, predictions)
    if widening > 1:
        lowest, highest = sorted(
            sign * np.inf if end is None else end
            for end, sign in ((metric.worst, -metric.sign), (metric.perfect, metric.sign))
        )
        low, high = np.clip(score + widening * (np.array(ends) - score), lowest, highest).tolist()
        ends = low, high
    found.score, found.interval = score, None if np.isnan(ends).any() else ends
    found.beaten_by = better_baselines(stored.setup, result, heads, predictions, widening)
    found.decision = tuple(decision_scores(result, predictions, widening))
    if any(rule.lost_on_val for rule in found.beaten_by) or any(own.worse for own in found.decision):
        found.relation = "worse"
    wild = outlier_rows(val, predictions)
    tame = [p.take(np.flatnonzero(~np.isin(p.row, wild))) for p in predictions]
    measured = _measured(stored, predictor, val, heads, tame)
    if widening > 1:
        measured = MeasuredGap(measured.gap, measured.noise * widening)
    elif found.interval and not (len(wild) or result.config.dataset.group or result.config.dataset.time):
        # Where the target has moved, any mix of val and new rows has a steadier R² than either.
        measured = replace(
            measured, noise=max(measured.noise, OWN_NOISE * min(abs(score - end) for end in ends))
        )
    if len(wild):
        # They count in the gap, but may not widen the noise that would excuse them.
        found.outlier_rows, found.score_without_wild = len(wild), (without := metric.over(tame))
        found.wildest = tuple(_wild_row(later, predictions, row) for row in wild[:MAX_NAMED])
        gap = measured.gap + metric.sign * (without - score)
        measured = MeasuredGap(gap, measured.noise, measured.in_most_rows and gap * measured.gap > 0)
    if found.val is None or np.isnan(measured.gap + measured.noise):
        return
    if (corrected := result.scores.val_corrected) is not None and measured.gap > 0:
        # The best of many trials was lucky on val, and to lose that luck is no decline.
        measured = replace(measured, gap=max(0.0, measured.gap - metric.sign * (found.val - corrected)))
    found.gap, found.noise = measured.gap, measured.noise
    if found.relation:
        return
    if _differs(measured, metric.sign * (found.val - score), heads[0].outcome.has_classes):
        found.relation = "worse" if measured.gap > 0 else "better"
    elif measured.gap <= 0 or metric.worst is None or measured.noise < abs(found.val - metric.worst):
        found.relation = "same"


def _measured(
    stored: StoredRun, predictor: Predictor, val: ByFold, heads: Sequence[Head], kept: Sequence[Predictions]
) -> MeasuredGap:
    setup = _for_later_rows(stored.setup, stored.folder.finished.final is not None)
    heads = [replace(head, samples=head.samples.at(p.row)) for head, p in zip(heads, kept, strict=True)]
    heads = _sampled(stored.setup, heads)
    measured = measure_gap(setup, val, as_validated(setup, heads, predictor.models, val), heads)
    return with_few_units(measured, setup, val, heads, kept)


def _wild_row(later: LaterRows, predictions: Sequence[Predictions], row: int) -> OutlierRow:
    pairs = ((p.y[at], p.values[at]) for p in predictions for at in np.flatnonzero(p.row == row))
    actual, predicted = max(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    dataset, cells = later.table.config.dataset, later.table.frame.iloc[[row]]
    keys = [dataset.id] if later.replaces is None else [*dataset.series, dataset.time]
    known = {name: as_text(cells[name]).iloc[0] for name in keys if name and name in cells}
    names = {name: value for name, value in known.items() if pd.notna(value)}
    return OutlierRow(int(np.searchsorted(later.rows, row)) + 1, names, float(actual), float(predicted))


def _differs(measured: MeasuredGap, plain_gap: float, has_classes: bool) -> bool:
    # The errors of classes also move with the classes' shares, which need not touch the metric.
    beyond = measured.in_score if has_classes else measured.beyond_noise
    return bool(beyond and measured.gap * plain_gap > 0)


def _for_later_rows(setup: Setup, final: bool) -> Setup:
    """Unlike a test set, they were not drawn class by class, and may hold copies where the table has none."""
    config = setup.config
    config = replace(config, splitter=replace(config.splitter, stratify=False))
    if final:
        config = replace(config, evaluation=replace(config.evaluation, predictor="refit"))
    heads = tuple(
        replace(head, samples=replace(head.samples, copy=head.samples.row))
        if head.samples.copy is None
        else head
        for head in setup.task.heads
    )
    return replace(setup, config=config, task=replace(setup.task, heads=heads))


def _sampled(setup: Setup, heads: Sequence[Head]) -> list[Head]:
    """Whole units of the rows, with times that follow the run's own."""
    first, earlier = heads[0].samples, setup.task.heads[0].samples.time
    units = first.row if (own := resampling_units(first)) is None else own
    distinct = np.random.default_rng(0).permutation(np.unique(units))
    kept = first.row[np.isin(units, distinct[: max(MIN_FRESH, len(distinct) * MAX_DEALT // len(units))])]
    samples = [head.samples.at(kept) if len(kept) < len(first) else head.samples for head in heads]
    if earlier is not None and not setup.task.kind.needs_history:
        samples = [replace(own, time=own.time + earlier.max() + 1) for own in samples]
    return [replace(head, samples=own) for head, own in zip(heads, samples, strict=True)]


def _drift(
    stored: StoredRun,
    predictor: Predictor,
    later: LaterRows,
    counted: np.ndarray,
    scored: np.ndarray,
) -> tuple[tuple[ColumnDrift, ...], tuple[ColumnDrift, ...]]:
    """Of the features, those that matter most first; and of the targets. No sealed row is a reference."""
    setup, schema, roles = stored.setup, later.table.stored, stored.seal.roles
    assert schema
    learned = setup.task.rows
    now = _period(later.table, schema, later.roles, counted)
    if (size := round(_unseen_group_size(stored, later))) > 1:
        now = replace(now, unit=np.arange(len(counted)) // size)
    features = moved_columns(_period(stored.table, schema, roles, learned), now)
    inputs, built = setup.task.heads[0].samples.inputs, {moved.column: list[str]() for moved in features}
    for name in inputs.X:
        built.get(predictor.schema.sources.get(name, name), []).append(name)
    importance = importances(predictor.models[0], inputs, built, setup.config.dataset.segment)
    for moved in features:
        moved.importance = importance[moved.column]
    targets = moved_columns(
        _period(stored.table, schema, roles, learned, of_targets=True),
        _period(later.table, schema, later.roles, scored, of_targets=True),
    )
    return tuple(sorted(features, key=lambda own: (-(own.importance or 0), -own.size))), tuple(targets)


def _period(table: Table, schema: Schema, roles: Roles, rows: np.ndarray, of_targets: bool = False) -> Period:
    frame, dataset, own = table.frame.iloc[rows], table.config.dataset, roles.at(rows)
    unit = own.group if own.group is not None else own.copy if own.copy is not None else rows
    if not of_targets:
        types = {name: column for name, column in schema.types.items() if name != dataset.time}
        return Period(typed_features(replace(schema, types=types), frame)[0], unit, own.time)
    columns = {}
    for target in schema.targets:
        outcome, values = target.outcome, target.values(frame[target.outcome.column], dataset)
        names = pd.Series(values).map(dict(enumerate(outcome.names)) | {-1: "another class"})
        columns[outcome.column] = values if target.number else names.astype("category")
    return Period(pd.DataFrame(columns), unit, own.time)
