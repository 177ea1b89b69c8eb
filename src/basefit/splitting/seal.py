"""Setting the test set aside, before anything is learned from the table."""

import hashlib
import math
from dataclasses import dataclass, replace

import numpy as np

from basefit.config.schema import Config
from basefit.data.kind import declared_kind
from basefit.data.missing_codes import missing_labels
from basefit.data.plan import NO_TIME, HistoryPlan
from basefit.data.roles import Roles, read_roles
from basefit.data.table import Table
from basefit.data.values.labels import label_key
from basefit.errors import BasefitError, count
from basefit.findings import Finding
from basefit.splitting.copies import Copies, copies_finding, find_copies
from basefit.splitting.divide import divide
from basefit.splitting.given import breaches, given_parts
from basefit.splitting.growth import extended_draw, growth_note, rows_since_seal
from basefit.splitting.ordered import last_part
from basefit.splitting.shuffled import count_units, units_of
from basefit.splitting.strata import refuse_lone_classes, strata_of

# Keeps the draw apart from the folds' when both have the same seed.
TEST_STREAM = 2**20


@dataclass(frozen=True)
class Seal:
    """The table's usable rows, divided into the sealed test set and the rest."""

    rows: np.ndarray  # all that may be learned from, ascending
    test: np.ndarray
    method: str  # given, latest, hash, random or none
    whole: int  # the rows that shares of the table refer to
    roles: Roles
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def seal_test_set(table: Table, by_label: bool = False) -> Seal:
    """Chooses the test rows. `by_label` says how copies are grouped, as in `find_copies`."""
    config, roles = table.config, read_roles(table)
    method, notes = _method(table, roles)
    usable = _usable(table, roles, notes)
    if method in ("given", "hash"):
        held = _given(table, usable) if method == "given" else _hashed(table, usable)
        # Each side's target is read alone, so that no test row has a say in the other rows.
        rows, test = _readable(table, usable[~held], notes), usable[held]
        whole = round(len(rows) / (1 - config.splitter.test.size)) if method == "hash" else len(rows)
        seal = Seal(rows, test, method, whole, roles, (*roles.notes, *notes))
        return _around_fixed_test(table, seal, by_label)
    usable = _readable(table, usable, notes)
    copies = find_copies(table, usable, by_label)
    together = config.splitter.copies == "together"
    roles = _with_copies(roles, copies, usable, len(table.frame)) if together else roles
    rows, test = usable, usable[:0]
    if method == "latest" and _too_short_to_seal(table, roles, usable):
        method = "none"
        notes.append("There is no test set: without its rows, no series would be long enough to validate on.")
    if method != "none":
        drawn = replace(roles.at(usable), copy=copies.for_test_set if together else None)
        rows, test = (_latest if method == "latest" else _random)(table, drawn, usable)
        if table.origin is not None:
            notes.append(_extension_note(table, rows, test, method == "latest"))
    if lost := len(usable) - len(rows) - len(test):
        kept = cost_reason(table, roles) if method == "latest" else "apart from its copies and groups"
        notes.append(f"{count(lost, 'row')} unused, to keep the test set {kept}.")
    findings = tuple(copies_finding(copies, together))
    return Seal(rows, test, method, len(usable), roles, (*roles.notes, *notes, *copies.notes), findings)


def draws_test_set(table: Table) -> bool:
    """Whether the test rows depend on the other rows, so that they would move as the table grows."""
    splitter = table.config.splitter
    is_hashed = splitter.test.method == "hash" and not table.config.dataset.in_time
    return bool(splitter.test.size and not (table.given_test or splitter.method == "predefined" or is_hashed))


def _extension_note(table: Table, rows: np.ndarray, test: np.ndarray, in_time: bool) -> str:
    """What became of the earlier run's test rows. Refuses where that run has left none to seal."""
    assert table.origin is not None
    if not len(test) or not len(rows):
        raise _nothing_to_extend(table, "seal" if len(rows) else "learn from")
    return growth_note(str(table.config.splitter.test.extends), table.origin, rows, test, in_time)


def _nothing_to_extend(table: Table, purpose: str) -> BasefitError:
    return BasefitError(
        f"splitter.test.extends={table.config.splitter.test.extends} leaves no row of this table to "
        f"{purpose}. Add new rows, or set splitter.test.extends=none to draw afresh."
    )


def how_to_seal(config: Config) -> str:
    """The advice for a run that has no test set."""
    if config.splitter.method == "predefined":
        return f"Mark some rows as test in {config.splitter.column!r}, and run again."
    return "Run again with splitter.test.size=0.15."


