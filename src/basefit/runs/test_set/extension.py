"""`splitter.test.extends`: finding the run that a table has grown from, so that no row changes side."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from basefit.config.schema import Config
from basefit.data.table import Table
from basefit.data.values.labels import fold
from basefit.errors import BasefitError
from basefit.findings import Finding
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import RunFolder
from basefit.runs.session import Session, digest
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.chain import place_of, with_returning_rows
from basefit.runs.test_set.earlier_rows import TodaysRows
from basefit.runs.test_set.earlier_runs import EarlierRun, earlier_runs
from basefit.splitting.growth import AFRESH, LEARNED, SEALED
from basefit.splitting.same_rows.chance import FRESH
from basefit.splitting.seal import draws_test_set, seal_test_set

KEY = "splitter.test.extends"
# Of the earlier tables with like columns, so many are compared with today's, and the largest too.
MAX_COMPARED = 4
# The keys of `dataset` that take other rows from the same source.
VIEW_KEYS = ("query", "melt", "aggregate", "max_rows")


@dataclass(frozen=True)
class Extension:
    """The run whose test set a table extends, if any."""

    run: str | None = None
    origin: np.ndarray | None = None
    findings: tuple[Finding, ...] = ()

    def applied_to(self, table: Table) -> Table:
        test = table.config.splitter.test
        splitter = replace(table.config.splitter, test=replace(test, extends=self.run or test.extends))
        config, findings = replace(table.config, splitter=splitter), table.findings + self.findings
        return replace(table, config=config, origin=self.origin, findings=findings)


def with_earlier_seal(table: Table, session: Session) -> Table:
    """The table, with what an earlier run made of each row, and with that run in its config.

    The runs are listed once for a command, so the jobs of a sweep never extend one another.
    """
    config = table.config
    if config.splitter.test.extends == AFRESH or not draws_test_set(table):
        return table

    def found() -> Extension:
        runs = session.remember("earlier runs", digest(config.outputs), lambda: _listed(config, session))
        return (_named if config.splitter.test.extends else _automatic)(table, runs, session.champion)

    roles = config.dataset.group, config.dataset.time, config.dataset.ordered
    key = digest(_base_hash(table), config.target_columns, roles, config.splitter.test)
    return session.remember("extension", key, found).applied_to(table)


def _listed(config: Config, session: Session) -> list[EarlierRun]:
    """The oldest first, but a champion before all."""
    champion = [RunFolder(session.champion)] if session.champion else []
    return earlier_runs(champion) + earlier_runs(find_runs([], config.outputs))


def _base_hash(table: Table) -> str:
    return table.base_hash or table.hash


def _as_in(run: EarlierRun) -> Extension:
    """The extension of a run on the same table. It holds even if the run that it names is gone."""
    return Extension(run.extends, StoredRun(RunFolder(run.path)).origin)


def _named(table: Table, runs: list[EarlierRun], champion: Path | None) -> Extension:
    name = str(table.config.splitter.test.extends)
    for run in runs:
        if run.extends == name and run.base_hash == _base_hash(table) and _same_targets(run, table):
            with suppress(BasefitError):
                if (extension := _as_in(run)).origin is not None:
                    return extension
    way_out = f"Set {KEY}=null to let basefit look for an earlier run, or {KEY}={AFRESH} to draw afresh."
    today = TodaysRows(table)
    try:
        folder = _folder_named(name, table.config.outputs)
        found = today.in_run(folder, screened=False)
    except BasefitError as error:
        raise BasefitError(f"{KEY}={name} cannot be read. {error} {way_out}") from None
    if not found.count:
        raise BasefitError(f"{KEY}={name} names a run that has none of this table's rows. {way_out}")
    return Extension(str(folder.path), with_returning_rows(today, found.origin, folder, runs))


def _same_targets(run: EarlierRun, table: Table) -> bool:
    return {head.column for head in run.header.heads} == set(table.config.target_columns)


def _folder_named(name: str, outputs: str) -> RunFolder:
    """The run, or a sweep's first finished job."""
    path = place_of(name, outputs)
    if not (runs := earlier_runs(find_runs([resolve(path, outputs)], outputs))):
        raise BasefitError("It is no finished run.")
    return RunFolder(runs[0].path)


