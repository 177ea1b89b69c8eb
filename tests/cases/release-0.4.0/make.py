"""How commit de8765d wrote this folder. It is never regenerated.

It stands for format 4 of `models.json` and format 3 of `export.json`. The layout is that of `release-0.2.0`.
"""

import runpy
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

HERE = Path(__file__).resolve().parent
PAIRS = "target.column=y splitter=holdout model.generate_features=true"
NETWORK = "model=custom model.estimator=basefit.models.network.NetworkRegressor model.preprocessing=robust"
NEW_RUNS = {
    "generated": ("pairs.csv", f"{PAIRS} model=linear model.select_features=4"),
    "network": ("pairs.csv", f"{PAIRS} {NETWORK} model.params.width=8"),
}


def pairs(random):
    """A table with a product of two numbers, and a cross of two categories."""
    a, b, c = random.normal(size=(3, 1012)).round(2)
    shop, item = random.integers(0, 9, (2, 1012))
    y = (a * b + random.normal(size=(9, 9))[shop, item] + random.normal(0, 0.1, 1012)).round(3)
    labels = {"shop": [f"s{n}" for n in shop], "item": [f"i{n}" for n in item]}
    table = pd.DataFrame({"a": a, "b": b, "c": c, **labels, "y": y})
    return "pairs", table[:1000], table[1000:]


if __name__ == "__main__":
    write = runpy.run_path(str(HERE.with_name("release-0.2.0") / "make.py"))["write"]
    settings = write.__globals__
    tables, kept = settings["more_tables"], ("average", "steps")
    settings.update(
        HERE=HERE,
        RUNS={name: settings["RUNS"][name] for name in kept} | NEW_RUNS,
        EXPORTED=("steps", "generated"),
        more_tables=lambda random: [*tables(random), pairs(random)],
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write()
