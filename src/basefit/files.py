"""Writing a file or a folder so that it appears whole or not at all, and leaves no draft behind."""

import errno
import glob
import os
import secrets
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from basefit.errors import BasefitError
from basefit.memory import out_of_memory

# No later write would fare better, so these stop a sweep.
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
OPEN_FILES = Path("/proc/self/fd")
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A draft that nothing has written to for this long has lost its writer.
ABANDONED_SECONDS = 3600

_cleanups: set[Callable[[], None]] = set()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds. Its suffix is not `path`'s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if (descriptor := _nameless_file(path.parent)) is None:
        for stale in filter(_is_stale, _drafts_of(path)):
            with suppress(OSError):
                stale.unlink()
        with _draft_of(path) as draft:
            yield draft
        return
    try:
        yield OPEN_FILES / str(descriptor)
        with _draft_of(path) as draft:
            # Only with a `src_dir_fd`, which an absolute path ignores, does Python follow the link.
            os.link(OPEN_FILES / str(descriptor), draft, src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def _nameless_file(folder: Path) -> int | None:
    """A file that goes with its process, even at SIGKILL. None where the system has no such thing."""
    if hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = _draft_name(path)
    with _finally(partial(draft.unlink, missing_ok=True)):
        yield draft
        draft.replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to write to, which takes the place of `path` if the block succeeds."""
    for abandoned in _drafts_of(path):
        with suppress(OSError), _locked(abandoned):
            if sys.platform != "win32" or _is_stale(abandoned):
                _clear_away(abandoned, path)
    work = _draft_name(path)
    with _finally(partial(_clear_away, work, path)):
        (work / "new").mkdir(parents=True)
        with ExitStack() as held:
            with suppress(OSError):  # some network disks have no locks
                held.enter_context(_locked(work))
            yield work / "new"
            if path.exists():
                path.rename(work / "old")
            (work / "new").rename(path)


def _clear_away(work: Path, path: Path) -> None:
    """A writer that was stopped between its two renames has the earlier folder in its draft."""
    if (work / "old").exists() and (work / "new").exists() and not path.exists():
        (work / "old").rename(path)
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Raises OSError while the folder's writer lives. The lock goes with its process, even at SIGKILL."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def _finally(cleanup: Callable[[], None]) -> Iterator[None]:
    """Cleans up after the block, even if a signal ends the process."""
    # A handler that the host program set stays, and so does nohup's.
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in STOP_SIGNALS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    _cleanups.add(cleanup)
    for number in fatal:
        signal.signal(number, _die_without_drafts)
    try:
        yield
    finally:
        try:
            cleanup()
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)
            _cleanups.discard(cleanup)


def _die_without_drafts(number: int, _: object) -> None:
    for cleanup in list(_cleanups):
        with suppress(OSError):
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _draft_name(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(4)}.{path.name}")


def _drafts_of(path: Path) -> list[Path]:
    return list(path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"))


def _is_stale(draft: Path) -> bool:
    with suppress(OSError):
        return time.time() - draft.stat().st_mtime > ABANDONED_SECONDS
    return False


@contextmanager
def disk_faults() -> Iterator[None]:
    """Turn a full memory, a full or forbidden disk, or a name that no file can hold, into a refusal."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BasefitError(
            f"A file cannot be written or read{where}: {error.strerror or error}. Earlier runs are unharmed. "
            "Free some space, check the permissions, or choose another folder with outputs=FOLDER."
        ) from error
    except MemoryError:
        raise out_of_memory() from None
    except UnicodeEncodeError as error:
        text = error.object[max(0, error.start - 40) : error.end + 40]
        raise BasefitError(
            f"{text!r} holds {error.object[error.start]!r}, which is no character in {error.encoding}. "
            "It may come from a name in another encoding. Rename it, or type it again."
        ) from error
