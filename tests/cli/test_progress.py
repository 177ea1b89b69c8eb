import io
import re
import sys
from threading import Event
from types import SimpleNamespace

from basefit.cli import terminal


def test_long_work_writes_plain_lines_to_a_log(monkeypatch):
    written = Event()

    class Log(io.StringIO):
        def write(self, text):
            size = super().write(text)
            if "audit" in text:
                written.set()
            return size

    monkeypatch.setattr(sys, "stderr", log := Log())
    monkeypatch.setattr(terminal, "FIRST_WAIT", 0.01)
    with terminal.working() as progress:
        progress("jobs", 2, 8)
        progress("audit", 1, 12)
        assert written.wait(60)
    assert re.fullmatch(r"\[0:\d\d:\d\d\] jobs 2/8, audit 1/12", log.getvalue().splitlines()[-1])


def test_short_work_writes_nothing(capsys):
    with terminal.working() as progress:
        for done in range(1000):
            progress("folds", done, 1000)
    assert capsys.readouterr() == ("", "")


def test_the_time_left_follows_the_pace_of_the_stage_alone(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: now[0]))
    pace = terminal._Pace().after("folds", 0, 5)
    now[0] += 60
    assert pace.line() == "folds 0/5"
    pace = pace.after("folds", 2, 5)
    now[0] += 10
    assert pace.line() == "folds 2/5 (about 0:01:20 left)"
    assert pace.after("refit", 0, 5).after("refit", 1, 5).line() == "refit 1/5"
    now[0] += 100
    assert pace.line() == "folds 2/5"
