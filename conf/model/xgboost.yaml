# Gradient-boosted trees from XGBoost. Needs the xgboost extra.
name: xgboost
classifier: xgboost.XGBClassifier
regressor: xgboost.XGBRegressor
preprocessing: native
early_stopping: inner
params:
  n_estimators: 1000  # a ceiling: early stopping picks the number
classifier_params:
  max_depth: 6        # lower when train scores far above val
  learning_rate: 0.08
  subsample: 0.65
  colsample_bylevel: 0.9
regressor_params:
  max_depth: 9
  learning_rate: 0.05
  subsample: 0.7
  min_child_weight: 2.0
complexity: 6
knobs: {n_estimators: rounds, learning_rate: learning_rate, max_depth: {simpler: 2, richer: 6}}
similar: [sklearn.ensemble.GradientBoosting, sklearn.ensemble.HistGradientBoosting]
space:
  learning_rate: {low: 0.02, high: 0.2, log: true}
  max_depth: {low: 2, high: 10}
  min_child_weight: {low: 0.1, high: 30.0, log: true}
  colsample_bylevel: {low: 0.3, high: 1.0}
  subsample: {low: 0.5, high: 1.0}
