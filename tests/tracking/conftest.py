"""The store is a folder, or a real server if MLFLOW_SERVER names its program, as `make test-mlflow` does."""

import os
import secrets
import signal
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


@pytest.fixture(autouse=True)
def own_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("MLFLOW_TRACKING_")]:
        monkeypatch.delenv(name)
    for name, value in (OFFLINE | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def store_uri(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    if not (program := os.environ.get("MLFLOW_SERVER")):
        yield (folder / "store").as_uri()
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = ["server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    words += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    variables = os.environ | OFFLINE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            [program, *words], cwd=folder, env=variables, stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 400
        while not _answers(port):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0")
        return connection.getresponse().status == 200
    return False


class Experiment:
    """A fresh one, read through MLflow's own client."""

    def __init__(self, uri):
        self.uri, self.name = uri, f"test {secrets.token_hex(4)} é"
        self.words = ("tracking=mlflow", f"tracking.uri={uri}", f"tracking.experiment={self.name}")
        self.client = pytest.importorskip("mlflow").MlflowClient(uri, uri)

    def runs(self):
        found = self.client.get_experiment_by_name(self.name)
        return self.client.search_runs([found.experiment_id]) if found else []

    def of(self, folder):
        (run,) = (run for run in self.runs() if run.data.tags["basefit.folder"] == os.path.realpath(folder))
        return run

    def files(self, run):
        place = self.client.download_artifacts(run.info.run_id, "", _fresh_folder())
        return {name: _text(os.path.join(place, name)) for name in os.listdir(place)}


def _fresh_folder():
    os.mkdir(name := os.path.abspath(f"download-{secrets.token_hex(4)}"))
    return name


def _text(path):
    with open(path, encoding="utf-8") as stream:
        return stream.read()


@pytest.fixture
def experiment(store_uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    return Experiment(store_uri)
