"""The program that talks to MLflow, in a process of its own. It imports nothing of basefit.

Importing MLflow takes seconds and sets up logging, its retries last minutes, and only variables of the
environment shorten them. Here all that happens beside the fit, and out of the calling program's way.

Standard input has lines of JSON: the destination, each `TrackedRun`, and an empty line. The first
fault ends the program, with its cause on standard output.
"""

import hashlib
import json
import os
import queue
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

KEY, STATE = "basefit.key", "basefit.state"
ANSWER_SECONDS = 5.0
LOCAL_SECONDS = 180.0  # for work on this machine: importing MLflow, or making a store's tables
SLOW = 3  # times as long for an upload, or for connecting to a database


def give_up(cause: str) -> NoReturn:
    os.write(1, cause.encode(errors="backslashreplace"))
    os._exit(1)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, give_up, [f"No answer came within {seconds:g} seconds"])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Store:
    def __init__(self, uri: str, experiment: str) -> None:
        remote = float(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", ANSWER_SECONDS))
        self.patience = LOCAL_SECONDS if uri.startswith(("sqlite:", "file:")) else remote
        self.experiment, self.experiment_id = experiment, ""
        self.run_ids: dict[str, str] = {}
        with within(LOCAL_SECONDS):
            from mlflow import MlflowClient
        with within(LOCAL_SECONDS if uri.startswith("http") else SLOW * self.patience):
            self.client = MlflowClient(uri, uri)

    def ask(self, method: str, *arguments: Any, **named: Any) -> Any:
        with within(self.patience * (SLOW if method == "log_artifact" else 1)):
            return getattr(self.client, method)(*arguments, **named)

    def send(self, entry: dict[str, Any]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        state, run = hashlib.sha256(json.dumps(entry).encode()).hexdigest()[:16], self._run(entry)
        run_id = self.run_ids[entry["key"]] = run.info.run_id
        if run.info.lifecycle_stage == "deleted" or run.data.tags.get(STATE) == state:
            return
        metrics = [
            Metric(name, value, entry["ended"], step)
            for name, values in entry["metrics"].items()
            for step, value in enumerate(values)
            if value is not None and name not in run.data.metrics
        ]
        params = [Param(*pair) for pair in entry["params"].items() if pair[0] not in run.data.params]
        tags = [RunTag(*pair) for pair in entry["tags"].items()]
        self.ask("log_batch", run_id, metrics, params, tags, synchronous=True)
        # Before the files, so that a store that refuses them leaves no run running.
        if entry["status"] == "RUNNING":
            self.ask("update_run", run_id, "RUNNING")
        elif status := entry["status"] or ("FINISHED" if STATE not in run.data.tags else None):
            self.ask("set_terminated", run_id, status, entry["ended"])
        with tempfile.TemporaryDirectory() as folder:
            for name, text in entry["files"].items():
                Path(folder, name).write_text(text, encoding="utf-8", errors="backslashreplace")
                self.ask("log_artifact", run_id, str(Path(folder, name)))
        self.ask("set_tag", run_id, STATE, state, synchronous=True)

    def _run(self, entry: dict[str, Any]) -> Any:
        """Found by its key, since an answer that held a new run's id may never have arrived."""
        from mlflow.entities import ViewType

        self.experiment_id = self.experiment_id or self._experiment()
        wanted = f"tags.`{KEY}` = '{entry['key']}'"
        if found := self.ask("search_runs", [self.experiment_id], wanted, ViewType.ALL, 1):
            return found[0]
        tags = {KEY: entry["key"]}
        if entry["parent"]:
            tags["mlflow.parentRunId"] = self.run_ids[entry["parent"]]
        return self.ask("create_run", self.experiment_id, entry["started"], tags, entry["name"])

    def _experiment(self) -> str:
        from mlflow.exceptions import MlflowException

        if (found := self.ask("get_experiment_by_name", self.experiment)) is None:
            try:
                return str(self.ask("create_experiment", self.experiment))
            except MlflowException:  # another command may have made it meanwhile
                if (found := self.ask("get_experiment_by_name", self.experiment)) is None:
                    raise
        if found.lifecycle_stage == "deleted":
            give_up(f"The experiment {self.experiment!r} is deleted. Restore it, or set tracking.experiment")
        return str(found.experiment_id)


def cause_of(error: BaseException) -> str:
    """A network's fault lies under several layers that repeat the URL."""
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, OSError) and isinstance(inner.strerror, str) and not inner.filename:
            return inner.strerror
        inner = inner.__cause__ or inner.__context__
    return str(error) or type(error).__name__


def main() -> None:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        """At once, so that a slow server never holds up the sender."""
        for line in sys.stdin.buffer:
            lines.put(line)
        lines.put(b"\n")

    sys.stdout = sys.stderr  # MLflow prints links
    threading.Thread(target=read, daemon=True).start()
    try:
        store = Store(**json.loads(lines.get()))
        for line in iter(lines.get, b"\n"):
            store.send(json.loads(line))
    except Exception as error:
        give_up(cause_of(error))
    os._exit(0)


if __name__ == "__main__":
    main()
