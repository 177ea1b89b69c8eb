"""The slow studies of `evaluation=thorough`, a sentence or two each."""

from basefit.diagnosis.result import BiasVariance, LearningCurve, PermutationImportance
from basefit.errors import figure, listing


def describe_learning(curve: LearningCurve, time_ordered: bool) -> str:
    """What twice the train rows would give."""
    if not (doubled := curve.doubled):
        return "The train rows are too few to cut into a learning curve."
    return (
        f"Twice the {'history' if time_ordered else 'rows'} ({doubled.rows:,} to train on) would take val "
        f"from {figure(curve.points[-1].val)} to about {figure(doubled.val)}: "
        f"{'more rows help' if doubled.helps else 'the curve has levelled off'}."
    )


def describe_variance(parts: BiasVariance) -> str:
    """How the val error divides into variance, bias and noise."""
    error, rest, noise = parts.error, parts.bias_plus_noise, parts.noise_at_most
    if error is None or rest is None or noise is None:
        return "The train rows are too few to measure the variance on parts of them."
    bias = f", so squared bias is at least {figure(rest - noise)}" if rest - noise > 0.05 * error else ""
    return (
        f"Of the val {parts.loss} of {figure(error)}, variance is {figure(parts.variance)} and bias plus "
        f"noise {figure(rest)}. Noise is at most {figure(noise)}, the best model's error{bias}."
    )


def describe_shuffling(importance: PermutationImportance) -> str:
    """The columns with the highest permutation importance."""
    clear = [column for column in importance.features if (column.importance or 0) > (column.std or 0)]
    if not clear:
        return "Shuffling no single column clearly hurts the val score."
    top = listing(f"{column.feature} ({figure(column.importance)})" for column in clear[:3])
    return f"Shuffling costs val {importance.metric} most for {top}."
