"""The memory at hand, so that a job that would run out of it is refused before the system kills it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from basefit.errors import BasefitError

SMALLER_TABLE = "Read a sample of the rows with dataset.max_rows, or fewer columns with dataset.sql"
# A container's limit, its use, and the part of that which is a cache: under cgroup v2, and under v1.
CGROUP_FILES = (
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# A job that needs less is never refused, which also spares it the look.
SMALL_JOB = 2**26


def require_memory(needed: float, subject: str, way_out: str = SMALLER_TABLE) -> None:
    if needed > SMALL_JOB and needed > (free := max(min(_allowances()), 0)):
        raise BasefitError(
            f"{subject} would take about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{way_out}, or use a machine with more memory."
        )


def out_of_memory() -> BasefitError:
    return BasefitError(f"The memory ran out. {SMALLER_TABLE}, or set workers=1.")


def _allowances() -> Iterator[int]:
    """The bytes left under each limit: the machine's, a container's, and that of `ulimit -v`."""
    import psutil

    yield psutil.virtual_memory().available + psutil.swap_memory().free
    for folder, limit, used, cache in CGROUP_FILES:
        with suppress(OSError, ValueError, KeyError):
            stats = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
            yield (
                int(Path(folder, limit).read_text()) - int(Path(folder, used).read_text()) + int(stats[cache])
            )
    if hasattr(process := psutil.Process(), "rlimit"):
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            yield address_space - process.memory_info().vms