def size_of_test(rows: int, share: float) -> int:
    return math.ceil(round(rows * share, 6))


def cost_reason(table: Table, roles: Roles) -> str:
    """What a later part must be, which is why some rows go unused: "later and of new groups"."""
    gap = _gap(table.config)
    later = f"later by a gap of {count(gap, 'step')}" if gap else "later"
    return later if roles.group is None else f"{later} and of new groups"


def _gap(config: Config) -> int:
    return declared_kind(config).gap(config)


def _method(table: Table, roles: Roles) -> tuple[str, list[str]]:
    splitter = table.config.splitter
    asked = splitter.test.method
    if roles.time is None and (asked == "latest" or splitter.gap):
        key = "splitter.gap" if splitter.gap else "splitter.test.method=latest"
        raise BasefitError(
            f"{key} needs the column that holds the time. Set dataset.time, or dataset.ordered=true."
        )
    if table.given_test or splitter.method == "predefined":
        return "given", []
    if not splitter.test.size:
        return "none", []
    if roles.time is None:
        return ("random" if asked == "auto" else asked), []
    key = "dataset.ordered" if table.config.dataset.ordered else "dataset.time"
    overruled = f"{key} wins over splitter.test.method={asked}: the test set is the latest rows."
    return "latest", [overruled] * (asked in ("random", "hash"))


def unlabelled(table: Table) -> np.ndarray:
    """A mask of the rows that have no target at all."""
    config = table.config
    blank = [missing_labels(table.frame[name], config.dataset) for name in config.target_columns]
    return np.asarray(np.all(blank, axis=0))


def _usable(table: Table, roles: Roles, notes: list[str]) -> np.ndarray:
    config, blank = table.config, unlabelled(table)
    if blank.any():
        notes.append(
            f"{count(blank.sum(), 'row')} with no target left out{table.where(np.flatnonzero(blank))}."
        )
    if roles.time is not None and (undated := (roles.time == NO_TIME) & ~blank).any():
        lines = table.where(np.flatnonzero(undated))
        notes.append(
            f"{count(undated.sum(), 'row')} with no readable {config.dataset.time!r} left out{lines}."
        )
        blank |= undated
    if table.given_test and blank[-table.given_test :].all():
        raise BasefitError(
            "No row of dataset.test_path has a target. For unlabelled rows, use dataset.predict_path."
        )
    return np.flatnonzero(~blank)


def _readable(table: Table, rows: np.ndarray, notes: list[str]) -> np.ndarray:
    columns = [table.frame[name].iloc[rows] for name in table.config.target_columns]
    values = [table.target(column.name, rows)[0].values(column, table.config.dataset) for column in columns]
    if (unread := np.isnan(values).all(axis=0)).any():
        example = columns[0][unread].iloc[0]
        notes.append(
            f"{count(unread.sum(), 'row')} left out whose target is missing or unreadable, "
            f"such as {example!s}{table.where(rows[unread])}."
        )
    return np.asarray(rows[~unread])


def _given(table: Table, rows: np.ndarray) -> np.ndarray:
    if table.config.splitter.method == "predefined":
        return np.asarray(given_parts(table, rows) == "test")
    return rows >= len(table.frame) - table.given_test


def _hashed(table: Table, rows: np.ndarray) -> np.ndarray:
    dataset, test = table.config.dataset, table.config.splitter.test
    if not (names := (dataset.group,) if dataset.group else dataset.id_columns):
        raise BasefitError(
            "splitter.test.method=hash needs a column that names each row. Set dataset.id or dataset.group."
        )
    parts = []
    for name in sorted(names):  # the order of the list moves no row
        column = table.frame[name].iloc[rows]
        if blank := int(missing_labels(column, dataset).sum()):
            raise BasefitError(
                f"splitter.test.method=hash needs {name!r} in every row, and {blank:,} have none."
            )
        parts.append(label_key(column))
    codes, keys = (parts[0].str.cat(parts[1:], sep="\x1f") if parts[1:] else parts[0]).factorize()
    digests = b"".join(hashlib.sha256(f"{test.seed}:{key}".encode()).digest()[:8] for key in keys.tolist())
    held = (np.frombuffer(digests, ">u8") / 2**64 < test.size)[codes]
    if held.all() or not held.any():
        raise BasefitError(
            f"The hash of {' and '.join(map(repr, names))} puts {'all' if held.any() else 'none'} of "
            f"its {len(keys):,} values in the test "
            "set. Change splitter.test.size or splitter.test.seed."
        )
    return np.asarray(held)