def _automatic(table: Table, runs: list[EarlierRun], champion: Path | None) -> Extension:
    """As in the first run on this very table; or else from the earlier table that has most of its rows."""
    columns, first_runs = list(table.frame), dict[str, EarlierRun]()
    for run in runs:
        if run.seals_like(table.config, columns):
            first_runs.setdefault(run.base_hash, run)
    if same := first_runs.pop(_base_hash(table), None):
        if same.extends in (None, AFRESH):
            return Extension()
        with suppress(BasefitError):
            return _as_in(same)
    today, best, most, unread = TodaysRows(table), None, 0, []
    for run in _candidates(table, list(first_runs.values()), champion):
        if run.header.rows.total <= most:
            continue
        folder = RunFolder(run.path)
        try:
            found = today.in_run(folder, screened=True)
        except BasefitError:
            unread += [run] * (run.path == champion or run.header.table.source == table.source)
            continue
        if found.count > most:
            best, most = (folder, found.origin), found.count
    if not best:
        return Extension(findings=tuple(map(_unchecked, unread[:1])))
    folder, origin = best
    extension = Extension(str(folder.path), with_returning_rows(today, origin, folder, runs))
    return extension if _is_needed(table, folder, origin != FRESH, extension) else Extension()


def _candidates(table: Table, runs: list[EarlierRun], champion: Path | None) -> list[EarlierRun]:
    """The runs that are worth a look at their rows, the likeliest first."""
    names, values = set(map(fold, table.column_hashes)), set(table.column_hashes.values())

    def has_like_columns(run: EarlierRun) -> bool:
        columns = run.header.table.columns or {}
        shared = sum(fold(name) in names or cells in values for name, cells in columns.items())
        return 2 * shared >= min(len(columns), len(names)) or run.header.table.source == table.source

    def likelihood(run: EarlierRun) -> tuple[object, ...]:
        header = run.header
        same_query = header.config.dataset.query == table.config.dataset.query
        return header.table.source == table.source, same_query, header.created, str(run.path)

    alike = sorted(filter(has_like_columns, runs), key=likelihood, reverse=True)
    largest = sorted(alike, key=lambda run: -run.header.rows.total)[:1]
    chosen = [*alike[:MAX_COMPARED], *largest, *(run for run in runs if run.path == champion)]
    return list({run.path: run for run in chosen}.values())


def _is_needed(table: Table, earlier: RunFolder, in_earlier: np.ndarray, extension: Extension) -> bool:
    """Whether the table has grown, or its own draw would move a row; and a test set is left to extend."""
    origin, before, now = extension.origin, earlier.config, table.config
    assert origin is not None
    try:
        plain = seal_test_set(table)
    except BasefitError:
        return False
    if in_earlier[np.r_[plain.rows, plain.test]].all():
        # An earlier stretch of time, or a part of one source, is a table of its own.
        is_part = any(getattr(before.dataset, key) != getattr(now.dataset, key) for key in VIEW_KEYS)
        if now.dataset.in_time or (is_part and before.splitter.test.extends in (None, AFRESH)):
            return False
    moved = (origin[plain.rows] == SEALED).any() or (origin[plain.test] == LEARNED).any()
    if not moved and len(table.frame) <= earlier.finished.rows.total:
        return False
    with suppress(BasefitError):
        return 2 * len(seal_test_set(extension.applied_to(table)).test) >= len(plain.test) > 0
    return False


def _unchecked(run: EarlierRun) -> Finding:
    message = (
        f"This table may have grown from that of {run.path}, whose copy in tables/ is gone or damaged. So "
        "the test set was drawn afresh, and may hold rows that the model was chosen on. Keep the whole "
        "outputs folder from run to run."
    )
    return Finding("seal_lost", "warning", (), message)
