"""How commit d3171b9 wrote this folder. It is never regenerated.

It stands for format 3 of `models.json` and format 2 of `export.json`. The tables and the layout are those
of `release-0.2.0`.
"""

import runpy
import tempfile
from contextlib import chdir
from pathlib import Path

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    write = runpy.run_path(str(HERE.with_name("release-0.2.0") / "make.py"))["write"]
    settings = write.__globals__
    kept = ("costs", "average", "codes", "steps", "summed", "timed", "series")
    settings.update(HERE=HERE, RUNS={name: settings["RUNS"][name] for name in kept})
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write()
