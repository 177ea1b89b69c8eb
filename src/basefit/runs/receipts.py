"""Proof that basefit wrote a file at its place, and that nobody has changed it since.

A receipt is a checksum of the file's path and content. It is an extended attribute of the file, or where the
system has none, an entry in the user's state folder. So it neither alters the file nor stands beside it.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from basefit.files import whole_file

ATTRIBUTE = "user.basefit.receipt"


def issue_receipt(draft: Path, place: Path) -> None:
    """For a finished `draft` that is about to move to `place`. Where none can be kept, none is."""
    receipt = _receipt(draft, place)
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            return os.setxattr(draft, ATTRIBUTE, receipt)
    # The earlier file keeps its receipt, since the move may never happen.
    earlier = [_receipt(place, place)] if has_receipt(place) else []
    with suppress(OSError, RuntimeError), whole_file(_entry(place)) as entry:
        entry.write_bytes(b"\n".join([*earlier, receipt]))


def has_receipt(place: Path) -> bool:
    kept = []
    if hasattr(os, "getxattr"):
        with suppress(OSError):
            kept.append(os.getxattr(place, ATTRIBUTE))
    with suppress(OSError, RuntimeError):
        kept += _entry(place).read_bytes().split()
    return bool(kept) and place.is_file() and _receipt(place, place) in kept


def _receipt(file: Path, place: Path) -> bytes:
    with file.open("rb") as stream:
        return f"{_name(place)}:{hashlib.file_digest(stream, 'sha256').hexdigest()}".encode()


def _name(place: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(place))).hexdigest()[:32]


def _entry(place: Path) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "basefit", "receipts", _name(place))
