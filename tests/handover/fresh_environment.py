"""Exports, moved away from their runs, predict as the runs did in an environment built from nothing.

It installs packages, so it is no part of `make test`. It uses uv if that is on the PATH, and else pip.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.handover.export.writing import export
from basefit.runs.folder import RunFolder

ROOT = Path(__file__).resolve().parents[2]
OWN_CODE = """
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

class Doubted(Ridge):
    def predict(self, X):
        return 0.9 * super().predict(X)

def prepare(rows):
    import iniconfig  # a library that basefit does not bring
    return rows.assign(square=rows["a"] ** 2)

def cubes(X):
    return X.assign(cube=X["b"] ** 3)

def transformer():
    return FunctionTransformer(cubes)
"""
STEPS = (
    "dataset.join.kinds={path:kinds.csv,by:[kind]}",
    *("dataset.prepare=own.prepare", "dataset.derive.ratio=square / size"),
    *("model=custom", "model.estimator=own.Doubted", "model.transformer=own.transformer"),
)
# Each run's overrides, and what is asked of its predictions.
CASES = {
    "steps": (("target.column=price", *STEPS), {"interval": 0.9}),
    "booster": (
        ("target.column=sold", "model=lightgbm", "evaluation.threshold=f1"),
        {"proba": True, "reasons": 2},
    ),
}
THROUGH_MLFLOW = """
import json, sys, mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
model.predict(pandas.read_csv("rows.csv"), json.loads(sys.argv[2])).to_parquet(sys.argv[3])
"""


def table(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(4), columns=["a", "b"])
    frame["kind"] = random.choice(["red", "green", "blue"], rows)
    price = frame.a**2 - frame.b + (frame.kind == "red") + random.normal(size=rows)
    return frame.assign(price=price, sold=np.where(price > 1, "yes", "no"))


def call(*words):
    own = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    subprocess.run([str(word) for word in words], check=True, env=own)


def install(python, *words):
    installer = (
        ("uv", "pip", "install", "--python", python)
        if shutil.which("uv")
        else (python, "-m", "pip", "install")
    )
    call(*installer, "--quiet", *words)


def exported_cases(there):
    """Each run's own predictions, after its export was moved `there`."""
    Path("own.py").write_text(OWN_CODE)
    Path("kinds.csv").write_text("kind,size\nred,1\ngreen,5\nblue,2\n")
    table(50, 1).drop(columns=["price", "sold"]).to_csv(there / "rows.csv", index=False)
    expected = {}
    for name, (overrides, wishes) in CASES.items():
        frame = table(400, 0).drop(columns="sold" if "target.column=price" in overrides else "price")
        run = basefit.run(*overrides, "evaluation=quick", "splitter=kfold", "workers=1", data=frame)
        expected[name] = run.predictions(there / "rows.csv", **wishes)
        shutil.move(export(RunFolder(run.path), Path(name)), there / name)
    return expected


def main(scratch):
    (here := scratch / "here").mkdir()
    (there := scratch / "there").mkdir()
    os.chdir(here)
    with warnings.catch_warnings(action="ignore"):
        expected = exported_cases(there)
    os.chdir(ROOT)
    call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", scratch / "dist")
    os.chdir(there)
    shutil.rmtree(here)
    for name, (_, wishes) in CASES.items():
        python = scratch / name / "bin" / "python"
        call(sys.executable, "-m", "venv", *["--without-pip"] * bool(shutil.which("uv")), scratch / name)
        install(python, *(scratch / "dist").glob("*.whl"), "-r", f"{name}/requirements.txt")
        flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in wishes.items()]
        call(
            python.with_name("basefit"), "predict", name, "rows.csv", "-o", f"{name}-command.parquet", *flags
        )
        install(python, "mlflow-skinny", "--constraint", f"{name}/requirements.txt")
        call(python, "-c", THROUGH_MLFLOW, name, json.dumps(wishes), f"{name}-mlflow.parquet")
        for way in ("command", "mlflow"):
            pd.testing.assert_frame_equal(
                pd.read_parquet(f"{name}-{way}.parquet"), expected[name], check_exact=True
            )
            print(f"{name}, {way}: {len(expected[name])} rows of {', '.join(expected[name])} are identical")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
