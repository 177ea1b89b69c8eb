"""The fields of `result.json` that describe a job and its table. docs/run-folder.md explains them."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.compose import Job
from basefit.config.user_code import source_hash
from basefit.config.validate import plain
from basefit.config.words import command
from basefit.data.schema import stray_notes
from basefit.data.strays import MOST_STRAYS
from basefit.data.table import Table
from basefit.errors import BasefitError, encodable
from basefit.evaluation.setup import Setup
from basefit.findings import LEVELS, Finding
from basefit.pipeline.prepare import Prepared
from basefit.runs.files import FORMAT

LIBRARIES = (
    "basefit",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "catboost",
)
PASSWORD = re.compile(r"(://[^:/@\s]*:)\S*@")


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def without_passwords(value: Any) -> Any:
    """A study's database URL may hold one, and run folders get passed around."""
    if isinstance(value, dict):
        return {name: without_passwords(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_passwords(item) for item in value]
    return PASSWORD.sub(r"\1***@", value) if isinstance(value, str) else value


def require_storable(setting: Any, key: str = "") -> None:
    """Refuses a plain config that holds a lone surrogate, since no YAML file can."""
    if isinstance(setting, dict):
        for name, item in setting.items():
            require_storable([name, item], f"{key}.{name}" if key else name)
    elif isinstance(setting, list | tuple):
        for item in setting:
            require_storable(item, key)
    elif isinstance(setting, str) and encodable(setting) != setting:
        raise BasefitError(
            f"{key}={without_passwords(setting)} is not valid Unicode, so no config can hold it. "
            "It may be a name in another encoding than UTF-8. Rename it, or type it again."
        )


def job_fields(job: Job, path: Path, number: int | None = None) -> dict[str, Any]:
    """What is known before the table is read. `number` is the job's place in a sweep."""
    overrides = without_passwords(job.overrides)
    return {
        "format": FORMAT,
        "run": str(path),
        "status": "running",
        "id": Path(os.path.relpath(path, job.config.outputs)).as_posix(),
        "outputs": os.path.relpath(job.config.outputs, path),
        "name": job.config.name,
        "model": job.config.model.name,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "sweep": None if number is None else path.parent.name,
        "job": number,
        "overrides": overrides,
        "flags": job.flags,
        "command": command("run", *job.flags, *overrides),
        "config": without_passwords(plain(job.config)),
        "versions": versions(),
    }


def user_code(setup: Setup) -> dict[str, str | None]:
    """What tells this version of the user's own metric and estimator from an edited one."""
    return {"metric": setup.metric.fingerprint, "estimator": source_hash(setup.config.model.estimator)}


def table_fields(prepared: Prepared) -> dict[str, Any]:
    table, split, setup = prepared.table, prepared.split, prepared.setup
    task, first = setup.task, setup.folds[0]
    outcome, sealed = task.heads[0].outcome, table.frame.iloc[split.test]
    return {
        "config": without_passwords(plain(table.config)),
        "task": task.kind,
        "positive": None if outcome.positive is None else outcome.names[outcome.positive],
        "metric": setup.metric.name,
        "rows": {
            "total": len(table.frame),
            "train": len(first.train),
            "val": len(first.val),
            "test": len(split.test),
        },
        "features": {"used": task.schema.used, "excluded": task.schema.excluded},
        "table": {
            "hash": table.hash,
            "source": table.source,
            "given_test": table.given_test,
            "target_hash": target_hash(table),
            "test_hash": _hash_of([np.sort(split.test)]),
            "notes": table.notes,
            "sealed_notes": stray_notes(task.schema, sealed, MOST_STRAYS * len(table.frame)),
        },
        "split": {
            "method": split.method,
            "description": split.description,
            "hash": _hash_of(rows for fold in setup.folds for rows in (fold.train, fold.val)),
            "repeats": [fold.repeat for fold in setup.folds],
            "val_over_train": setup.val_over_train,
            "time_ordered": setup.time_ordered,
            "strata": split.strata,
            "make_up": _make_up(prepared),
        },
    }


def _make_up(prepared: Prepared) -> dict[str, dict[str, Any]]:
    """Train and val of the fold that the strata describe. The test rows are not read."""
    setup, dataset = prepared.setup, prepared.table.config.dataset
    head, fold = setup.task.heads[0], setup.folds[-1 if setup.time_ordered else 0]
    samples, parts = head.samples, {}
    for part, rows in (("train", fold.train), ("val", fold.val)):
        own = samples.positions(rows)
        facts: dict[str, Any] = {"rows": len(rows)}
        if len(own) and not head.outcome.has_classes:
            y = samples.y[own]
            facts |= {"mean": y.mean(), "sd": y.std(), "lowest": y.min(), "highest": y.max()}
        if samples.group is not None:
            facts["groups"] = len(np.unique(samples.group[own]))
        if len(own) and samples.time is not None:
            ends = samples.row[own[[samples.time[own].argmin(), samples.time[own].argmax()]]]
            facts["from"], facts["to"] = map(str, prepared.table.frame[dataset.time].iloc[ends])
        parts[part] = facts
    return parts


def target_hash(table: Table) -> str:
    """Of the target's values alone, so that no other change to the file resets the count of looks."""
    columns = [table.frame[name] for name in sorted(table.config.target_columns)]
    alike = [column.astype(float) if column.dtype.kind in "iuf" else column for column in columns]
    return _hash_of(pd.util.hash_pandas_object(column, index=False).to_numpy() for column in alike)


def ranked(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """Each finding once, the gravest first."""
    unique = {(finding.check, finding.message): finding for finding in findings}
    return [asdict(finding) for finding in sorted(unique.values(), key=lambda f: LEVELS.index(f.level))]


def _hash_of(arrays: Iterable[np.ndarray]) -> str:
    hashed = hashlib.sha256()
    for values in arrays:
        hashed.update(values.astype("<i8").tobytes() + b"|")
    return hashed.hexdigest()[:16]
