"""Finding the features to generate from the train rows of one fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.models.estimators import shares_by_source
from basefit.models.features.block import TrainTargets
from basefit.models.features.categories import Codes, Levels, ManyCodes
from basefit.models.features.preprocessor import MAX_LEVELS, Preprocessor
from basefit.models.generated.crosses import likeness, pick_crosses
from basefit.models.generated.features import Cross, GeneratedFeature, values_of
from basefit.models.generated.numbers import pick_numbers, with_limits
from basefit.models.generated.pilot import pilot_residuals
from basefit.splitting.shuffled import units_of

# The pilot takes a sample of at most so many rows and cells.
MAX_PILOT_ROWS, MAX_PILOT_CELLS, MIN_PILOT_ROWS = 20_000, 1_000_000, 1_000


@dataclass(frozen=True)
class PickedFeatures:
    """The features that passed, with the encoders of their categories and their values in the train rows."""

    features: tuple[GeneratedFeature, ...] = ()
    categories: tuple[Codes, ...] = ()
    blocks: tuple[np.ndarray, ...] = ()


def search_features(targets: TrainTargets, strict: bool = False) -> PickedFeatures:
    """Screens pairs of the strongest numbers and categories against a pilot's residuals."""
    train, X = targets.samples, targets.samples.X
    encoders = _encoders(X)
    numbers = [name for name, dtype in X.dtypes.items() if dtype.kind == "f"]
    if len(numbers) + len(encoders) < 2:
        return PickedFeatures()
    # Shuffled, so that the ties in a candidate do not follow the file's order.
    rows = np.random.default_rng(targets.seed).permutation(np.flatnonzero(targets.weight))
    pilot = train.take(rows[: np.clip(MAX_PILOT_CELLS // X.shape[1], MIN_PILOT_ROWS, MAX_PILOT_ROWS)])
    # A category of many levels stays out of the pilot, whose target encoding would hide its crosses.
    many = [name for name, encoder in encoders.items() if isinstance(encoder, ManyCodes)]
    seen = [name for name, dtype in X.dtypes.items() if dtype.kind in "fM" or name in encoders.keys() - many]
    preprocessor, classes = Preprocessor("native"), targets.outcome.has_classes
    matrix = preprocessor.fit_transform(pilot.X[seen], targets)
    residuals = pilot_residuals(matrix, preprocessor.categorical_, pilot, classes)

    shares = shares_by_source(residuals.gains, preprocessor.sources_) or {}
    values, units = values_of(pilot.X, set(numbers), encoders), units_of(pilot.group, pilot.copy)
    # A z-score of 3 or more puts such a category before the pilot's columns, whose shares are at most 1.
    shares |= {name: likeness(values[name], units, residuals).z_over() - 2 for name in many}
    ranked = sorted(values, key=lambda name: (-shares.get(name, 0), name))
    numbers = [name for name in ranked if name not in encoders and _takes_many_values(values[name])]
    codes = {name: len(encoders[name].levels) + 1 for name in ranked if name in encoders}
    picked = pick_numbers(values, numbers, codes, residuals, strict)
    crosses = pick_crosses(values, list(codes), many, units, residuals)

    used = {name for columns in (*(feature.columns for feature in picked), *crosses) for name in columns}
    encoders = {name: encoder for name, encoder in encoders.items() if name in used}
    values = values_of(X, used - encoders.keys(), encoders)
    picked = [with_limits(feature, values) for feature in picked]
    fitted: list[tuple[GeneratedFeature, np.ndarray]] = [(each, each.transform(values)) for each in picked]
    fitted += [Cross.fit(pair, values, targets) for pair in crosses]
    return PickedFeatures(
        tuple(feature for feature, _ in fitted), tuple(encoders.values()), tuple(block for _, block in fitted)
    )


def _encoders(X: pd.DataFrame) -> dict[str, Codes]:
    levels = {
        name: Levels(X[name]) for name, dtype in X.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)
    }
    return {
        name: (ManyCodes if len(each) > MAX_LEVELS["native"] else Codes)(name, each)
        for name, each in levels.items()
    }


def _takes_many_values(column: np.ndarray) -> bool:
    """Arithmetic on a flag gives nothing that two splits do not."""
    known = column[~np.isnan(column)]
    return bool(len(known) and ((known != known.min()) & (known != known.max())).any())
