"""Standard output and error that outlive their reader, and that users' text cannot steer."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from basefit.errors import printable

# A closed pipe, socket, descriptor or terminal. A full disk is not among them: that output was wanted.
READER_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EIO)


class _Stream:
    def __init__(self, stream: TextIO, essential: bool, escaping: bool = True) -> None:
        self.stream, self.essential, self.escaping = stream, essential, escaping

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        with self._forgiving():
            self.stream.write("\t".join(map(printable, text.split("\t"))) if self.escaping else text)
        return len(text)

    def flush(self) -> None:
        with self._forgiving():
            self.stream.flush()

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is still buffered would fail again as Python exits, and change the exit status.
            with suppress(OSError):
                _discard(self.stream.fileno())
            if self.essential and error.errno not in READER_GONE:
                raise


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Meanwhile, control characters are printed as escapes, and what nobody reads is dropped."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            # The next file to be opened would take this number, and receive what libraries print.
            _discard(descriptor)
    out, errors = _guarded(sys.stdout, essential=True), _guarded(sys.stderr, essential=False)
    with redirect_stdout(out), redirect_stderr(errors):
        try:
            yield
        finally:
            errors.flush()
            out.flush()


def unescaped(stream: TextIO) -> TextIO:
    """The stream for a writer that sends colours of its own, and escapes users' text itself."""
    if isinstance(stream, _Stream):
        return cast(TextIO, _Stream(stream.stream, stream.essential, escaping=False))
    return stream


def _guarded(stream: TextIO | None, essential: bool) -> TextIO:
    if isinstance(stream, _Stream):
        return stream
    if stream is None or getattr(stream, "closed", False):
        stream = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(stream, io.TextIOWrapper):
        with suppress(OSError):
            stream.reconfigure(errors="backslashreplace")
    return cast(TextIO, _Stream(stream, essential))


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)
