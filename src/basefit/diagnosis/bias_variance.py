"""Squared error or Brier score, split into variance and the rest.

A bootstrap misjudges the variance of trees and neighbours, since its samples share and repeat rows. Disjoint
parts of a train set are independent, so quarters and halves give the variance at those sizes without bias.
The step from quarters to halves is then taken once more, to the full size.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from basefit.diagnosis.result import BiasVariance
from basefit.diagnosis.subsets import quarters, refit, row_roles, study_folds
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup

MIN_ROUNDS, MAX_ROUNDS = 5, 60
ROW_BUDGET = 300_000  # train rows, summed over the rounds
TARGET_RELATIVE_ERROR = 0.06  # the rounds stop once the variance is this precise
# Twice the rows about halve the variance of a model of fixed size, and leave that of a memoriser as it was.
STEP_LIMITS = (0.45, 1.0)
Round = tuple[float, float, float]  # the variance among quarters, that among halves, and the halves' error


def bias_variance(
    setup: Setup, cv: CrossValidation, references: Mapping[str, CrossValidation]
) -> BiasVariance:
    """The val error's variance and its bias plus noise; empty where the rows are too few.

    Bias cannot be told from noise, so their sum is given. The best model's error bounds the noise from above.
    """
    outcome = setup.task.heads[0].outcome
    loss = find_metric("brier" if outcome.has_classes else "mse", outcome)
    chosen = study_folds(setup)
    errors = {
        name: mean_defined(run.val_scores(loss)[chosen.start : chosen.stop])
        for name, run in {"model": cv, **references}.items()
    }
    rounds = _rounds(setup, loss)
    if len(rounds) < MIN_ROUNDS or np.isnan(errors["model"]):
        return BiasVariance(loss.name)
    at_quarter, at_half, error_at_half = np.mean(rounds, axis=0)
    step = np.clip(at_half / at_quarter, *STEP_LIMITS) if at_quarter else 1.0
    error, noise = errors["model"], float(np.nanmin(list(errors.values())))
    # More rows do not raise the share of the error that is variance.
    variance = float(min(at_half * step, error * min(at_half / error_at_half if error_at_half else 0, 1)))
    return BiasVariance(
        loss.name,
        error=error,
        variance=variance,
        bias_plus_noise=error - variance,
        noise_at_most=noise,
        refits=6 * len(rounds),
    )


def _rounds(setup: Setup, loss: Metric) -> list[Round]:
    """Measurements of the variance, each on a fresh partition of one fold's train rows."""
    table, random = row_roles(setup), np.random.default_rng(setup.config.seed)
    folds = [setup.folds[number] for number in study_folds(setup)]
    max_rounds = int(np.clip(ROW_BUDGET // len(folds[-1].train), MIN_ROUNDS, MAX_ROUNDS))
    rounds: list[Round] = []
    for number in range(max_rounds):
        setup.progress("bias and variance", number, max_rounds)
        fold = folds[number % len(folds)]
        parts = quarters(table[table.index.isin(fold.train)], random)
        parts += [np.union1d(*parts[:2]), np.union1d(*parts[2:])]
        if fitted := refit(setup, [replace(fold, train=part) for part in parts], train=False):
            heads = list(zip(*(result.val for result in fitted.folds), strict=True))
            quarter, half = np.mean([(_variance(head[:4]), _variance(head[4:])) for head in heads], axis=0)
            rounds.append((quarter, half, mean_defined(fitted.val_scores(loss)[4:])))
        if (number + 1) % len(folds) == 0 and _is_precise(rounds):
            break
    setup.progress("bias and variance", max_rounds, max_rounds)
    return rounds


def _variance(fits: tuple[Predictions, ...]) -> float:
    """The variance of several fits' predictions for the same val rows.

    It is counted as the loss counts: one class of two, or all of several.
    """
    by_row = np.var([p.values for p in fits], axis=0, ddof=1)
    if by_row.ndim == 2:
        by_row = by_row[:, 0] if fits[0].outcome.is_binary else by_row.sum(axis=1)
    return float(np.average(by_row, weights=fits[0].weight))


def _is_precise(rounds: list[Round]) -> bool:
    halves = np.array([half for _, half, _ in rounds])
    enough = len(halves) >= MIN_ROUNDS
    return enough and bool(
        halves.std(ddof=1) / np.sqrt(len(halves)) <= TARGET_RELATIVE_ERROR / 2 * halves.mean()
    )
