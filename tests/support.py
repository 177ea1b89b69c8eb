"""Helpers that tests share."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.config.compose import Request, plan
from basefit.runs.prepare import prepare

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
BASEFIT = (sys.executable, "-m", "basefit")
# Test-sized defaults. A test's own overrides come later, and so win.
FAST = ("evaluation=quick", "model=linear", "splitter=kfold", "workers=1")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def text(self):
        """Standard output without its line breaks."""
        return " ".join(self.out.split())

    @property
    def json(self):
        lines = [json.loads(line) for line in self.out.splitlines()]
        return lines[0] if len(lines) == 1 else lines


def config_of(*overrides):
    return plan(Request(overrides)).jobs[0].config


def prepared(frame, *overrides):
    """A table loaded, sealed and split."""
    return prepare(config_of("workers=1", *overrides), frame)


def setup_of(frame, *overrides):
    return prepared(frame, *overrides).setup


def quick(frame, *overrides):
    """A quick run, by default of a linear model on the column `y`."""
    return basefit.run(*_with_defaults(overrides, (*FAST, "target.column=y")), data=frame)


def _with_defaults(overrides, defaults):
    given = {text.partition("=")[0] for text in overrides}
    return [*(text for text in defaults if text.partition("=")[0] not in given), *overrides]


def process(*words, **options):
    done = subprocess.run([*BASEFIT, *map(str, words)], capture_output=True, text=True, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def case(name):
    return pd.read_csv(CASES / f"{name}.csv")


def table(task="binary", rows=300, seed=0, noise=1.0):
    """Three numbers and a category, with a linear signal in `y`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(6), columns=["a", "b", "c"])
    frame["kind"] = random.choice(["red", "green", "blue"], rows)
    latent = 1.5 * frame.a - frame.b + (frame.kind == "red") + noise * random.normal(size=rows)
    targets = {
        "regression": latent.round(6),
        "binary": (latent > 0.5).astype(int),
        "multiclass": np.array(["low", "mid", "top"])[np.digitize(latent, [-0.7, 1.2])],
    }
    return frame.assign(y=targets[task])


def saved(frame, name="table.csv"):
    frame.to_csv(name, index=False)
    return name


def checks(run, level=None):
    return [f["check"] for f in run.result["findings"] if level in (None, f["level"])]


def notes(run):
    return " ".join(
        [*run.result["table"]["notes"], *run.result["table"]["sealed_notes"], *run.result["notes"]]
    )
