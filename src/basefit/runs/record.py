"""The fields of `result.json` that describe a job and its table."""

import hashlib
import os
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.config.compose import Job
from basefit.config.passwords import without_passwords
from basefit.config.user_code import source_hash
from basefit.config.validate import plain
from basefit.config.words import command
from basefit.data.schema import stray_notes
from basefit.data.strays import MAX_STRAYS
from basefit.data.table import Table
from basefit.errors import BasefitError, encodable
from basefit.evaluation.setup import Setup
from basefit.findings import LEVELS, Finding
from basefit.runs.files import json_format
from basefit.runs.folder import RESULT
from basefit.runs.git import git_state
from basefit.runs.prepare import Prepared
from basefit.runs.result import (
    FeatureTypes,
    MakeUp,
    PreparedRun,
    RowCounts,
    RunRecord,
    SplitFacts,
    Stratum,
    TableFacts,
    UserCode,
)
from basefit.runs.session import Session
from basefit.runs.versions import versions


def require_storable(setting: object, key: str = "") -> None:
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


def job_record(job: Job, path: Path, number: int | None = None) -> RunRecord:
    """What is known before the table is read. `number` is the job's place in a sweep."""
    overrides = tuple(without_passwords(job.overrides))
    name = Path(os.path.relpath(path, job.config.outputs)).as_posix()
    # The ledger counts looks by id, and a folder that the user chose may be used again.
    chosen = job.hydra.folder or job.hydra.subdir
    return RunRecord(
        format=json_format(RESULT).number,
        run=str(path),
        status="running",
        id=f"{name}@{secrets.token_hex(4)}" if chosen else name,
        outputs=os.path.relpath(job.config.outputs, path),
        name=job.config.name,
        model=job.config.model.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        sweep=None if number is None else path.parent.name,
        job=number,
        overrides=overrides,
        flags=job.flags,
        command=command("run", *job.flags, *overrides),
        plain_config=without_passwords(plain(job.config)),
        versions=versions(),
        git=git_state(),
    )


def user_code(setup: Setup) -> UserCode:
    """The hashes of the code that the config names by dotted path."""
    model, dataset = setup.config.model, setup.config.dataset
    return UserCode(
        setup.metric.fingerprint, *map(source_hash, (model.estimator, dataset.prepare, model.transformer))
    )


def prepared_record(record: RunRecord, prepared: Prepared, session: Session) -> PreparedRun:
    """The job's record, with what is known once its table is read and split."""
    table, setup, first = prepared.table, prepared.setup, prepared.setup.folds[0]
    schema, outcome = setup.task.schema, setup.task.heads[0].outcome
    facts, split = session.remember(
        "facts", prepared.key, lambda: (_table_facts(prepared), _split_facts(prepared))
    )
    return PreparedRun.extending(
        record,
        plain_config=without_passwords(plain(table.config)),
        task=schema.kind.name,
        positive=None if outcome.positive is None else outcome.names[outcome.positive],
        metric=setup.metric.name,
        rows=RowCounts(len(table.frame), len(first.train), len(first.val), len(prepared.split.test)),
        features=FeatureTypes(schema.used, schema.excluded),
        table=facts,
        split=split,
        user_code=user_code(setup),
        from_frame=session.data is not None,
    )


def _table_facts(prepared: Prepared) -> TableFacts:
    table, test = prepared.table, prepared.split.test
    strays = stray_notes(prepared.setup.task.schema, table.frame.iloc[test], MAX_STRAYS * len(table.frame))
    return TableFacts(
        hash=table.hash,
        source=table.source,
        given_test=table.given_test,
        target_hash=_target_hash(table),
        test_hash=_hash_of([np.sort(test)]),
        notes=tuple(table.notes),
        sealed_notes=tuple(strays),
        base_hash=table.base_hash,
        columns=table.column_hashes,
        joined={name: other.hash for name, other in table.joined.items()} or None,
        place=table.place,
    )


def _split_facts(prepared: Prepared) -> SplitFacts:
    split, setup = prepared.split, prepared.setup
    fold = setup.folds[-1 if setup.time_ordered else 0]  # the one that the strata describe
    return SplitFacts(
        method=split.method,
        description=split.description,
        hash=_hash_of(rows for fold in split.whole_folds for rows in (fold.train, fold.val)),
        repeats=tuple(fold.repeat for fold in setup.folds),
        val_over_train=setup.val_over_train,
        time_ordered=setup.time_ordered,
        strata=tuple(Stratum(**shares) for shares in split.strata),
        make_up={"train": _make_up(prepared, fold.train), "val": _make_up(prepared, fold.val)},
    )


def _make_up(prepared: Prepared, rows: np.ndarray) -> MakeUp:
    head, facts = prepared.setup.task.heads[0], MakeUp(len(rows))
    samples, at = head.samples, head.samples.positions(rows)
    if len(at) and not head.outcome.has_classes:
        y = samples.y[at]
        facts.mean, facts.sd, facts.lowest, facts.highest = y.mean(), y.std(), y.min(), y.max()
    if samples.group is not None:
        facts.groups = len(np.unique(samples.group[at]))
    if len(at) and samples.time is not None and prepared.table.config.dataset.time:
        ends = samples.row[at[[samples.time[at].argmin(), samples.time[at].argmax()]]]
        facts.start, facts.end = map(str, prepared.table.frame[prepared.table.config.dataset.time].iloc[ends])
    return facts


def _target_hash(table: Table) -> str:
    """Of the target's values alone, so that no other change to the file resets the count of looks."""
    columns = [table.frame[name] for name in sorted(table.config.target_columns)]
    alike = [column.astype(float) if column.dtype.kind in "iuf" else column for column in columns]
    return _hash_of(pd.util.hash_pandas_object(column, index=False).to_numpy() for column in alike)


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, the gravest first. Of two that say the same, one whose fix was scored is kept."""
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.check, finding.message
        if key not in unique or unique[key].score_if_fixed is None:
            unique[key] = finding
    return tuple(sorted(unique.values(), key=lambda finding: LEVELS.index(finding.level)))


def _hash_of(arrays: Iterable[np.ndarray]) -> str:
    hashed = hashlib.sha256()
    for values in arrays:
        hashed.update(values.astype("<i8").tobytes() + b"|")
    return hashed.hexdigest()[:16]
