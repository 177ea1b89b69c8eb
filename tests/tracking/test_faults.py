"""Servers that fail, passwords, and the config group."""

import base64
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FAST, ROOT, config_of, quick, saved, table

from basefit.comparison.settings import differences, settings_of
from basefit.config.passwords import without_passwords
from basefit.errors import TrackingWarning
from basefit.runs.folder import RunFolder
from basefit.tracking.destination import Destination
from basefit.tracking.entries import _key


def words(*more):
    return (f"dataset.path={saved(table())}", "target.column=y", *FAST, "splitter=holdout", *more)


def files_with(text):
    return [path for path in Path().rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.slow
def test_a_closed_port_costs_a_sweep_one_warning_and_shows_no_password(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"tracking.uri=http://me@x.org:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        ran = cli(
            "run", "-m", *words("tracking=mlflow", uri, "seed=1,2,3", "hydra.output_subdir=.hydra"), "--json"
        )
    assert ran.status == 0 and [job["status"] for job in ran.json] == ["ok"] * 3
    assert ran.err.count("warning: ") == 1 and "refused" in ran.err and "--resume" in ran.err
    assert "hunter2" not in ran.out + ran.err and files_with("hunter2") == []
    assert {path.name for path in files_with("me@x.org:***@")} >= {"tracking.json", "overrides.yaml"}


@pytest.mark.slow
def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"tracking.uri=http://me:hunter%202@127.0.0.1:{silent.getsockname()[1]}"
        with pytest.warns(TrackingWarning, match="No answer came within 2 seconds") as caught:
            run = quick(table(), "tracking=mlflow", uri)
        silent.settimeout(1)
        with silent.accept()[0] as asked:
            assert base64.b64encode(b"me:hunter 2") in asked.recv(10_000)
    assert run.result["status"] == "ok" and len(caught) == 1


@pytest.mark.parametrize("sweep", [(), ("-m", "seed=1,2")])
def test_a_missing_extra_is_said_before_any_fit(cli, monkeypatch, sweep):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    ran = cli("run", *sweep, *words("tracking=mlflow"))
    assert ran.status == 2 and "basefit[mlflow]" in ran.err and not Path("outputs").exists()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (("-m", "tracking=mlflow", "tracking.uri=http://me:hunter2,x@127.0.0.1"), "cannot be swept"),
        (("tracking=mlflow", "tracking.uri=http://me:hunter2 x@127.0.0.1"), "%20"),
        (("tracking=mlflow", "tracking.uri=127.0.0.1:5000"), "http://"),
        (("tracking=mlflow", "tracking.uri='http://127.0.0.1:9/teams/ml@127.0.0.1:9'"), "%40"),
        (("tracking=mlflow", "tracking.uri='http://me:hunter2@127.0.0.1:9/ml@127.0.0.1:9'"), "%40"),
        (("tracking=http://me:hunter2@127.0.0.1",), "not an option"),
    ],
)
def test_bad_settings_are_refused(cli, given, cause):
    ran = cli("run", *words(*given))
    assert ran.status == 2 and cause in ran.err and "hunter2" not in ran.err and not Path("outputs").exists()


def test_the_printed_config_hides_the_password(cli):
    shown = cli(
        "run", "--cfg", "all", "tracking=mlflow", "tracking.uri=postgresql://db/runs?password=hunter2&a=1"
    )
    assert "password=***&a=1" in shown.out and "hunter2" not in shown.out


def test_a_later_command_finds_the_password_in_the_environment(monkeypatch):
    stored = Destination("https://me:***@server/x", "basefit")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:other@elsewhere")
    assert stored.connection() == ("https://server/x", {"MLFLOW_TRACKING_USERNAME": "me"})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:p%40w@server/x")
    assert stored.connection()[1]["MLFLOW_TRACKING_PASSWORD"] == "p@w"


def test_a_root_config_without_the_group_works_with_it_and_without(cli):
    Path("conf").mkdir()
    Path("conf/basefit.yaml").write_text(
        (ROOT / "conf/basefit.yaml").read_text().replace("- tracking: none", "")
    )
    assert config_of().tracking.method == "none"
    assert config_of("tracking=mlflow", "model=linear").tracking.method == "mlflow"


def test_tracking_is_no_change_to_compare():
    plain = quick(table(), "splitter=holdout")
    with pytest.warns(TrackingWarning, match="no effect without tracking=mlflow"):
        other = quick(table(), "splitter=holdout", "tracking.experiment=x")
    runs = [settings_of(RunFolder(run.path).record) for run in (plain, other)]
    runs.append(runs[0] | {"tracking.method": "mlflow", "tracking.uri": "x"})
    assert differences(runs) == [{}, {}, {}]


@settings(max_examples=60)
@given(st.text(max_size=300), st.text(max_size=8))
def test_any_names_become_keys_that_mlflow_accepts_and_tells_apart(start, end):
    first, second = _key(f"model.{start}"), _key(f"model.{start}?{end}")
    assert first != second and all(re.fullmatch(r"[\w.\- ]{1,250}", key) for key in (first, second))


@settings(max_examples=60)
@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1, max_size=20))
def test_any_password_is_hidden(password):
    assert without_passwords(f"https://me:{password}@host:1/x") == "https://me:***@host:1/x"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://hunter2@host/x", "https://***@host/x"),
        ("https://host/x?access_token=hunter2&a=1", "https://host/x?access_token=***&a=1"),
        ("tuning.storage='mysql://db/x?passwd=hun;ter 2'", "tuning.storage='mysql://db/x?passwd=***'"),
        ("mssql:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2", "mssql:///?odbc_connect=***"),
        ("mysql://me:hun?key=ter2@db/x", "mysql://me:***"),
        (
            "No answer from https://me:hunter2@host. Ask a@b.org",
            "No answer from https://me:***@host. Ask a@b.org",
        ),
        ("https://host/teams/ml@corp?keyword=x", None),
        ("postgresql://me@db/x", None),
        ("sqlite:////home/me@corp/study.db", None),
        ("dataset.derive.paid=page == 'https://shop/?key=1'", None),
        ({"dataset": {"query": "page != 'https://shop:80/@me'"}}, None),
    ],
)
def test_secrets_are_hidden_and_nothing_else(given, shown):
    assert without_passwords(given) == (shown or given)


def test_a_drivers_message_shows_no_part_of_the_password():
    cause = Destination("postgresql://me:hun@ter2@db/x", "basefit").without_secrets('no host "ter2@db"')
    assert cause == 'no host "***@db"'


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Query string argument")
def test_a_studys_password_is_in_no_file_and_no_message(cli):
    given = ("tuning=optuna", "tuning.trials=2", "tuning.storage='sqlite:///study.db?password=hunter2'")
    said = [
        cli("run", *flags, *words(*given, "hydra.output_subdir=.hydra"))
        for flags in ((), ("-m",), ("--cfg", "all"))
    ]
    assert [ran.status for ran in said] == [0, 0, 0] and files_with("password=***")
    assert not any("hunter2" in ran.out + ran.err for ran in said) and files_with("hunter2") == []


@pytest.mark.slow
def test_the_programs_logging_and_environment_are_left_as_they_were():
    script = """
import logging, os, basefit
logging.basicConfig(filename="mine.log", filemode="w", level="INFO")
before = dict(os.environ)
basefit.run("dataset=iris", "model=tree", "evaluation=quick", "splitter=holdout", "tracking=mlflow")
logging.info("still heard")
assert {name for name, _ in os.environ.items() ^ before.items() if "MLFLOW" in name} == set()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert Path("mine.log").read_text() == "INFO:root:still heard\n" and Path("mlflow.db").exists()
