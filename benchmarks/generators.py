"""Tables drawn from known functions, and fresh samples to score models on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.compose import Request, plan
from basefit.data.schema import inputs_for
from basefit.evaluation.predictions import Predictions
from basefit.runs.prepare import prepare


@dataclass(frozen=True)
class Shape:
    columns: int
    function: Callable[[np.ndarray], np.ndarray] | None  # None: the target is pure noise
    features: str = "normal"  # or uniform, correlated, mixed


def _line(x):
    return x @ np.cos(np.arange(x.shape[1]))


def _friedman(x):
    u = x / 12**0.5 + 0.5
    return 10 * np.sin(np.pi * u[:, 0] * u[:, 1]) + 20 * (u[:, 2] - 0.5) ** 2 + 10 * u[:, 3] + 5 * u[:, 4]


TUNING = {
    "line": Shape(6, _line),
    "parabola": Shape(3, lambda x: x[:, 0] ** 2, "uniform"),
    "friedman": Shape(8, _friedman, "uniform"),
    "product": Shape(4, lambda x: x[:, 0] * x[:, 1] + 0.5 * x[:, 2]),
    "steps": Shape(10, lambda x: 2.0 * (abs(x[:, 0]) > 0.7) + (x[:, 1] > 0), "mixed"),
    "noise": Shape(8, None),
}
REPORTED = {
    "sparse line": Shape(25, lambda x: x[:, 0] - x[:, 5] + 0.5 * x[:, 12], "correlated"),
    "wave": Shape(4, lambda x: np.sin(3 * x[:, 0]) + 0.3 * x[:, 1], "uniform"),
    "ring": Shape(5, lambda x: np.hypot(x[:, 0], x[:, 1])),
    "rules": Shape(8, lambda x: np.where(x[:, 0] > 0, x[:, 1], -x[:, 1]) + (x[:, 7] > 0), "mixed"),
    "plateaus": Shape(7, lambda x: np.tanh(2 * x[:, :4]).sum(axis=1), "correlated"),
    "hinges": Shape(12, lambda x: abs(x[:, 0]) + np.maximum(x[:, 1], x[:, 2]) - 0.5 * x[:, 11], "mixed"),
    "mixed noise": Shape(15, None, "mixed"),
}


@dataclass(frozen=True)
class Source:
    """A population: `draw` gives any number of its rows."""

    shape: Shape
    task: str  # regression, binary, rare (one row in ten is positive) or multiclass
    noise: float  # its standard deviation, where the signal's is 1

    def features(self, rows, random):
        size = (rows, self.shape.columns)
        x = (
            random.uniform(-(3**0.5), 3**0.5, size)
            if self.shape.features == "uniform"
            else random.normal(size=size)
        )
        if self.shape.features == "correlated":
            x = 0.8 * x + 0.6 * random.normal(size=(rows, 1))
        if self.shape.features == "mixed":
            x[:, -1] = x[:, -1].round().clip(-2, 2)
        return x

    def latent(self, x, random):
        if self.shape.function is None:
            return random.normal(size=len(x))
        standard = self.shape.function(self.features(20_000, np.random.default_rng(0)))
        signal = (self.shape.function(x) - standard.mean()) / standard.std()
        return signal + self.noise * random.normal(size=len(x))

    def target(self, latent):
        if self.task == "regression":
            return latent
        fixed = np.random.default_rng(1)
        shares = {"binary": [0.5], "rare": [0.9], "multiclass": [0.45, 0.8]}[self.task]
        return np.digitize(latent, np.quantile(self.latent(self.features(20_000, fixed), fixed), shares))

    def draw(self, rows, seed):
        random = np.random.default_rng(seed)
        x = self.features(rows, random)
        frame = pd.DataFrame(x).add_prefix("x")
        if self.shape.features == "mixed":
            frame[frame.columns[-1]] = np.array(list("cadbe"))[x[:, -1].astype(int) + 2]
        return frame.assign(y=self.target(self.latent(x, random)))


def job_for(*overrides):
    """With no test set: a fresh sample takes its place."""
    return plan(Request(("target.column=y", "splitter.test.size=0", "workers=1", *overrides))).jobs[0]


def config_for(*overrides):
    return job_for(*overrides).config


def setup_for(frame, *overrides):
    return prepare(config_for(*overrides), frame).setup


def with_model(setup, *overrides):
    return replace(setup, config=replace(setup.config, model=config_for(*overrides).model))


def predictions_on(setup, model, frame, threshold=None):
    (inputs,), _ = inputs_for(setup.task.schema, frame.drop(columns="y"))
    outcome = setup.task.heads[0].outcome
    return Predictions(
        outcome, np.arange(len(frame)), frame["y"].to_numpy(), model.predict(inputs), None, threshold
    )
