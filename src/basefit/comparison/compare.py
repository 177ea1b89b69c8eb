"""Stored runs, sorted into tables that can be compared, and ranked by val."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd
from msgspec.structs import asdict

from basefit.comparison.baseline import judge_baseline
from basefit.comparison.by_dataset import across_tables
from basefit.comparison.changes import columns_moved_test_rows, with_changes
from basefit.comparison.entries import (
    Entry,
    averaged,
    entry_of,
    rescored,
    table_traits,
    with_row_sets,
    with_shared_errors,
)
from basefit.comparison.result import FORMAT, Comparison, Pick, Unfinished, check_pick
from basefit.comparison.settings import known_key, parse_condition, settings_of
from basefit.comparison.table import ranked_table, sort_runs
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, encodable
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult

# Runs whose predictions are resampled to correct for the pick: in all, and at least for each table.
MAX_RESAMPLED, MIN_RESAMPLED = 200, 50
FINAL = "final"
FRAME_COLUMNS = (
    *("run", "model", "label", "relation", "recommended", "train", "val", "val_corrected"),
    *("interval_low", "interval_high", "gap", "difference", "difference_low", "difference_high"),
    *("p_value", "paired", "verdict", "provisional", "errors", "seconds", "test", "val_test", "rank"),
    *("table", "metric", "standing"),
)


def compare_runs(
    folders: Sequence[RunFolder],
    *,
    metric: str | None = None,
    where: Sequence[str] = (),
    sort: str | None = None,
    reverse: bool = False,
    average: Sequence[str] = (),
    baseline: RunFolder | None = None,
    pick: Pick = "simplest",
) -> Comparison:
    """Rank the runs, in one table for each set whose scores are comparable.

    A run that cannot be read is listed, and stops nothing.
    """
    check_pick(pick)
    entries, unfinished = _read(_filtered(folders, where))
    reference = _with_baseline(entries, baseline) if baseline else None
    if metric:
        entries = _under_metric(entries, metric, unfinished)
    settings = [entry.settings for entry in entries]
    keys = [known_key(name, settings) for name in average] if entries else []
    if "model.name" in keys:
        raise BasefitError("Different models cannot be averaged. Name a key such as: --average seed")
    groups = [averaged(group, keys) if keys else group for group in _tables(entries)]
    share = MAX_RESAMPLED / max(1, sum(map(len, groups)))
    tables = [ranked_table(g, groups[0][0], max(MIN_RESAMPLED, round(share * len(g))), pick) for g in groups]
    for number, table in enumerate(tables):
        table.caveats.test_rows_moved = any(
            columns_moved_test_rows(groups[number][0], earlier[0]) for earlier in groups[:number]
        )
        table.caveats.unsuited_metric = metric if table.metric != metric else None
    if groups and (sort or reverse):
        sort_runs(tables, groups, sort or "val", reverse)
    judged = judge_baseline(reference, groups) if reference else None
    final = [run for run in unfinished if run.status == FINAL]
    unfinished = [run for run in unfinished if run.status != FINAL]
    ranks, scores = across_tables(groups)
    return Comparison(FORMAT, tables, unfinished, ranks, judged, final, scores)


def comparison_frame(comparison: Comparison) -> pd.DataFrame:
    """One row a finished run, with a column for each config key that differs."""
    rows = []
    for number, table in enumerate(comparison.tables, 1):
        for run in table.runs:
            row = asdict(run) | {"table": number, "metric": table.metric, "errors": " ".join(run.errors)}
            row["interval_low"], row["interval_high"] = run.interval
            row["difference_low"], row["difference_high"] = run.difference_interval
            row["recommended"] = run.run == table.recommended
            row = jsonable({name: row[name] for name in FRAME_COLUMNS} | run.differs)
            rows.append({encodable(k): encodable(v) if isinstance(v, str) else v for k, v in row.items()})
    frame = pd.DataFrame(rows, columns=None if rows else FRAME_COLUMNS)
    scores = ("train", "val", "val_corrected", "gap", "test", "val_test", "interval_low", "interval_high")
    frame = frame.astype(dict.fromkeys(scores, float))
    frame.attrs["unfinished"] = jsonable(comparison.unfinished)
    frame.attrs["final"] = jsonable(comparison.final)
    return frame


def _filtered(folders: Sequence[RunFolder], where: Sequence[str]) -> list[RunFolder]:
    if not where or not folders:
        return list(folders)
    settings = []
    for folder in folders:
        try:
            settings.append(settings_of(folder.record))
        except BasefitError:
            settings.append({})
    conditions = [parse_condition(text, settings) for text in where]
    passes = [
        bool(values) and all(condition.holds(values) for condition in conditions) for values in settings
    ]
    if not any(passes):
        raise BasefitError(f"No run has {' and '.join(where)}. Leave out --where to see what they have.")
    # A run that cannot be read might have matched, so it stays in sight.
    return [
        folder for folder, values, kept in zip(folders, settings, passes, strict=True) if kept or not values
    ]


def _read(folders: Sequence[RunFolder]) -> tuple[list[Entry], list[Unfinished]]:
    entries, unfinished = [], []
    for folder in folders:
        try:
            if isinstance(record := folder.record, RunResult) and record.why_not_comparable:
                unfinished.append(Unfinished(record.run, FINAL, record.why_not_comparable))
            elif isinstance(record, RunResult):
                _check_user_metric(entry := entry_of(folder))
                entries.append(entry)
            else:
                cause = record.error or "It is still running, or was killed."
                unfinished.append(Unfinished(record.run, record.status, cause, record.overrides))
        except BasefitError as error:
            unfinished.append(Unfinished(str(folder.path), "unreadable", str(error)))
    return entries, unfinished


def _check_user_metric(entry: Entry) -> None:
    if "." in entry.metric_name:
        try:
            metric = entry.metric
        except BasefitError:
            return  # out of reach from here; the stored scores still rank
        user_code = entry.result.user_code
        metric.check_unchanged(user_code.metric if user_code else None, entry.run)


def _with_baseline(entries: list[Entry], baseline: RunFolder) -> RunFolder:
    """Adds the baseline to the entries unless it is there, and returns it as they name it."""
    path = baseline.path.resolve()
    for entry in entries:
        if entry.members[0].folder.path.resolve() == path:
            return entry.members[0].folder
    added, unfinished = _read([baseline])
    if unfinished:
        raise BasefitError(f"The baseline {baseline.path} has no score. {unfinished[0].error}")
    entries += added
    return baseline


def _under_metric(entries: Sequence[Entry], name: str, unfinished: list[Unfinished]) -> list[Entry]:
    """The entries, rescored by this metric where it suits them. Unreadable ones go to `unfinished`."""
    metrics: dict[tuple[Outcome, str], Metric | BasefitError] = {}
    changed = []
    for entry in entries:
        outcome, costs = entry.result.heads[0].outcome, entry.result.config.evaluation.costs
        if (key := (outcome, repr(costs))) not in metrics:
            try:
                metrics[key] = find_metric(name, outcome, costs=costs)
            except BasefitError as error:
                metrics[key] = error
        metric = metrics[key]
        try:
            changed.append(rescored(entry, metric) if isinstance(metric, Metric) else entry)
        except BasefitError as error:
            unfinished.append(Unfinished(entry.run, "unreadable", str(error)))
    refusals = [result for result in metrics.values() if isinstance(result, BasefitError)]
    if refusals and len(refusals) == len(metrics):
        raise refusals[0]
    return changed


def _tables(entries: Sequence[Entry]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in with_row_sets(entries):
        groups[tuple(table_traits(entry).values())].append(entry)
    return [with_changes(with_shared_errors(group)) for group in groups.values()]
