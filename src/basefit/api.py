"""The Python API. It shares the command line's code, and imports it late so that `--help` stays quick."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basefit.comparison.result import Pick, check_pick
from basefit.errors import BasefitError, RunFailed, printable
from basefit.files import disk_faults
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import RunFolder, is_sweep
from basefit.runs.result import RunResult

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from basefit.pipeline.estimator import RunEstimator
    from basefit.pipeline.predictor import Predictor
    from basefit.pipeline.stored import StoredRun


class Run:
    """A stored run."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._folder = RunFolder(self.path)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def result(self) -> dict[str, Any]:
        """`result.json` as a dict."""
        return self._folder.result

    @cached_property
    def oof(self) -> pd.DataFrame:
        """The out-of-fold predictions."""
        return self._folder.oof()

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each row's part in each fold."""
        return self._folder.splits()

    @cached_property
    def estimator(self) -> RunEstimator:
        """A fitted scikit-learn estimator that takes the raw DataFrame."""
        from basefit.pipeline.estimator import estimator_for

        return estimator_for(self._predictor)

    def predict(self, rows: pd.DataFrame | str | Path) -> np.ndarray:
        """One prediction a row. A forecast takes history, and gives the values of `predictions`."""
        from basefit.pipeline.estimator import answers

        return answers(self._predictor, self._predict(rows, proba=False, with_id=False))

    def predictions(self, rows: pd.DataFrame | str | Path, proba: bool = False) -> pd.DataFrame:
        """The table that `basefit predict` writes."""
        return self._predict(rows, proba, with_id=True)

    def test(self) -> Run:
        """Open the test set, log the look, and return the updated run."""
        from basefit.pipeline.open_test import open_stored

        with disk_faults():
            self._folder = open_stored(RunFolder(self.path))
        return self

    def _predict(self, rows: pd.DataFrame | str | Path, proba: bool, with_id: bool) -> pd.DataFrame:
        from basefit.pipeline.estimator import predict_frame
        from basefit.pipeline.predict import Prediction

        with disk_faults():
            prediction = Prediction(self._predictor, lambda: self._stored.table, proba, with_id)
            return predict_frame(prediction, rows)

    @cached_property
    def _stored(self) -> StoredRun:
        from basefit.pipeline.stored import StoredRun

        return StoredRun(self._folder)

    @cached_property
    def _predictor(self) -> Predictor:
        from basefit.pipeline.predictor import load_predictor

        predictor, notes = load_predictor(self._stored)
        for note in notes:
            warnings.warn(printable(note), stacklevel=2)
        return predictor

    def __repr__(self) -> str:
        record = self._folder.record
        if not isinstance(record, RunResult):
            return f"Run({str(self.path)!r}, status={record.status!r})"
        score = math.nan if record.scores.val is None else record.scores.val
        return f"Run({str(self.path)!r}, {record.metric}={score:.4g}, verdict={record.verdict!r})"

    def _repr_html_(self) -> str | None:
        from basefit.report.run import notebook_html

        return notebook_html(self._folder) if self._folder.record.status == "ok" else None


def run(*overrides: str, data: pd.DataFrame | None = None) -> Run:
    """One run, from overrides as on the command line. `data` stands in for `dataset.path`."""
    import pandas as pd

    from basefit.config.compose import Request, plan
    from basefit.pipeline.gates import require_no_errors
    from basefit.pipeline.session import Session
    from basefit.pipeline.start import run_alone

    if not all(isinstance(override, str) for override in overrides):
        raise BasefitError('Overrides are strings, such as "target.column=price". Pass a table as data=.')
    if data is not None and not isinstance(data, pd.DataFrame):
        raise BasefitError(f"data= must be a pandas DataFrame, not {type(data).__name__}.")
    with disk_faults():
        session = Session(data)
        planned = plan(Request(overrides), session.columns)
        if planned.sweep:
            raise BasefitError(
                "This config is a sweep. Start it with `basefit run`, or call run() once for each job."
            )
        folder = run_alone(planned.jobs[0], session)
    if folder.record.status != "ok":
        raise RunFailed(f"The run {folder.path} failed: {folder.record.error}")
    require_no_errors([folder])
    return Run(folder.path)


def load(
    path: str | os.PathLike[str] = "latest", outputs: str | Path = "outputs", *, pick: Pick = "simplest"
) -> Run:
    """A stored run. Of a sweep, the simplest run that is as good as the best, or the best itself."""
    check_pick(pick)
    folder = RunFolder(resolve(os.fspath(path), outputs))
    if is_sweep(folder.path):
        from basefit.pipeline.choose import recommended_run

        folder = recommended_run(folder.path, pick=pick)
    folder.record  # noqa: B018  (a damaged folder is refused now, not at first use)
    return Run(folder.path)


def compare(
    runs: Iterable[Run | str | Path] | Run | str | Path = (),
    *,
    metric: str | None = None,
    outputs: str | Path = "outputs",
    pick: Pick = "simplest",
) -> pd.DataFrame:
    """Runs, sweeps or folders ranked by val score, best first; by default everything under `outputs`."""
    from basefit.comparison.compare import compare_runs, comparison_frame

    names = [runs] if isinstance(runs, Run | str | Path) else runs
    folders = find_runs([Path(name) for name in names], outputs)
    return comparison_frame(compare_runs(folders, metric=metric, pick=pick))
