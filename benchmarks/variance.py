"""The reported variance and the learning curve's forecast, against refits on new tables.

python benchmarks/variance.py

Six models are tried on two generators, with three tables of 1,000 rows each. The truth comes from 40 refits.
"""

import numpy as np
import pandas as pd
from generators import REPORTED, Source, predictions_on, setup_for

from basefit.data.samples import Samples
from basefit.data.schema import inputs_for
from basefit.diagnosis.bias_variance import bias_variance
from basefit.diagnosis.evidence import gather_evidence
from basefit.diagnosis.learning_curve import learning_curve
from basefit.evaluation.crossval import cross_validate
from basefit.models.fit import fit_members
from basefit.models.request import FitRequest
from basefit.runs.references import fit_references

ROWS, TABLES, REFITS = 1000, 3, 40
SOURCES = {
    "wave, mse": Source(REPORTED["wave"], "regression", 0.7),
    "plateaus, brier": Source(REPORTED["plateaus"], "binary", 0.7),
}
MODELS = {
    "linear": ("model=linear",),
    "tree": ("model=tree",),
    "tree, depth 3": ("model=tree", "model.params.max_depth=3"),
    "knn": ("model=knn",),
    "forest of 20": ("model=random_forest", "model.params.n_estimators=20"),
    "lightgbm": ("model=lightgbm",),
}


def refits(setup, source, rows, times):
    """Fresh-sample predictions of models fitted to wholly new tables."""
    fresh, outcome = source.draw(2000, 0), setup.task.heads[0].outcome
    for number in range(times):
        frame = source.draw(rows, [1, number])
        (inputs,), _ = inputs_for(setup.task.schema, frame)
        train = Samples(X=inputs.X, row=np.arange(rows), y=frame["y"].to_numpy())
        (model,) = fit_members(FitRequest(setup.config.model, outcome, train, number, setup.metric.statistic))
        yield predictions_on(setup, model, fresh)


def measure(source, loss, overrides):
    variances, gains = [], []
    for number in range(TABLES):
        setup = setup_for(
            source.draw(ROWS, [2, number]), "splitter=kfold", f"evaluation.metric={loss}", *overrides
        )
        cv, references = cross_validate(setup), fit_references(setup, ["dummy"])
        variances.append(bias_variance(setup, cv, references).variance)
        gains.append(learning_curve(setup, cv, gather_evidence(setup, cv, references)).doubled.gain)
    rows = len(setup.folds[0].train)
    now, doubled = (
        list(refits(setup, source, rows, REFITS)),
        list(refits(setup, source, 2 * rows, REFITS // 4)),
    )
    truth = np.var([p.values for p in now], axis=0, ddof=1).mean()
    errors = [np.mean([setup.metric.score(p) for p in fits]) for fits in (now, doubled)]
    return {
        "true variance": f"{truth:.4f}",
        "reported is off by": " ".join(f"{variance / truth - 1:+.0%}" for variance in variances),
        "error": f"{errors[0]:.3f}",
        "true gain from twice the rows": f"{errors[0] - errors[1]:.3f}",
        "forecast gain": " ".join(f"{gain:.3f}" for gain in gains),
    }


if __name__ == "__main__":
    found = {
        (name, model): measure(source, name.split(", ")[1], overrides)
        for name, source in SOURCES.items()
        for model, overrides in MODELS.items()
    }
    print(pd.DataFrame(found).T.to_string())
