import numpy as np
import pandas as pd
import pytest

from basefit.config.compose import Request, plan
from basefit.diagnosis.references import references_for
from basefit.diagnosis.verdict import diagnose
from basefit.evaluation.crossval import cross_validate
from basefit.runs.dry_run import DryRun
from basefit.runs.prepare import prepare
from basefit.runs.session import Session


@pytest.fixture
def table():
    """Normal features x0, x1... and y = function(x) + noise, or whether that exceeds `cut`."""

    def make(function, rows=400, columns=3, noise=0.3, cut=None, seed=0):
        random = np.random.default_rng(seed)
        x = random.normal(size=(rows, columns))
        y = function(x) + noise * random.normal(size=rows)
        return pd.DataFrame(x).add_prefix("x").assign(y=y if cut is None else (y > cut).astype(int))

    return make


@pytest.fixture
def diagnosed():
    def run(frame, *overrides):
        overrides = overrides if frame is None else ("target.column=y", "splitter=kfold", *overrides)
        job, session = plan(Request(("workers=1", *overrides))).jobs[0], Session(frame)
        prepared = prepare(job.config, session=session)
        setup, dry_run = prepared.setup, DryRun(job, prepared, session)
        cv = cross_validate(setup)
        return diagnose(setup, cv, references_for(setup, cv, dry_run), dry_run)

    return run
