"""How commit 17898bb wrote this folder. It stands for format 2 of `models.json`, and is never regenerated.

The tables and the layout are those of `format-1-models`.
"""

import importlib
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    sys.path.insert(0, str(HERE.with_name("format-1-models")))
    make = importlib.import_module("make")
    make.HERE = HERE
    make.RUNS = {name: make.RUNS[name] for name in ("blend", "messy_trees", "hourly")} | {
        "average": ("plain", f"{make.PRICE} {make.TREES} model.average_with=[linear]")
    }
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make.write()
