"""The classes that a stored model consists of, each with the tag that `models.pkl` knows it by.

A class may move or be renamed, but its tag stays for ever, and a change to its attributes needs a migration.
A feature lists its classes in a file of this name in its own folder.
"""

CLASSES = (
    ("outcome", "basefit.data.outcome.Outcome"),
    ("constant", "basefit.models.dummy.Constant"),
    ("average", "basefit.models.fitted.Average"),
    ("per_segment", "basefit.models.fitted.PerSegment"),
    ("transformed", "basefit.models.scales.Transformed"),
    ("rescaled", "basefit.models.scales.Rescaled"),
    ("after_transformer", "basefit.models.transformer.AfterTransformer"),
    ("fitted_transformer", "basefit.models.transformer.FittedTransformer"),
    ("wide_features", "basefit.models.transformer.WideFeatures"),
    ("single", "basefit.models.base_model.FittedPipeline"),
    ("learner", "basefit.models.estimators.FittedEstimator"),
    ("bounded", "basefit.models.penalty.ClippedLinear"),
    ("knn_classifier", "basefit.models.neighbours.NeighboursClassifier"),
    ("knn_regressor", "basefit.models.neighbours.NeighboursRegressor"),
    ("gp_classifier", "basefit.models.gaussian_process.GPClassifier"),
    ("gp_regressor", "basefit.models.gaussian_process.GPRegressor"),
    ("boosted", "basefit.models.boosters.training.FittedBooster"),
    ("lightgbm_trees", "basefit.models.boosters.lightgbm.LightGBMTrees"),
    ("xgboost_trees", "basefit.models.boosters.xgboost.XGBoostTrees"),
    ("catboost_trees", "basefit.models.boosters.catboost.CatBoostTrees"),
    ("preprocessor", "basefit.models.features.preprocessor.Preprocessor"),
    ("raw_numbers", "basefit.models.features.numbers.RawNumbers"),
    ("filled_numbers", "basefit.models.features.numbers.FilledNumbers"),
    ("scaled_numbers", "basefit.models.features.numbers.ScaledNumbers"),
    ("robust_numbers", "basefit.models.features.numbers.RobustNumbers"),
    ("dates", "basefit.models.features.dates.Dates"),
    ("levels", "basefit.models.features.categories.Levels"),
    ("one_hot", "basefit.models.features.categories.OneHot"),
    ("codes", "basefit.models.features.categories.Codes"),
    ("target_means", "basefit.models.features.categories.TargetMeans"),
    ("tfidf", "basefit.models.features.text.Tfidf"),
    ("reduced_text", "basefit.models.features.text.ReducedText"),
)
