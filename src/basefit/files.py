"""Writing a file so that it appears whole or not at all."""

import errno
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from basefit.errors import BasefitError

# No later write would fare better, so these stop a sweep.
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def disk_faults() -> Iterator[None]:
    """Turn a full, read-only or forbidden disk into a refusal."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BasefitError(
            f"A file cannot be written or read{where}: {error.strerror or error}. Earlier runs are unharmed. "
            "Free some space, check the permissions, or choose another folder with outputs=FOLDER."
        ) from error
