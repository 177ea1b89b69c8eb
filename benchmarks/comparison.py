"""How often `compare` calls a run worse, and what the best of many runs on noise is said to be worth.

python benchmarks/comparison.py [ties] [power] [selection] [tuning]

`ties` sweeps five equal models, of which none should be called worse. `power` sets an AUC of 0.75 against one
of 0.80. `selection` and `tuning` pick the best of many runs or trials on noise, whose true AUC is 0.5.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.comparison.compare import compare_runs
from basefit.comparison.views.exports import comparison_json
from basefit.config.compose import Request, plan
from basefit.pipeline.run import run_job
from basefit.runs.session import Session

COMMON = ("target.column=y", "evaluation=quick", "workers=1", "splitter=kfold")


def runs_of(frame, outputs, *overrides):
    own = [text for text in COMMON if not any(o.startswith(text.partition("=")[0] + "=") for o in overrides)]
    jobs, session = plan(Request((*own, f"outputs={outputs}", *overrides), True)).jobs, Session(frame)
    return [run_job(job, session) for job in jobs]


def compared(frame, *overrides):
    with tempfile.TemporaryDirectory() as outputs:
        return comparison_json(compare_runs(runs_of(frame, Path(outputs), *overrides)))["tables"][0]


def views(seed, rows, strengths):
    """Each column is the class under its own noise, so a model of one column has a known AUC."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    return pd.DataFrame({f"x{i}": s * y + random.normal(size=rows) for i, s in enumerate(strengths)}).assign(
        y=y
    )


def one_column_each(frame, *overrides):
    return compared(frame, "model=linear", f"dataset.features={','.join(frame.columns[:-1])}", *overrides)


def ties():
    for splitter, sweeps in (("kfold", 150), ("repeated_kfold", 150), ("holdout", 150)):
        tables = (
            one_column_each(views(seed, 600, [1] * 5), f"splitter={splitter}") for seed in range(sweeps)
        )
        wrong = sum(any(run["relation"] == "worse" for run in table["runs"]) for table in tables)
        print(f"Five equal models, {splitter}: one is called worse in {wrong} of {sweeps} sweeps")


def power():
    from scipy.special import ndtri

    strengths, sweeps = ndtri([0.80, 0.75]) * 2**0.5, 100
    for name, shared in (("unrelated errors", False), ("the same column with more noise", True)):
        found = 0
        for seed in range(sweeps):
            frame = views(seed, 5000, strengths)
            if shared:
                extra = np.sqrt((strengths[0] / strengths[1]) ** 2 - 1)
                frame["x1"] = frame.x0 + extra * np.random.default_rng([seed, 1]).normal(size=len(frame))
            found += one_column_each(frame)["runs"][-1]["relation"] == "worse"
        print(f"AUC 0.80 against 0.75 on 5,000 rows, {name}: called worse in {found} of {sweeps}")


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {2 * pd.Series(values).sem():.3f}"


def selection():
    sweeps = {
        "random trees": ("model=tree", "model.params.max_features=2", "model.params.random_state=range(50)"),
        "lines, each on a column of its own": (
            "model=linear",
            f"dataset.features={','.join(f'x{i}' for i in range(50))}",
        ),
    }
    for name, overrides in sweeps.items():
        tables = [compared(views(seed, 300, [0] * 50), *overrides) for seed in range(40)]
        print(
            f"Best of 50 {name}, on noise, raw:",
            mean_and_error([table["runs"][0]["val"] for table in tables]),
        )
        print("  selection_corrected:", mean_and_error([table["selection_corrected"] for table in tables]))


def tuning():
    for nested, trials in (("false", 50), ("true", 15)):
        scores = []
        for seed in range(30):
            tuned = ("model=tree", "tuning=optuna", f"tuning.trials={trials}", f"tuning.nested={nested}")
            with tempfile.TemporaryDirectory() as outputs:
                scores.append(runs_of(views(seed, 300, [0] * 10), outputs, *tuned)[0].result["scores"])
        print(
            f"{trials} trials on noise, nested={nested}, val:", mean_and_error([own["val"] for own in scores])
        )
        if nested == "false":
            print("  val_corrected:", mean_and_error([own["val_corrected"] for own in scores]))


if __name__ == "__main__":
    for part in (ties, power, selection, tuning):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
