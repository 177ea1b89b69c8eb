"""The champion's settings, made ready for today's table and folds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from basefit.champion.query import query_edited, redefined_features
from basefit.champion.settings import champion_config, steps_of
from basefit.config.schema import Config
from basefit.data.exclusion import Exclusion
from basefit.data.loading import load_table
from basefit.data.names import matches, with_resolved_names
from basefit.data.roles import read_roles
from basefit.data.table import Table
from basefit.data.task import make_task
from basefit.errors import BasefitError, listing
from basefit.evaluation.crossval import CrossValidation, check_setup, cross_validate
from basefit.evaluation.setup import Setup
from basefit.runs.folder import RunFolder
from basefit.runs.prepare import Prepared
from basefit.runs.session import Session
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.earlier_rows import TodaysRows
from basefit.runs.user_code.copies import RunCode
from basefit.splitting.max_train import limited_folds

ROLES = (Exclusion.ID, Exclusion.GROUP, Exclusion.WEIGHT, Exclusion.SPLIT)


@dataclass(frozen=True)
class Champion:
    """A stored run's settings, with the task that they make of today's table."""

    folder: RunFolder
    setup: Setup
    config: Config  # its own settings under today's names, without the columns that it never had
    notes: tuple[str, ...]

    def validated(self) -> CrossValidation:
        with _as_champion(self.folder):
            return cross_validate(self.setup, train=False, stage="champion")


def champion_on(folder: RunFolder, config: Config, today: Prepared, session: Session) -> Champion:
    """Refuses a champion that cannot be fitted on this table. `config` is today's, as it was given."""
    result, columns = folder.finished, list(today.table.base)
    result.require_model()
    used, renamed = result.features.used, _renamed(folder, today.table)
    known = [*used, *result.features.excluded, *result.config.target_columns]
    gone = [name for name in result.table.columns or known if renamed.get(name, name) not in columns]
    targets = [renamed.get(name, name) for name in result.config.target_columns]
    if sorted(targets) != sorted(today.table.config.target_columns):
        raise BasefitError(
            f"The champion {folder.path} predicts {listing(map(repr, targets))}, which is not this run's "
            "target. Choose another champion, or give the column its earlier name with dataset.rename."
        )
    if lacking := [name for name in gone if name in used]:
        raise BasefitError(
            f"The champion {folder.path} uses {listing(map(repr, lacking))}, which this table lacks. If it "
            f"was renamed, set 'dataset.rename={{NEW:{lacking[0]}}}'. If it is gone for good, the champion "
            "cannot predict any more: run without --against, and make that run the champion."
        )
    query_notes = _query_notes(folder, today.table, renamed)
    code_notes = RunCode(folder).notes()  # asked before the copy is in place
    with _as_champion(folder):
        own = champion_config(config, result.config, StoredRun(folder).validated_model, renamed, gone)
        table = _table(own, config, today, session, bool(code_notes))
        # What the champion never had, or had in a role, is no feature of it.
        had = {renamed.get(name, name) for name in known if result.features.excluded.get(name) not in ROLES}
        others = [name for name in table.frame if name not in {*had, *targets, *own.dataset.series}]
        dataset = replace(table.config.dataset, drop=(*table.config.dataset.drop, *others))
        setup = _setup(replace(table, config=replace(table.config, dataset=dataset)), today)
        check_setup(setup)
    notes = [f"Its {old!r} is now {new!r}." for old, new in renamed.items()]
    if new := [name for name in others if name in columns and name in today.setup.task.schema.used]:
        notes.append(f"It goes without {listing(map(repr, new), 4)}, which it never had as a feature.")
    if errors := dict.fromkeys(found.check for found in result.findings if found.level == "error"):
        notes.append(f"Its own run found an error ({listing(errors)}), so its score may be too good.")
    return Champion(folder, setup, own, (*query_notes, *notes, *code_notes))


def _query_notes(folder: RunFolder, table: Table, renamed: dict[str, str]) -> list[str]:
    """Refuses an edited query that would change the champion along with the run."""
    if not query_edited(folder.config.dataset, table.config.dataset):
        return []
    redefined = []
    with suppress(BasefitError):  # its snapshot is gone
        redefined = redefined_features(StoredRun(folder), table, renamed)
    if redefined:
        raise BasefitError(
            f"dataset.sql now gives other values for {listing(map(repr, redefined))} than the champion "
            f"{folder.path} had, so the champion would be scored with your change too. Keep its columns in "
            "the query, give the new ones new names, and leave the old ones out with dataset.drop."
        )
    return ["dataset.sql has changed. Both read today's query, so that edit is not judged."]


@contextmanager
def _as_champion(folder: RunFolder) -> Iterator[None]:
    """Imports give the champion's own code, and a refusal says whose settings it is about."""
    try:
        with RunCode(folder).in_place():
            yield
    except BasefitError as refusal:
        raise BasefitError(f"The champion {folder.path} cannot be fitted on this table. {refusal}") from None


def _renamed(folder: RunFolder, table: Table) -> dict[str, str]:
    """Today's name for each of the champion's columns that has another: as declared, or by its values."""
    result, columns, renamed = folder.finished, list(table.base), {}
    then, now = result.config.dataset.rename, table.config.dataset.rename
    in_source = {new: old for old, new in then.items()}
    for name in (before := result.table.columns or {}):
        source = in_source.get(name, name)
        found = matches(now.get(source, source), columns) or matches(name, columns)
        if len(found) == 1 and found[0] != name:
            renamed[name] = found[0]
    if any(renamed.get(name, name) not in columns for name in before):
        with suppress(BasefitError):  # its snapshot is gone
            renamed = TodaysRows(table).in_run(folder, screened=False).renamed | renamed
    return renamed


def _table(own: Config, given: Config, today: Prepared, session: Session, code_edited: bool) -> Table:
    """Today's rows after the champion's steps."""
    table = today.table
    if steps_of(own.dataset) == steps_of(given.dataset) and not (code_edited and own.dataset.prepare):
        # Reading gave today's config its zone, its bundled table and the group of melted rows.
        read = {key: getattr(table.config.dataset, key) for key in ("timezone", "bundled", "target", "group")}
        own = replace(own, dataset=replace(own.dataset, **read))
        return replace(table, config=with_resolved_names(own, table.frame.columns))
    rows = len(table.frame)
    stepped = load_table(
        own, session.data, lambda base: today.seal.test if len(base.frame) == rows else np.arange(0)
    )
    if stepped.column_hashes != table.column_hashes:
        raise BasefitError(
            "Its steps give other rows or labels than this run's, or the source changed between two "
            "readings. Give both the same rows, in a fixed order."
        )
    return stepped


def _setup(table: Table, today: Prepared) -> Setup:
    roles = replace(read_roles(table), copy=today.seal.roles.copy)
    task = make_task(table, today.seal.rows, roles)
    for ours, theirs in zip(today.setup.task.heads, task.heads, strict=True):
        if not (
            np.array_equal(ours.samples.row, theirs.samples.row)
            and np.array_equal(ours.samples.y, theirs.samples.y)
        ):
            raise BasefitError("Its settings would score other rows than this run's.")
    folds = limited_folds(today.split.whole_folds, task, table.config)
    return replace(today.setup, config=table.config, task=task, folds=folds)
