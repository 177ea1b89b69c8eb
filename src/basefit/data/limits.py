"""The largest table that basefit takes, and the memory that a run on one needs."""

from basefit.errors import BasefitError
from basefit.memory import SMALLER_TABLE, require_memory

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 100_000_000, 100_000, 2_000_000_000
# Bytes, a little under what a quick run on numbers takes at its peak: benchmarks/memory.py.
PER_ROW, PER_COLUMN, PER_CELL = 120, 40_000, 24


def check_size(rows: int, columns: int, qualifier: str = "") -> None:
    """Refuses a table past a limit, or past the memory at hand. Its rows may be "about" or "over" so many.

    It knows only the table's shape, so a run that it accepts may still run out of memory.
    """
    height = f"{qualifier} {rows:,} rows and ".lstrip() if rows else ""
    subject = f"A table of {height}{columns:,} columns"
    limits = (
        ("columns", columns, MAX_COLUMNS),
        ("rows", rows, MAX_ROWS),
        ("cells", rows * columns, MAX_CELLS),
    )
    for unit, size, limit in limits:
        if size > limit:
            raise BasefitError(f"{subject} is past the limit of {limit:,} {unit}. {SMALLER_TABLE}.")
    require_memory(PER_ROW * rows + PER_COLUMN * columns + PER_CELL * rows * columns, subject)
