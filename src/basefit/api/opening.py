"""Opening and ranking what is stored."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.api.stored_run import Run
from basefit.comparison.result import Pick, check_pick
from basefit.config.project import project_root
from basefit.handover.export.manifest import refuse_export
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import RunFolder, is_sweep

if TYPE_CHECKING:
    import pandas as pd


def load(
    path: str | os.PathLike[str] = "latest", outputs: str | Path | None = None, *, pick: Pick = "simplest"
) -> Run:
    """A stored run. Of a sweep, the simplest run that is as good as the best, or the best itself."""
    check_pick(pick)
    folder = RunFolder(resolve(os.fspath(path), _outputs(outputs)))
    if is_sweep(folder.path):
        from basefit.pipeline.choose import recommended_run

        folder = recommended_run(folder.path, pick=pick)
    refuse_export(folder.path, "basefit.load")
    folder.record  # noqa: B018  (a damaged folder is refused now, not at first use)
    return Run(folder.path)


def compare(
    runs: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    *,
    metric: str | None = None,
    outputs: str | Path | None = None,
    pick: Pick = "simplest",
) -> pd.DataFrame:
    """Runs, sweeps or folders ranked by val score, best first; by default everything under `outputs`."""
    from basefit.comparison.compare import compare_runs, comparison_frame

    names = [runs] if isinstance(runs, str | os.PathLike) else runs
    folders = find_runs([Path(name) for name in names], _outputs(outputs))
    return comparison_frame(compare_runs(folders, metric=metric, pick=pick))


def _outputs(given: str | Path | None) -> str | Path:
    """By default the project's."""
    if given is not None:
        return given
    return "outputs" if (root := project_root()) == Path.cwd() else root / "outputs"
