import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import BASEFIT, FAST, quick, saved, table

import basefit
from basefit.cli.main import main

STEERING = "\x1b[2J\x9b\u202e\u2066\x07"
RAW = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
SWEEP = (
    "run",
    "-m",
    *FAST,
    "model=linear,dummy",
    "splitter=holdout",
    "dataset.path=table.csv",
    "target.column=y",
)


def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return open(writer, "w", buffering=1)


@pytest.mark.slow
@pytest.mark.parametrize("stream", [broken_pipe, lambda: None])
def test_a_sweep_and_a_gate_outlive_their_reader(stream, monkeypatch):
    def status(*words):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream())
            patch.setattr(sys, "stderr", stream())
            return main(words)

    saved(table())
    assert status(*SWEEP, "--json") == 0
    good, bad = basefit.compare().run
    assert status("compare", bad, "--baseline", good, "--fail-if-worse") == 3
    assert status("show", "nothing") == 2


@pytest.mark.parametrize(("words", "status"), [(["--help"], 0), (["show"], 2)])
def test_the_process_keeps_its_status_to_the_end(words, status):
    with broken_pipe() as pipe:
        assert subprocess.run([*BASEFIT, *words], stdout=pipe, stderr=pipe).returncode == status
    assert subprocess.run([*BASEFIT, *words], preexec_fn=lambda: os.closerange(0, 3)).returncode == status


@pytest.mark.slow
def test_launched_jobs_start_though_both_streams_are_closed():
    saved(table(rows=80))
    launched = [*BASEFIT, *SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    assert subprocess.run(launched, preexec_fn=lambda: os.closerange(1, 3)).returncode == 0


def test_output_lost_to_a_full_disk_is_no_success(monkeypatch):
    def full(text):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open("out", "w") as stream, monkeypatch.context() as patch:
        patch.setattr(stream, "write", full)
        patch.setattr(sys, "stdout", stream)
        assert main(["--help"]) == 2


@pytest.mark.slow
def test_control_characters_reach_neither_the_terminal_nor_markdown(cli):
    frame = table(rows=80).rename(columns={"a": f"a{STEERING}\nVerdict"})
    frame = frame.assign(y=frame.y.map({0: f"no{STEERING}", 1: f"yes{STEERING}"}))
    runs = [quick(frame, f"name=n{STEERING}\n| x", f"model={model}").path for model in ("linear", "dummy")]
    for words in (
        ["show", runs[0], "--full"],
        ["compare", "--markdown", "runs.md"],
        ["compare", "--diff", *runs],
        ["run", f"name={STEERING}", "--cfg", "job"],
        ["show", STEERING],
        ["show", f"--{STEERING}"],
    ):
        ran = cli(*words)
        assert not RAW.search(ran.out + ran.err), words
        assert len(re.findall(r"(?m)^ *Verdict", ran.out)) <= 1
    markdown = Path("runs.md").read_text()
    assert not RAW.search(markdown) and "x1b" in markdown
    assert len(re.findall(r"(?m)^\|", markdown)) == 4


ODD = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize("key", ["name", "dataset.path", "outputs", "dataset.na_values", "target.column"])
def test_a_setting_that_is_not_unicode_is_refused_before_a_folder_is_made(key):
    with pytest.raises(basefit.BasefitError, match=rf"^{key}=caf\\udce9 is not valid Unicode"):
        quick(table(), f"{key}={ODD}")
    assert not os.listdir()


@pytest.mark.slow
def test_a_file_name_that_is_not_utf_8_is_shown_as_an_escape(cli):
    run = quick(table(rows=80))
    for words in (
        ["predict", "latest", saved(table(), f"{ODD}.csv"), "-o", f"{ODD}.parquet"],
        ["score", "latest", saved(run.oof, f"{ODD}-oof.csv")],
        ["report", "outputs", "-o", f"{ODD}.html"],
        ["compare", "--csv", "runs.csv", "--markdown", "runs.md"],
    ):
        ran = cli(*words)
        assert ran.status == 0, (words, ran.err)
    assert r"caf\udce9" in Path("runs.csv").read_text() and len(basefit.compare()) == 2
