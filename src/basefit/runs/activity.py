"""Telling a run that is at work from one that was killed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# A command holds LOCK in a sweep's folder or a chosen one, and a job holds AT_WORK in its own.
LOCK, AT_WORK = ".lock", ".at-work"
JOB_LOCKS = ".locks"  # a launcher's, in the sweep's folder


@contextmanager
def at_work(place: Path) -> Iterator[None]:
    """Marks a run as being at work. A kill or Ctrl-C leaves the file, and frees its lock."""
    from filelock import FileLock

    lock = FileLock(place / AT_WORK)
    with suppress(OSError, NotImplementedError):  # not every file system has locks
        place.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    is_interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        is_interrupted = True
        raise
    finally:
        lock.release()
        with suppress(OSError):
            if not is_interrupted:
                (place / AT_WORK).unlink(missing_ok=True)


def was_killed(place: Path) -> bool:
    """Whether a run that says it is running has provably stopped."""
    return (place / AT_WORK).is_file() and not _is_held(place / AT_WORK)


def is_in_use(place: Path) -> bool:
    """Whether a command or one of its jobs is working in this folder of a run or a sweep."""
    locks = (place / LOCK, place / AT_WORK, *place.glob(f"{JOB_LOCKS}/*"))
    return any(_is_held(lock) for lock in locks if lock.is_file())


def _is_held(path: Path) -> bool:
    from filelock import FileLock

    try:
        with FileLock(path, blocking=False):
            pass
        path.touch()  # some releases of filelock remove it
    except (OSError, NotImplementedError):  # held, or beyond telling
        return True
    return False
