import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import table

from basefit import BasefitError, files
from basefit.data.writing import write_table

KILLED_WRITER = """
import signal, sys
from pathlib import Path
from basefit import files
if sys.argv[2] == "named":
    files.OPEN_FILES = Path("absent")
with files.whole_file(Path("out.csv")) as draft:
    draft.write_text("half")
    signal.raise_signal(int(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("number", "draft"), [(signal.SIGTERM, "named"), (signal.SIGHUP, "named"), (signal.SIGKILL, "nameless")]
)
def test_a_killed_writer_leaves_the_earlier_file_and_no_draft(number, draft):
    if draft == "nameless" and sys.platform != "linux":
        pytest.skip("only Linux has files without a name")
    Path("out.csv").write_text("earlier")
    ended = subprocess.run(
        [sys.executable, "-c", KILLED_WRITER, str(int(number)), draft],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    assert ended.returncode == -number
    assert os.listdir() == ["out.csv"] and Path("out.csv").read_text() == "earlier"


def test_an_abandoned_draft_goes_with_the_next_write(monkeypatch):
    monkeypatch.setattr(files, "OPEN_FILES", Path("absent"))
    for name in (".0000aaaa.out.csv", ".1111bbbb.out.csv"):
        Path(name).touch()
    os.utime(".0000aaaa.out.csv", (0, 0))
    write_table([table()], Path("out.csv"))
    assert sorted(os.listdir()) == [".1111bbbb.out.csv", "out.csv"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_full_disk_is_a_refusal_in_every_format(suffix):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(BasefitError, match="Free some space"), files.disk_faults():
            write_table([table()], Path(f"out.{suffix}"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not os.listdir()


STOPPED_FOLDER_WRITER = """
import signal, sys
from pathlib import Path
from basefit import files
number, renames, rename = int(sys.argv[1]), int(sys.argv[2]), Path.rename
for own in (signal.SIGHUP, signal.SIGTERM):
    signal.signal(own, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
def step():
    global renames
    renames -= 1
    if renames == -1:
        signal.raise_signal(number)
Path.rename = lambda *paths: (rename(*paths), step())
with files.whole_folder(Path("model")) as draft:
    (draft / "new").touch()
    step()
"""


@pytest.mark.parametrize("renames", [0, 1, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_stopped_writer_leaves_a_whole_folder_and_no_draft(number, renames):
    Path("model/old").mkdir(parents=True)
    words = [sys.executable, "-c", STOPPED_FOLDER_WRITER, str(int(number)), str(renames)]
    assert subprocess.run(words, capture_output=True).returncode == -number
    if number == signal.SIGKILL:
        with pytest.raises(ZeroDivisionError), files.whole_folder(Path("model")):
            raise ZeroDivisionError
    assert os.listdir() == ["model"] and os.listdir("model") == ["new" if renames == 2 else "old"]


def test_the_draft_of_a_living_writer_stays():
    with files.whole_folder(Path("model")) as first:
        with files.whole_folder(Path("model")) as second:
            (second / "second").touch()
        (first / "first").touch()
    assert os.listdir() == ["model"] and os.listdir("model") == ["first"]
