import numpy as np
import pandas as pd
import pytest
from support import setup_of

from basefit.diagnosis.references import fit_references, reference_names, same_model
from basefit.diagnosis.verdict import diagnose
from basefit.evaluation.crossval import cross_validate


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
        setup = setup_of(frame, *overrides)
        cv = cross_validate(setup)
        names = ["dummy"] if setup.config.evaluation.level == "quick" else reference_names(setup)
        own = {name: cv for name in names if same_model(setup, name)}
        references = fit_references(setup, [name for name in names if name not in own]) | own
        return diagnose(setup, cv, references, overrides)

    return run
