"""Writing a file so that it appears whole or not at all, and leaves no draft behind."""

import errno
import glob
import os
import secrets
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from basefit.errors import BasefitError

# No later write would fare better, so these stop a sweep.
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
OPEN_FILES = Path("/proc/self/fd")
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A draft that nothing has written to for this long has lost its writer.
ABANDONED_SECONDS = 3600

_drafts: set[Path] = set()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds. Its suffix is not `path`'s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if (descriptor := _nameless_file(path.parent)) is None:
        _remove_abandoned_drafts(path)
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
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    # A handler that the host program set stays, and so does nohup's.
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in STOP_SIGNALS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    _drafts.add(draft)
    for number in fatal:
        signal.signal(number, _die_without_drafts)
    try:
        yield draft
        draft.replace(path)
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        _drafts.discard(draft)
        draft.unlink(missing_ok=True)


def _die_without_drafts(number: int, _: object) -> None:
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _remove_abandoned_drafts(path: Path) -> None:
    for draft in path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()


@contextmanager
def disk_faults() -> Iterator[None]:
    """Turn a full, read-only or forbidden disk, or a name that no file can hold, into a refusal."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BasefitError(
            f"A file cannot be written or read{where}: {error.strerror or error}. Earlier runs are unharmed. "
            "Free some space, check the permissions, or choose another folder with outputs=FOLDER."
        ) from error
    except UnicodeEncodeError as error:
        text = error.object[max(0, error.start - 40) : error.end + 40]
        raise BasefitError(
            f"{text!r} holds {error.object[error.start]!r}, which is no character in {error.encoding}. "
            "It may come from a name in another encoding. Rename it, or type it again."
        ) from error
