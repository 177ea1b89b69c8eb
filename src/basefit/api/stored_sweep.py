"""A stored sweep, as a Python object."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.api.opening import load
from basefit.api.stored_run import Run
from basefit.comparison.result import Pick
from basefit.errors import BasefitError
from basefit.pipeline.choose import standing_runs
from basefit.runs.folder import is_sweep

if TYPE_CHECKING:
    import pandas as pd

    from basefit.views.chart import Chart


class Sweep:
    """A stored sweep."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        if not is_sweep(self.path):
            raise BasefitError(f"{os.fspath(path)} is no sweep's folder. Open a run with basefit.load.")

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def runs(self) -> list[Run]:
        """One for each job, in their order. A job that failed has the status `failed`."""
        return [Run(folder.path) for folder in standing_runs(self.path)]

    @property
    def recommended(self) -> Run:
        """The simplest run that is as good as the best."""
        return load(self.path)

    def compare(self, *, metric: str | None = None, pick: Pick = "simplest") -> pd.DataFrame:
        """The runs ranked by val score, best first."""
        from basefit.comparison.compare import compare_runs, comparison_frame

        return comparison_frame(compare_runs(standing_runs(self.path), metric=metric, pick=pick))

    @property
    def charts(self) -> Mapping[str, Chart]:
        """The ranking and the report's charts by name. Each shows in a notebook, and can be saved."""
        from basefit.report.sweep import sweep_charts

        return sweep_charts(standing_runs(self.path))

    def __repr__(self) -> str:
        return f"Sweep({str(self.path)!r}, runs={len(self.runs)})"

    def _repr_html_(self) -> str:
        from basefit.report.sweep import sweep_notebook_html

        return sweep_notebook_html(self.path, standing_runs(self.path))
