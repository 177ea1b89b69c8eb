"""The runs that extend one another's test set, and the sides of rows that only some of them hold."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from basefit.errors import BasefitError
from basefit.runs.folder import RunFolder
from basefit.runs.test_set.earlier_rows import TodaysRows
from basefit.runs.test_set.earlier_runs import EarlierRun, earlier_runs
from basefit.splitting.growth import AFRESH, unpacked
from basefit.splitting.same_rows.chance import FRESH
from basefit.splitting.split import LABELLED, ORIGIN


def with_returning_rows(
    today: TodaysRows, origin: np.ndarray, extended: RunFolder, runs: list[EarlierRun]
) -> np.ndarray:
    """The `origin` that the extended run gives, with the rows that it lacks as its chain last had them.

    No further table is read once all rows of the chain are found. In time, the dates alone give the side.
    """
    config = today.table.config
    chain = [] if config.dataset.in_time or origin.all() else _chain(extended, runs, config.outputs)
    if len(chain) < 2:
        return origin
    known = _rows_added(chain[0], is_first=True) + sum(map(_rows_added, chain[1:]))
    for run in reversed(chain):
        if origin.all() or np.count_nonzero(origin) >= known:
            break
        if run.path != extended.path:
            with suppress(BasefitError):
                found = today.in_run(RunFolder(run.path), screened=False)
                origin = np.where(origin == FRESH, found.origin, origin)
    return origin


def place_of(name: str, outputs: str) -> Path:
    """Where the run of this path is now, since the outputs folder may have moved."""
    parts = Path(name).parts
    moved = (Path(outputs, *parts[start:]) for start in range(1, len(parts)))
    return next(filter(Path.is_dir, (Path(name), *moved)), Path(name))


def _chain(extended: RunFolder, runs: list[EarlierRun], outputs: str) -> list[EarlierRun]:
    """The run, those that it extends, and those that extend any of them: one a table, the oldest first."""
    place = cache(lambda name: place_of(name, outputs).resolve())
    line, places, folder = list[EarlierRun](), set[Path](), extended
    while (path := folder.path.resolve()) not in places:
        places.add(path)
        line[:0] = (found := earlier_runs([folder]))
        if not found or (name := found[0].extends) is None or name == AFRESH:
            break
        folder = RunFolder(place(name))
    for run in runs:
        if run.extends not in (None, AFRESH) and place(run.extends) in places:
            places.add(run.path.resolve())
            line.append(run)
    tables = dict[str, EarlierRun]()
    for run in line:
        tables.setdefault(run.base_hash, run)
    return list(tables.values())


def _rows_added(run: EarlierRun, is_first: bool = False) -> int:
    """At most so many labelled rows came into the chain with this run."""
    with suppress(BasefitError, OSError):
        facts = RunFolder(run.path).splits().attrs
        old = 0 if is_first or ORIGIN not in facts else np.count_nonzero(unpacked(facts[ORIGIN]))
        return max(0, int(facts.get(LABELLED, run.header.rows.total) - old))
    return run.header.rows.total
