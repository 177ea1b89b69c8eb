"""`models.pkl` and `bands.pkl`: the parts of fitted models. A pickle has no format number."""

from typing import Any

from basefit.formats import Migration
from basefit.runs.model_file import StoredPart, restore

# The first release pickled classes by their dotted paths. These are the tags that they have had since.
PICKLED_CLASSES = {
    "basefit.data.outcome.Outcome": "outcome",
    "basefit.models.dummy.Constant": "constant",
    "basefit.models.dummy.Naive": "naive",
    "basefit.models.fitted.Average": "average",
    "basefit.models.fitted.PerSegment": "per_segment",
    "basefit.models.scales.Transformed": "transformed",
    "basefit.models.scales.Anchored": "anchored",
    "basefit.models.single.Single": "single",
    "basefit.models.estimators.Learner": "learner",
    "basefit.models.penalty.Bounded": "bounded",
    "basefit.models.neighbours.NeighboursClassifier": "knn_classifier",
    "basefit.models.neighbours.NeighboursRegressor": "knn_regressor",
    "basefit.models.boosters.training.Boosted": "boosted",
    "basefit.models.boosters.lightgbm.Trees": "lightgbm_trees",
    "basefit.models.boosters.xgboost.Trees": "xgboost_trees",
    "basefit.models.boosters.catboost.Trees": "catboost_trees",
    "basefit.models.features.preprocessor.Preprocessor": "preprocessor",
    "basefit.models.features.numbers.RawNumbers": "raw_numbers",
    "basefit.models.features.numbers.FilledNumbers": "filled_numbers",
    "basefit.models.features.numbers.ScaledNumbers": "scaled_numbers",
    "basefit.models.features.numbers.RobustNumbers": "robust_numbers",
    "basefit.models.features.dates.Dates": "dates",
    "basefit.models.features.categories.Levels": "levels",
    "basefit.models.features.categories.OneHot": "one_hot",
    "basefit.models.features.categories.Codes": "codes",
    "basefit.models.features.categories.TargetMeans": "target_means",
    "basefit.models.features.text.Tfidf": "tfidf",
    "basefit.models.features.text.ReducedText": "reduced_text",
}
# By tag, the attributes that earlier models lack, with the values under which they predict as they did.
ADDED_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "after_transformer": {"typical": None},
    "average": {"alike": False},
    "bands": {"masses": None, "mass_levels": None},
    "boosted": {"one_vs_rest": False},
    "gp_classifier": {"fine_from": None},
    "gp_regressor": {"fine_from": None},
    "learner": {"labels": None, "decides": False, "centre": None},
    "single": {"typical": None},
}


def _with_added_attributes(part: StoredPart) -> StoredPart:
    return StoredPart(part.tag, ADDED_ATTRIBUTES.get(part.tag, {}) | part.state)


def _stand_in(path: str, tag: str) -> type:
    """A class whose instance turns into one of today's class once pickle gives it its state."""

    def become(instance: Any, state: dict[str, Any]) -> None:
        restored = restore(tag, state)
        instance.__dict__, instance.__class__ = vars(restored), type(restored)

    return type(path.rpartition(".")[2], (), {"__setstate__": become})


MIGRATIONS = (Migration(1, 1, _with_added_attributes),)
STAND_INS = tuple((path, _stand_in(path, tag)) for path, tag in PICKLED_CLASSES.items())
