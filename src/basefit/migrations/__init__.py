"""How what earlier releases stored is read today. Every migration is here, and none is ever removed."""

from typing import Any

# The format that each kind of file is written in. It rises when an earlier release could not read the file.
FORMATS = {
    "result.json": 1,
    "sweep.json": 1,
    "ledger": 1,
    "models.json": 3,
    "comparison": 1,
    "export.json": 2,
}
# Keys that format 1 had not. At their defaults they are no part of the name of a study or of a sweep's job.
ADDED_KEYS = {
    "Dataset": ("time_of_day", "timezone", "without", "join", "prepare", "derive"),
    "Join": ("period", "known_ahead"),
    "Config": ("tracking",),
    "Target": ("floor",),
    "Splitter": ("max_train",),
    "Model": (
        *("average_with", "least_weight", "transformer", "calibrate"),
        *("method", "partners", "complexity", "knobs", "similar"),
    ),
    "Evaluation": ("costs",),
}
# The classes that a `models.pkl` of format 1 names, and the tags that runs/model_file.py knows them by.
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
    "learner": {"labels": None, "decides": False, "centre": None},
    "single": {"typical": None},
}


def current_state(tag: str, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a part of a stored model, as today's class has them."""
    return ADDED_ATTRIBUTES.get(tag, {}) | state