def _random(table: Table, roles: Roles, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    config = table.config
    size, units = size_of_test(len(rows), config.splitter.test.size), units_of(roles.group, roles.copy)
    if size > len(rows) - 2 or count_units(len(rows), units) < 3:
        what = count(count_units(len(rows), units), "row" if roles.group is None else "group")
        raise BasefitError(
            f"{what} cannot give train, val and a test set of {config.splitter.test.size:.0%}. Lower "
            "splitter.test.size; 0 means no test set."
        )
    refuse_lone_classes(table, rows)
    outcomes = tuple(table.target(name, rows)[0].outcome for name in config.target_columns)
    levels = [level.codes for level in strata_of(table, rows, outcomes)]
    seed = [config.splitter.test.seed, TEST_STREAM]
    if table.origin is not None:
        learned, held = extended_draw(table.origin[rows], size, levels, units, seed)
        return rows[learned], rows[held]
    held = divide([size, len(rows) - size], levels, units, seed) == 0
    return rows[~held], rows[held]


def _too_short_to_seal(table: Table, roles: Roles, rows: np.ndarray) -> bool:
    """Whether, without the latest rows, the history would be too short to give every head a sample."""
    if not isinstance(roles.plan, HistoryPlan) or roles.time is None or roles.group is not None:
        return False
    config, time = table.config, roles.time[rows]
    parts = last_part(time, size_of_test(len(rows), config.splitter.test.size), None, _gap(config))
    return parts is None or not roles.plan.can_learn_from(table.frame.iloc[rows[parts[0]]], time[parts[0]])


def _latest(table: Table, roles: Roles, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    config = table.config
    assert roles.time is not None
    size = size_of_test(len(rows), config.splitter.test.size)
    if table.origin is not None and not (size := min(size, rows_since_seal(table.origin[rows], roles.time))):
        raise _nothing_to_extend(table, "seal")
    parts = last_part(roles.time, size, roles.group, _gap(config))
    if parts is None:
        times, name = len(np.unique(roles.time)), config.dataset.time
        have = f"{count(times, 'value')} of {name!r}" if name else count(times, "row")
        raise BasefitError(
            f"{have} cannot give a test set that is "
            f"{cost_reason(table, roles)}. Set splitter.test.size=0, "
            "or take away the role or gap that costs the rows."
        )
    return rows[parts[0]], rows[parts[1]]


def _around_fixed_test(table: Table, seal: Seal, by_label: bool) -> Seal:
    """The rest of the seal, where the test rows are hashed or given, so that copies cannot move them.

    Copies of a hashed test row are left out, and those of a given one are reported.
    """
    config, total, rows, notes = table.config, len(table.frame), seal.rows, seal.notes
    together, findings = config.splitter.copies == "together", list[Finding]()
    if len(seal.test):
        # Copies on both sides show that those among the rows to fit on are no chance.
        both = np.union1d(rows, seal.test)
        roles = _with_copies(seal.roles, find_copies(table, both), both, total)
        if seal.method != "hash" or not together:
            findings = breaches(table, roles, [(rows, seal.test)], "test")
        elif roles.copy is not None and not by_label:
            rows = rows[~np.isin(roles.copy[rows], roles.copy[seal.test])]
            lost = len(seal.rows) - len(rows)
            notes += (f"{count(lost, 'row')} unused, since the test set holds a copy.",) * bool(lost)
        if roles.time is not None and _gap(config) and roles.time[rows].max() < roles.time[seal.test].min():
            rows = rows[roles.time[rows] < roles.time[seal.test].min() - _gap(config)]
            notes += (f"{count(len(seal.rows) - len(rows), 'row')} unused, as the gap before the test set.",)
    copies = find_copies(table, rows, by_label)
    predefined = config.splitter.method == "predefined"
    findings += [] if predefined else copies_finding(copies, together)
    roles = _with_copies(seal.roles, copies, rows, total) if together or predefined else seal.roles
    return replace(seal, rows=rows, roles=roles, notes=notes + copies.notes, findings=tuple(findings))


def _with_copies(roles: Roles, copies: Copies, rows: np.ndarray, total: int) -> Roles:
    if copies.codes is None:
        return roles
    codes = copies.codes.max() + 1 + np.arange(total)
    codes[rows] = copies.codes
    return replace(roles, copy=codes)
