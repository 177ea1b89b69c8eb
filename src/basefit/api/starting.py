"""Starting a run or a sweep."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from basefit.api.stored_run import Run
from basefit.api.stored_sweep import Sweep
from basefit.config.project import in_project
from basefit.errors import BasefitError, RunFailed, count, printable
from basefit.files import disk_faults
from basefit.runs.finding import typed_run
from basefit.runs.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from basefit.api.keys import ConfigKeys, ModelLike, Names
    from basefit.data.frames import TableLike


def run(
    *overrides: str,
    data: TableLike | None = None,
    target: Names | pd.Series | pl.Series | None = None,
    model: ModelLike | None = None,
    config: ConfigKeys | Mapping[str, Any] | None = None,
    name: str | None = None,
    against: Run | str | os.PathLike[str] | None = None,
    fail_if_worse: bool = False,
) -> Run:
    """Fit, score and store one model.

    Args:
        overrides: Settings as on the command line, such as `"splitter.folds=10"`.
        data: A pandas or polars frame, or a file's path.
        target: The column to predict, a list of them, or a Series with a value for each row of `data`.
        model: An option such as `"linear"`, or an estimator, which is cloned.
        config: Settings as a nested or dotted mapping. Its values are taken literally.
        name: A label for the run and its folder.
        against: A champion, whose settings are fitted on the same folds. See `result["against"]`.
        fail_if_worse: Raise if the run is worse than the champion beyond noise.
    """
    from basefit.api.arguments import Call
    from basefit.champion.judge import require_not_worse
    from basefit.pipeline.gate import champion_of
    from basefit.pipeline.start import run_alone
    from basefit.runs.gates import require_no_errors

    if isinstance(model, list | tuple):
        raise BasefitError("model= holds several models. Call basefit.sweep with the same arguments.")
    with disk_faults(), in_project():
        call = Call(overrides, data, target, config, name)
        planned = call.plan([model], multirun=False)
        if planned.sweep:
            raise BasefitError("This config is a sweep. Call basefit.sweep with the same arguments.")
        champion = None if against is None else typed_run(os.fspath(against))
        call.session.champion = champion_of(planned, champion, "fail_if_worse" if fail_if_worse else None)
        folder = RunFolder(run_alone(planned.jobs[0], call.session).path.absolute())
    if folder.record.status != "ok":
        raise RunFailed(f"The run {folder.path} failed: {folder.record.error}")
    require_no_errors([folder])
    if fail_if_worse:
        require_not_worse(folder.finished)
    return Run(folder.path)


def sweep(
    *overrides: str,
    data: TableLike | None = None,
    target: Names | pd.Series | pl.Series | None = None,
    model: ModelLike | Sequence[ModelLike] | None = None,
    config: ConfigKeys | Mapping[str, Any] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    name: str | None = None,
    resume: bool = False,
) -> Sweep:
    """Make a run for each combination of values. A job that fails gives a warning, and stops no other.

    Args:
        overrides: Settings as after `basefit run -m`, such as `"model=linear,lightgbm"`.
        data: A pandas or polars frame, or a file's path.
        target: The column to predict, a list of them for one model of several outputs, or a Series.
        model: Options and estimators, one or a list.
        config: Settings for every job, as a nested or dotted mapping. Its values are taken literally.
        grid: For each dotted key, the values to try.
        name: A label for the sweep and its folder.
        resume: Go on with an earlier sweep, and skip its finished jobs.
    """
    from basefit.api.arguments import Call
    from basefit.pipeline.sweep import run_sweep
    from basefit.runs.gates import require_no_errors

    with disk_faults(), in_project():
        call = Call(overrides, data, target, config, name, grid)
        planned = call.plan(model if isinstance(model, list | tuple) else [model], multirun=True)
        swept = run_sweep(planned, call.session, resume, lambda _: None)
        path, runs = swept.path.absolute(), [RunFolder(job.path.absolute()) for job in swept.runs]
    if failed := [job for job in runs if job.record.status != "ok"]:
        causes = "".join(f"\n  {job.path} ({job.record.model}): {job.record.error}" for job in failed)
        message = f"{len(failed)} of {count(len(runs), 'job')} failed:{causes}"
        if len(failed) == len(runs):
            raise RunFailed(message)
        warnings.warn(printable(message), stacklevel=2)
    require_no_errors(job for job in runs if job.record.status == "ok")
    return Sweep(path)
