"""The test set of a table that has grown, which extends the test set of an earlier run."""

import base64
import math
import zlib

import numpy as np

from basefit.errors import count
from basefit.splitting.divide import divide
from basefit.splitting.same_rows.chance import FRESH

# What a row was to the earlier run, if it is not FRESH.
LEARNED, SEALED = 1, 2
# The value of `splitter.test.extends` that draws the test set as if there were no earlier run.
AFRESH = "none"
# New rows make up for sealed ones that are gone, but only up to so many times their share.
MAX_CATCH_UP = 2


def extended_draw(
    origin: np.ndarray,
    size: int,
    levels: list[np.ndarray],
    units: np.ndarray | None,
    seed: list[int],
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows to learn from and of the test rows, which are about `size`. No row changes side.

    A new row follows the old rows of its unit. Where a unit now joins both sides, its learned rows are in
    neither mask.
    """
    unit = np.arange(len(origin)) if units is None else units
    with_sealed, with_learned = (np.isin(unit, unit[origin == side]) for side in (SEALED, LEARNED))
    held, free = with_sealed & (origin != LEARNED), np.flatnonzero(~with_sealed & ~with_learned)
    wanted = min(size - int(held.sum()), math.ceil(MAX_CATCH_UP * len(free) * size / len(origin)))
    if 0 < wanted < len(free) and len(np.unique(unit[free])) > 1:
        strata = [level[free] for level in levels]
        parts = divide([wanted, len(free) - wanted], strata, None if units is None else unit[free], seed)
        held[free[parts == 0]] = True
    return ~held & ~with_sealed, held


def rows_since_seal(origin: np.ndarray, time: np.ndarray) -> int:
    """How many of the latest rows a test set can take, before it reaches those that were learned from."""
    sealed = time[origin == SEALED]
    start = sealed.min() if len(sealed) else time[origin == LEARNED].max(initial=-1) + 1
    return int(np.count_nonzero(time >= start))


def growth_note(run: str, origin: np.ndarray, rows: np.ndarray, test: np.ndarray, in_time: bool) -> str:
    """What became of the rows that `run` sealed. `rows` are those to learn from."""
    kept, released = (int(np.count_nonzero(origin[part] == SEALED)) for part in (test, rows))
    if in_time:
        return (
            f"The test set is the newest rows. Of those that {run} sealed, {kept:,} are still sealed, "
            f"and {released:,} can now be learned from."
        )
    new = int(np.count_nonzero(origin[np.r_[rows, test]] == FRESH))
    joined = f", along with {len(test) - kept:,} of {count(new, 'new row')}" * bool(new)
    return f"The test set extends that of {run}: {kept:,} earlier test rows stay sealed{joined}."


def packed(origin: np.ndarray) -> str:
    """The rows' origins as short text, for a file's metadata."""
    return base64.b64encode(zlib.compress(origin.astype(np.int8).tobytes())).decode()


def unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.int8)
