"""`models.pkl`: the fitted models, in a pickle whose one name of ours is `restore`."""

import hashlib
import pickle
import pickletools
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, BinaryIO

from basefit.config.user_code import working_directory_importable
from basefit.errors import listing
from basefit.evaluation.quiet import quiet
from basefit.files import whole_file
from basefit.migrations import PICKLED_CLASSES, current_state
from basefit.models.saved import pickled, unpickled

# A sweep of deep forests would otherwise fill a disk.
LARGEST_MB = 500
# Today's class for each tag. A class may move or be renamed; its tag stays for ever.
CLASSES = {
    "outcome": "data.outcome.Outcome",
    "constant": "models.dummy.Constant",
    "naive": "models.dummy.Naive",
    "average": "models.fitted.Average",
    "per_segment": "models.fitted.PerSegment",
    "transformed": "models.scales.Transformed",
    "rescaled": "models.scales.Rescaled",
    "calibrated": "decisions.calibration.Calibrated",
    "bands": "uncertainty.conformal.PredictionIntervals",
    "point_masses": "uncertainty.point_masses.PointMasses",
    "series_scale": "forecasting.models.series_scale.OnSeriesScale",
    "drift": "forecasting.models.guard.Drift",
    "guarded": "forecasting.models.guard.Guarded",
    "classical": "forecasting.models.classical.Classical",
    "anchored": "forecasting.models.anchored.Anchored",
    "after_transformer": "models.transformer.AfterTransformer",
    "fitted_transformer": "models.transformer.FittedTransformer",
    "wide_features": "models.transformer.WideFeatures",
    "single": "models.base_model.BaseModel",
    "learner": "models.estimators.Learner",
    "bounded": "models.penalty.Bounded",
    "knn_classifier": "models.neighbours.NeighboursClassifier",
    "knn_regressor": "models.neighbours.NeighboursRegressor",
    "gp_classifier": "models.gaussian_process.GPClassifier",
    "gp_regressor": "models.gaussian_process.GPRegressor",
    "boosted": "models.boosters.training.Boosted",
    "lightgbm_trees": "models.boosters.lightgbm.LightGBMTrees",
    "xgboost_trees": "models.boosters.xgboost.XGBoostTrees",
    "catboost_trees": "models.boosters.catboost.CatBoostTrees",
    "preprocessor": "models.features.preprocessor.Preprocessor",
    "raw_numbers": "models.features.numbers.RawNumbers",
    "filled_numbers": "models.features.numbers.FilledNumbers",
    "scaled_numbers": "models.features.numbers.ScaledNumbers",
    "robust_numbers": "models.features.numbers.RobustNumbers",
    "dates": "models.features.dates.Dates",
    "levels": "models.features.categories.Levels",
    "one_hot": "models.features.categories.OneHot",
    "codes": "models.features.categories.Codes",
    "target_means": "models.features.categories.TargetMeans",
    "tfidf": "models.features.text.Tfidf",
    "reduced_text": "models.features.text.ReducedText",
}
TAGS = {f"basefit.{path}": tag for tag, path in CLASSES.items()}
# The tag of a notebook's class or function, which no other process could import.
CODE = "code"
# The libraries whose name in `versions` is not the one that they are imported by.
PACKAGES = {"scikit-learn": "sklearn", "xgboost-cpu": "xgboost"}


class Unloadable(Exception):
    """The stored models cannot be relied on. The message says why."""


def restore(tag: str, state: dict[str, Any]) -> Any:
    """Every stored model names this function, so it can neither move nor be renamed."""
    if tag == CODE:
        return unpickled(state["content"])
    stored = object.__new__(resolve_name(f"basefit.{CLASSES[tag]}"))
    vars(stored).update(current_state(tag, state))
    return stored


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and value.__module__ == "__main__":
            return restore, (CODE, {"content": pickled(value)})
        tag = TAGS.get(f"{type(value).__module__}.{type(value).__qualname__}")
        return (restore, (tag, vars(value))) if tag else NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """A class that format 1 names gets a stand-in, which turns into today's once it has its state."""
        if (tag := PICKLED_CLASSES.get(f"{module}.{name}")) is None:
            return super().find_class(module, name)

        def become(stand_in: Any, state: dict[str, Any]) -> None:
            stored = restore(tag, state)
            stand_in.__dict__, stand_in.__class__ = vars(stored), type(stored)

        return type(name, (), {"__setstate__": become})


class _CappedStream:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.checksum = stream, hashlib.sha256()

    def write(self, data: bytes) -> int:
        if self.stream.tell() > LARGEST_MB * 2**20:
            raise pickle.PicklingError(f"they exceed {LARGEST_MB} MB")
        self.checksum.update(data)
        return self.stream.write(data)


def save_models(models: Any, path: Path) -> str:
    """Returns the file's checksum."""
    with whole_file(path) as draft, draft.open("wb") as stream:
        capped = _CappedStream(stream)
        _Pickler(capped, protocol=4).dump(models)
    return capped.checksum.hexdigest()


def load_models(path: Path, checksum: str | None, then: Mapping[str, str], now: Mapping[str, str]) -> Any:
    """The models that were saved under the versions `then`. Nothing is unpickled before all checks pass."""
    if checksum is None or not path.exists():
        raise Unloadable(f"{path.name} is not there")
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != checksum:
            raise Unloadable(f"{path.name} is damaged")
    if changed := _changed_libraries(path, then, now):
        raise Unloadable(f"they were saved under other versions: {listing(changed)}")
    try:
        # scikit-learn warns even of a patch release.
        with working_directory_importable(), quiet(), path.open("rb") as stream:
            return _Unpickler(stream).load()
    except Exception as error:
        raise Unloadable(f"they cannot be loaded ({error})") from error


def _changed_libraries(path: Path, then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Those that the models use, and whose major or minor version differs.

    basefit's own changes have migrations, and Python keeps its pickle format.
    """
    installed = {PACKAGES.get(name, name): version for name, version in now.items()}
    changed = {}
    for name, old in then.items():
        new = installed.get(package := PACKAGES.get(name, name), old)
        if name not in ("basefit", "python") and new.split(".")[:2] != old.split(".")[:2]:
            changed[package] = f"{name} {old} (now {new})"
    used = _packages_used(path) if changed else ()
    return [text for package, text in changed.items() if package in used]


def _packages_used(path: Path) -> set[str]:
    """From the pickle's strings, among which is the module of every class that it names."""
    with path.open("rb") as stream:
        texts = {text for _, text, _ in pickletools.genops(stream) if isinstance(text, str)}
    packages = {text.partition(".")[0] for text in texts}
    # The preprocessor is a scikit-learn transformer, though its state does not say so.
    return packages | ({"sklearn"} if texts & {"preprocessor", "Preprocessor"} else set())
