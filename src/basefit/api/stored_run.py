"""A stored run, as a Python object."""

from __future__ import annotations

import math
import os
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basefit.config.project import from_project, in_project, project_root
from basefit.errors import printable
from basefit.files import disk_faults
from basefit.runs.folder import RunFolder, readable
from basefit.runs.part import Bounds
from basefit.runs.result import MetricScores, RunResult, Scores

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from basefit.data.frames import TableLike
    from basefit.findings import Finding
    from basefit.handover.estimator import RunEstimator
    from basefit.runs.predictor import Predictor
    from basefit.runs.stored import StoredRun
    from basefit.views.chart import Chart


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

    @property
    def status(self) -> str:
        """`ok`, `failed` or `running`. Only a run that is `ok` has scores."""
        return self._folder.record.status

    @property
    def metric(self) -> str:
        """The name of the metric that `scores` are in."""
        return self._folder.finished.metric

    @property
    def scores(self) -> Scores:
        """`train`, `val` and `dummy`; `test` is None until the test set is opened."""
        return self._folder.finished.scores

    @property
    def interval(self) -> Bounds | None:
        """The 95% interval of the val score."""
        return self._folder.finished.interval

    @property
    def metrics(self) -> Mapping[str, MetricScores]:
        """The scores in every stored metric, by its name."""
        return self._folder.finished.metrics

    @property
    def verdict(self) -> str | None:
        """How the model fits, such as `good`, `overfit` or `no_signal`."""
        return self._folder.finished.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the checks found, the gravest first."""
        return self._folder.finished.findings

    @property
    def charts(self) -> Mapping[str, Chart]:
        """The report's charts by name. Each shows in a notebook, and has `save` and `figure`."""
        from basefit.report.run import run_charts

        return run_charts(self._folder)

    @cached_property
    def oof(self) -> pd.DataFrame:
        """The out-of-fold predictions."""
        return self._folder.oof()

    @property
    def importance(self) -> pd.DataFrame:
        """Each `feature` with its share of the `importance`, and its `std` over the folds; largest first.

        It is empty for a model that has no importance of its own.
        """
        import pandas as pd

        types, used = (
            {"feature": "str", "importance": float, "std": float},
            self._folder.finished.features.used,
        )
        if not self._folder.finished.importance:
            return pd.DataFrame(columns=list(types)).astype(types)
        with readable(path := self._folder.file("importance.csv")):
            shares = pd.read_csv(path, dtype=types, keep_default_na=False)
        # The file guards a name that a spreadsheet would run.
        names = [name if name in used else name.removeprefix("'") for name in shares["feature"]]
        return shares.assign(feature=names)

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each row's part in each fold."""
        return self._folder.splits()

    @cached_property
    def estimator(self) -> RunEstimator:
        """A fitted scikit-learn estimator that takes the raw DataFrame."""
        from basefit.handover.estimator import estimator_for

        return estimator_for(self._predictor)

    def predict(self, rows: TableLike) -> np.ndarray:
        """One prediction a row. A forecast takes history, and gives the values of `predictions`."""
        from basefit.handover.estimator import answers

        return answers(self._predictor, self._predict(rows, with_id=False))

    def predictions(
        self,
        rows: TableLike,
        proba: bool = False,
        interval: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """The table that `basefit predict` writes. With `reasons`, `attrs["notes"]` gives their scale."""
        return self._predict(rows, keep, proba=proba, interval=interval, reasons=reasons)

    def slices(self, *columns: str, metric: str | None = None) -> pd.DataFrame:
        """The out-of-fold score by each column's values; with no column, the slices that trail most."""
        from basefit.explain.slices.search import slices_frame
        from basefit.pipeline.stored_runs import slice_and_report

        with disk_faults():
            return slices_frame(slice_and_report(RunFolder(self.path), tuple(map(str, columns)), metric))

    def effects(self, *columns: str) -> pd.DataFrame:
        """How the mean prediction moves with each column; with none, with the most important ones."""
        from basefit.explain.effects.of_run import effects_frame, run_effects

        with disk_faults():
            return effects_frame(run_effects(self._stored, self._predictor, tuple(map(str, columns))))

    def test(self) -> Run:
        """Open the test set, log the look, and return the updated run."""
        from basefit.pipeline.stored_runs import open_test_set

        with disk_faults():
            self._folder = open_test_set(RunFolder(self.path))
        return self

    def finalize(self) -> Run:
        """A new run, fitted on every labelled row. It carries this run's scores."""
        from basefit.pipeline.stored_runs import finalize_run

        with disk_faults():
            return Run(finalize_run(RunFolder(self.path)).path)

    def evaluate(
        self,
        rows: TableLike,
        metric: str | None = None,
        costs: dict[str, float] | None = None,
        goal: float | None = None,
    ) -> dict[str, Any]:
        """The score on newly labelled rows beside val, and the columns that moved, as `--json` gives them.

        `metric`, `costs` and `goal` stand in for the run's own.
        """
        from basefit.monitoring.evaluate import evaluate

        with disk_faults(), in_project():
            rows = from_project(os.fspath(rows)) if isinstance(rows, str | os.PathLike) else rows
            found = evaluate(self._folder, rows, metric, costs, goal)
        for warning in found["warnings"]:
            warnings.warn(printable(warning), stacklevel=2)
        return found

    def export(self, folder: str | os.PathLike[str], allow_rows: bool = False, force: bool = False) -> Path:
        """Write the model as a folder of its own.

        One that keeps rows, ids or addresses needs `allow_rows`. `force` replaces an export that was edited.
        """
        from basefit.handover.export.writing import export

        with disk_faults():
            return export(self._folder, Path(folder), allow_rows, force)

    def _predict(self, rows: TableLike, keep: str | Sequence[str] = (), **options: Any) -> pd.DataFrame:
        from basefit.handover.estimator import predict_frame
        from basefit.handover.predict import Prediction

        with disk_faults():
            prediction = Prediction.of_run(self._stored, self._predictor, **options)
            prediction.keep = (keep,) if isinstance(keep, str) else tuple(map(str, keep))
            return predict_frame(prediction, rows)

    @cached_property
    def _stored(self) -> StoredRun:
        from basefit.runs.stored import StoredRun

        return StoredRun(self._folder)

    @cached_property
    def _predictor(self) -> Predictor:
        from basefit.handover.age import age_notes
        from basefit.runs.predictor import load_predictor

        predictor, notes = load_predictor(self._stored)
        for note in (*notes, *age_notes(self._folder.finished)):
            warnings.warn(printable(note), stacklevel=2)
        if (root := project_root()) == Path.cwd():
            return predictor
        # A service may predict in threads, so the joined files are found without a change of directory.
        dataset = predictor.joined.dataset
        joins = {
            name: replace(join, path=join.path and str(root / os.path.expanduser(join.path)))
            for name, join in dataset.join.items()
        }
        return replace(predictor, joined=replace(predictor.joined, dataset=replace(dataset, join=joins)))

    def __repr__(self) -> str:
        record = self._folder.record
        if not isinstance(record, RunResult):
            return f"Run({str(self.path)!r}, status={record.status!r})"
        score = math.nan if record.scores.val is None else record.scores.val
        if not record.has_own_scores:
            return f"Run({str(self.path)!r}, final, parent's {record.metric}={score:.4g})"
        return f"Run({str(self.path)!r}, {record.metric}={score:.4g}, verdict={record.verdict!r})"

    def __str__(self) -> str:
        """The summary that `basefit show` prints, however many lines it takes."""
        from basefit.views.summary import as_of_now, summary_lines

        record = self._folder.record
        if isinstance(record, RunResult):
            body = [(line.label, line.text) for line in summary_lines(as_of_now(self._folder), False)]
        else:
            body = [("Status", record.status), ("Error", record.error or "")]
        lines = []
        for label, text in body:
            pieces = [piece for part in text.split("\n") for piece in textwrap.wrap(printable(part), 71)]
            lines += [f"{label * (at == 0):<8} {piece}" for at, piece in enumerate(pieces)]
        return "\n".join([*lines, printable(f"Saved    {self.path}")])

    def _repr_html_(self) -> str | None:
        from basefit.report.run import notebook_html

        return notebook_html(self._folder) if self._folder.record.status == "ok" else None
