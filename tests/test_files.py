import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import table

from basefit import BasefitError, files
from basefit.data.export import write_table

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
