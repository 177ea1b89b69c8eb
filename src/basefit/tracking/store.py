"""An MLflow store, reached through MLflow's client and with a deadline on every call."""

import hashlib
import json
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from basefit.evaluation.quiet import quiet
from basefit.tracking.entries import TrackedRun

T = TypeVar("T")
KEY, STATE = "basefit.key", "basefit.state"
ANSWER_SECONDS = 5.0
LOCAL_SECONDS = 180.0  # for work on this machine, such as making a store's tables
SLOW = 3  # times as long for an upload, or for connecting to a database
# MLflow takes these from the environment alone. The user's own values win.
SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    # Or importing MLflow closes the log handlers of the calling program.
    "MLFLOW_CONFIGURE_LOGGING": "false",
}


@contextmanager
def mlflow_settings(login: dict[str, str]) -> Iterator[None]:
    """Configures and silences MLflow for some calls, and then leaves the calling program as it was."""
    wanted = {name: os.environ.get(name, value) for name, value in SETTINGS.items()} | login
    before, silenced = {name: os.environ.get(name) for name in wanted}, logging.root.manager.disable
    os.environ.update(wanted)
    logging.disable()
    try:
        with quiet():
            yield
    finally:
        logging.disable(silenced)
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def within(seconds: float, call: Callable[[], T]) -> T:
    """`call()`, or a TimeoutError. MLflow's own retries last minutes, and a database may never answer."""
    answer = Future[T]()

    def work() -> None:
        try:
            with quiet():
                answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    # A daemon, so that a call that was given up cannot keep the program from ending.
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(seconds)
    if not answer.done():
        raise TimeoutError(f"No answer came within {seconds:g} seconds")
    return answer.result()


class Store:
    """One experiment of a tracking server, a database or a folder. Use it under `mlflow_settings`."""

    def __init__(self, uri: str, experiment: str) -> None:
        from mlflow import MlflowClient

        remote = float(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", ANSWER_SECONDS))
        self.patience = LOCAL_SECONDS if uri.startswith(("sqlite:", "file:")) else remote
        self.experiment, self.experiment_id = experiment, ""
        self.run_ids: dict[str, str] = {}
        connecting = LOCAL_SECONDS if uri.startswith("http") else SLOW * self.patience
        self.client = within(connecting, partial(MlflowClient, uri, uri))

    def _ask(self, method: str, *arguments: Any, **named: Any) -> Any:
        seconds = self.patience * (SLOW if method == "log_artifact" else 1)
        return within(seconds, partial(getattr(self.client, method), *arguments, **named))

    def send(self, entry: TrackedRun) -> None:
        """Makes the run, or brings it up to date. One that the user has deleted is left alone."""
        from mlflow.entities import Metric, Param, RunTag

        state, run = hashlib.sha256(json.dumps(asdict(entry)).encode()).hexdigest()[:16], self._run(entry)
        run_id = self.run_ids[entry.key] = run.info.run_id
        if run.info.lifecycle_stage == "deleted" or run.data.tags.get(STATE) == state:
            return
        metrics = [
            Metric(name, value, entry.ended or entry.started, step)
            for name, values in entry.metrics.items()
            for step, value in enumerate(values)
            if value is not None and name not in run.data.metrics
        ]
        params = [Param(*pair) for pair in entry.params.items() if pair[0] not in run.data.params]
        tags = [RunTag(*pair) for pair in entry.tags.items()]
        self._ask("log_batch", run_id, metrics, params, tags, synchronous=True)
        # Before the files, so that a store that refuses them leaves no run running.
        if entry.status == "RUNNING":
            self._ask("update_run", run_id, "RUNNING")
        elif status := entry.status or ("FINISHED" if STATE not in run.data.tags else None):
            self._ask("set_terminated", run_id, status, entry.ended)
        with tempfile.TemporaryDirectory() as folder:
            for name, text in entry.files.items():
                Path(folder, name).write_text(text, encoding="utf-8", errors="backslashreplace")
                self._ask("log_artifact", run_id, str(Path(folder, name)))
        self._ask("set_tag", run_id, STATE, state, synchronous=True)

    def _run(self, entry: TrackedRun) -> Any:
        """Found by its key, since an answer that held a new run's id may never have arrived."""
        from mlflow.entities import ViewType

        self.experiment_id = self.experiment_id or self._experiment()
        wanted = f"tags.`{KEY}` = '{entry.key}'"
        if found := self._ask("search_runs", [self.experiment_id], wanted, ViewType.ALL, 1):
            return found[0]
        tags = {KEY: entry.key}
        if entry.parent:
            tags["mlflow.parentRunId"] = self.run_ids[entry.parent]
        return self._ask("create_run", self.experiment_id, entry.started, tags, entry.name)

    def _experiment(self) -> str:
        from mlflow.exceptions import MlflowException

        if (found := self._ask("get_experiment_by_name", self.experiment)) is None:
            try:
                return str(self._ask("create_experiment", self.experiment))
            except MlflowException:  # another command may have made it meanwhile
                if (found := self._ask("get_experiment_by_name", self.experiment)) is None:
                    raise
        if found.lifecycle_stage == "deleted":
            raise RuntimeError(
                f"The experiment {self.experiment!r} is deleted. Restore it, or set tracking.experiment"
            )
        return str(found.experiment_id)


def cause_of(error: BaseException) -> str:
    """An error in a few words. A network's fault lies under several layers that repeat the URL."""
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, OSError) and isinstance(inner.strerror, str) and not inner.filename:
            return inner.strerror
        inner = inner.__cause__ or inner.__context__
    return str(error) or type(error).__name__
