"""Stored runs, sorted into tables that can be compared, and ranked by val."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from basefit.comparison.baseline import judge_baseline
from basefit.comparison.entries import Entry, averaged, entry_of, rescored, table_traits, with_shared_errors
from basefit.comparison.settings import known_key, parse_condition, settings_of
from basefit.comparison.table import mean_ranks, sort_runs, table_document
from basefit.errors import BasefitError, encodable
from basefit.evaluation.metrics import Metric, find_metric
from basefit.runs.files import FORMAT, jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_outcomes

# Runs whose predictions are resampled to correct for the pick: in all, and at least for each table.
MOST_RESAMPLED, FEWEST_RESAMPLED = 200, 50
# What reading a result.json raises when its fields are there but hold something else.
MALFORMED = (KeyError, TypeError, ValueError, AttributeError, IndexError)
FRAME_COLUMNS = (
    *("run", "model", "label", "relation", "recommended", "train", "val", "val_corrected"),
    *("interval_low", "interval_high", "gap", "difference", "difference_low", "difference_high"),
    *("p_value", "paired", "verdict", "provisional", "errors", "seconds", "test", "val_test", "rank"),
    *("table", "metric"),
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
) -> dict[str, Any]:
    """The `compare --json` document. A run that cannot be read is listed, and stops nothing."""
    entries, unfinished = _read(_filtered(folders, where))
    reference = _with_baseline(entries, baseline) if baseline else None
    if metric:
        entries = _under_metric(entries, metric, unfinished)
    settings = [entry.settings for entry in entries]
    keys = [known_key(name, settings) for name in average] if entries else []
    if "model.name" in keys:
        raise BasefitError("Different models cannot be averaged. Name a key such as: --average seed")
    groups = [averaged(group, keys) if keys else group for group in _tables(entries)]
    share = MOST_RESAMPLED / max(1, sum(map(len, groups)))
    tables = [table_document(group, max(FEWEST_RESAMPLED, round(share * len(group)))) for group in groups]
    for table, group in zip(tables, groups, strict=True):
        table["apart"] = _apart(group[0], groups[0][0])
        if metric and table["metric"] != metric:
            table["notes"].append(f"{metric} does not suit this target, so it keeps {table['metric']}.")
    if groups and (sort or reverse):
        sort_runs(tables, groups, sort or "val", reverse)
    document = {
        "format": FORMAT,
        "tables": tables,
        "unfinished": unfinished,
        "mean_ranks": mean_ranks(groups),
    }
    return jsonable(document | {"baseline": judge_baseline(reference, groups) if reference else None})


def comparison_frame(document: dict[str, Any]) -> pd.DataFrame:
    """One row a finished run, with a column for each config key that differs."""
    rows = []
    for number, table in enumerate(document["tables"], 1):
        for run in table["runs"]:
            row = run | {"table": number, "metric": table["metric"], "errors": " ".join(run["errors"])}
            row["interval_low"], row["interval_high"] = run["interval"]
            row["difference_low"], row["difference_high"] = run["difference_interval"]
            row["recommended"] = run["run"] == table["recommended"]
            row = {name: row[name] for name in FRAME_COLUMNS} | run["differs"]
            rows.append({encodable(k): encodable(v) if isinstance(v, str) else v for k, v in row.items()})
    frame = pd.DataFrame(rows, columns=None if rows else FRAME_COLUMNS)
    scores = ("train", "val", "val_corrected", "gap", "test", "val_test", "interval_low", "interval_high")
    frame = frame.astype(dict.fromkeys(scores, float))
    frame.attrs["unfinished"] = document["unfinished"]
    return frame


def _filtered(folders: Sequence[RunFolder], where: Sequence[str]) -> list[RunFolder]:
    if not where or not folders:
        return list(folders)
    settings = []
    for folder in folders:
        try:
            settings.append(settings_of(folder.result))
        except (BasefitError, *MALFORMED):
            settings.append({})
    conditions = [parse_condition(text, settings) for text in where]
    passes = [bool(own) and all(condition.holds(own) for condition in conditions) for own in settings]
    if not any(passes):
        raise BasefitError(f"No run has {' and '.join(where)}. Leave out --where to see what they have.")
    # A run that cannot be read might have matched, so it stays in sight.
    return [folder for folder, own, kept in zip(folders, settings, passes, strict=True) if kept or not own]


def _read(folders: Sequence[RunFolder]) -> tuple[list[Entry], list[dict[str, Any]]]:
    entries, unfinished = [], []
    for folder in folders:
        try:
            result = folder.result
            if result["status"] == "ok":
                entry = entry_of(folder)
                table_traits(entry)
                _check_own_metric(entry)
                entries.append(entry)
            else:
                cause = result.get("error") or "It is still running, or was killed."
                unfinished.append(_unfinished(folder, result["status"], cause, result.get("overrides") or []))
        except BasefitError as error:
            unfinished.append(_unfinished(folder, "unreadable", str(error)))
        except MALFORMED as error:
            cause = f"{folder.file('result.json')} is damaged ({error!r}). Run it again."
            unfinished.append(_unfinished(folder, "unreadable", cause))
    return entries, unfinished


def _check_own_metric(entry: Entry) -> None:
    if "." in entry.metric_name:
        try:
            metric = entry.metric
        except BasefitError:
            return  # out of reach from here; the stored scores still rank
        metric.check_unchanged(entry.result.get("user_code", {}).get("metric"), entry.result["run"])


def _unfinished(folder: RunFolder, status: str, cause: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    return {"run": str(folder.path), "status": status, "error": cause, "overrides": overrides}


def _with_baseline(entries: list[Entry], baseline: RunFolder) -> RunFolder:
    """Adds the baseline to the entries unless it is there, and returns it as they name it."""
    path = baseline.path.resolve()
    for entry in entries:
        if entry.members[0].folder.path.resolve() == path:
            return entry.members[0].folder
    found, unfinished = _read([baseline])
    if unfinished:
        raise BasefitError(f"The baseline {baseline.path} has no score. {unfinished[0]['error']}")
    entries += found
    return baseline


def _under_metric(entries: Sequence[Entry], name: str, unfinished: list[dict[str, Any]]) -> list[Entry]:
    metrics: dict[Any, Metric | BasefitError] = {}
    changed = []
    for entry in entries:
        outcome = stored_outcomes(entry.result)[0]
        if outcome not in metrics:
            try:
                metrics[outcome] = find_metric(name, outcome)
            except BasefitError as error:
                metrics[outcome] = error
        metric = metrics[outcome]
        try:
            changed.append(rescored(entry, metric) if isinstance(metric, Metric) else entry)
        except BasefitError as error:
            unfinished.append(_unfinished(entry.members[0].folder, "unreadable", str(error)))
    refusals = [found for found in metrics.values() if isinstance(found, BasefitError)]
    if refusals and len(refusals) == len(metrics):
        raise refusals[0]
    return changed


def _tables(entries: Sequence[Entry]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(table_traits(entry).values())].append(entry)
    return [with_shared_errors(group) for group in groups.values()]


def _apart(entry: Entry, first: Entry) -> list[str]:
    """Why a table is not part of the first."""
    own, other = table_traits(entry), table_traits(first)
    differing = [trait for trait in own if own[trait] != other[trait]]
    return ["data"] if "data" in differing else differing
