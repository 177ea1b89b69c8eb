"""What MLflow is told of a run or a sweep."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from basefit.comparison import flatten
from basefit.config.words import spell
from basefit.decisions import threshold_note
from basefit.errors import encodable
from basefit.runs.files import json_line
from basefit.runs.final_run import FinalRun
from basefit.runs.folder import RESULT, RunFolder
from basefit.runs.result import RunRecord, RunResult
from basefit.runs.result_json import record_to_json
from basefit.runs.session import digest
from basefit.views.shared import shared_folder, shared_log
from basefit.views.summary import trust

# What every release of MLflow's server accepts.
MAX_KEY_LENGTH, MAX_VALUE_LENGTH = 250, 500
STATUS = {"ok": "FINISHED", "failed": "FAILED", "running": "KILLED"}


class SharedReports(Protocol):
    """Makes the HTML pages that are uploaded, from folders that hold no cell of the user's data."""

    def shared_report(self, folder: RunFolder) -> str: ...

    def shared_sweep_report(self, path: Path, jobs: Sequence[RunFolder]) -> str: ...


@dataclass
class TrackedRun:
    """One MLflow run. Sending it again brings that run up to date."""

    key: str
    name: str
    started: int  # in milliseconds, like `ended`
    status: str | None  # None keeps the status that it has
    ended: int | None = None
    parent: str | None = None  # the key of its sweep
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, list[float | None]] = field(default_factory=dict)  # a value for each step
    tags: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


def run_entry(folder: RunFolder, key: str, parent: str | None, reports: SharedReports) -> TrackedRun:
    """The entry of a run that has ended. One whose status is still `running` was stopped."""
    folder = shared_folder(folder)
    record = folder.record
    started, seconds = _milliseconds(record.created), (record.timings or {}).get("total", 0)
    entry = TrackedRun(
        key, _name(record), started, STATUS[record.status], started + int(1000 * seconds), parent
    )
    entry.params, entry.tags = _params(record), _tags(folder)
    if (config := folder.file("config.yaml")).exists():
        entry.files[config.name] = config.read_text(encoding="utf-8")
    entry.files[RESULT] = json_line(record_to_json(record))
    if isinstance(record, RunResult):
        entry.files["report.html"] = reports.shared_report(folder)
        if record.has_own_scores:
            entry.metrics = {_key(name): values for name, values in _metrics(record)}
        else:
            del entry.files[RESULT]
    elif (log := folder.file("run.log")).exists():
        entry.files[log.name] = shared_log(record, log.read_text(encoding="utf-8"))
    return entry


def sweep_entry(
    path: Path, key: str, jobs: Sequence[RunFolder], status: str | None, reports: SharedReports
) -> TrackedRun:
    """The parent of a sweep's runs. It has no scores: the best of many is not an estimate of anything."""
    started = min(_milliseconds(job.record.created) for job in jobs)
    entry = TrackedRun(key, encodable(path.resolve().name), started, status)
    entry.tags = {"basefit.kind": "sweep", "basefit.folder": _value(str(path.resolve()))}
    if status != "RUNNING":
        failed = sum(job.record.status == "failed" for job in jobs)
        entry.tags |= {"basefit.jobs": str(len(jobs)), "basefit.failed_jobs": str(failed)}
        if status != "KILLED":
            entry.files["report.html"] = reports.shared_sweep_report(path, list(map(shared_folder, jobs)))
    return entry


def _name(record: RunRecord) -> str:
    name = record.name or record.model
    if isinstance(record, FinalRun) and not record.name:
        return _value(f"{name}-final")
    return _value(name if record.job is None else f"{name}-{record.job}")


def _params(record: RunRecord) -> dict[str, str]:
    settings = flatten({name: group for name, group in record.plain_config.items() if name != "tracking"})
    return {_key(name): _value(value) for name, value in settings.items() if value not in (None, [])}


def _tags(folder: RunFolder) -> dict[str, str]:
    record = folder.record
    tags: dict[str, object] = {"kind": "run", "folder": str(folder.path.resolve()), "id": record.id}
    tags |= {"command": record.command, "error": record.error, "version": record.versions.get("basefit")}
    if isinstance(record, RunResult):
        tags |= {"task": record.task, "table": record.table.hash, "split": record.split.hash}
        if isinstance(record, FinalRun):
            tags |= {"kind": "final", "validated_as": record.final.parent_id}
        else:
            grave = dict.fromkeys(found.check for found in record.findings if found.level != "info")
            tags |= {"metric": record.metric, "verdict": record.verdict, "findings": ", ".join(grave)}
            tags |= {"trust": trust(record).text, "threshold": threshold_note(record)}
            tags["test"] = "opened" if record.test_opened else "sealed" if record.rows.test else "none"
            tags["test_looks"] = record.test_looks if record.test_opened else None
    named = {f"basefit.{name}": _value(value) for name, value in tags.items() if value}
    return named | ({"mlflow.source.git.commit": record.git.commit} if record.git else {})


def _metrics(result: RunResult) -> Iterator[tuple[str, list[float | None]]]:
    main, scores = result.metric, result.scores
    single = {f"{part}_{main}": getattr(scores, part) for part in ("train", "val", "dummy")}
    single |= {f"val_{main}_corrected": scores.val_corrected, "threshold": result.threshold}
    intervals = {"val": result.interval} | ({"test": result.test_interval} if result.test_opened else {})
    for part, interval in intervals.items():
        single |= {f"{part}_{name}": getattr(scored, part) for name, scored in result.metrics.items()}
        single |= dict(zip((f"{part}_{main}_low", f"{part}_{main}_high"), interval or (), strict=False))
    single |= {f"train_{name}": scored.train for name, scored in result.metrics.items()}
    series = {name: [value] for name, value in single.items()}
    series[f"fold_val_{main}"] = [fold.val for fold in result.folds]
    for name, values in series.items():
        defined = [value if value is not None and math.isfinite(value) else None for value in values]
        if any(value is not None for value in defined):
            yield name, defined


def _key(name: str) -> str:
    """MLflow refuses most punctuation. A name that had to change ends in a hash, so that no two meet."""
    allowed = re.sub(r"[^\w.\- ]", "_", name)
    if allowed == name and len(name) <= MAX_KEY_LENGTH:
        return name
    return f"{allowed[: MAX_KEY_LENGTH - 7]}-{digest(name)[:6]}"


def _value(value: object) -> str:
    text = encodable(value if isinstance(value, str) else spell(value))
    return text if len(text) <= MAX_VALUE_LENGTH else text[: MAX_VALUE_LENGTH - 3] + "..."


def _milliseconds(created: str) -> int:
    return int(1000 * datetime.fromisoformat(created).timestamp())
