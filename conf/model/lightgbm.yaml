# Gradient-boosted trees: a strong first try on tables of mixed types.
name: lightgbm
classifier: lightgbm.LGBMClassifier
regressor: lightgbm.LGBMRegressor
preprocessing: native
early_stopping: inner
params:
  n_estimators: 1000     # a ceiling: early stopping picks the number
  learning_rate: 0.07    # lower is slower and a little better
  subsample: 0.75
  colsample_bytree: 0.6
classifier_params:
  num_leaves: 31         # lower when train scores far above val
  min_child_samples: 20  # or raise this
regressor_params:
  num_leaves: 50
  min_child_samples: 5
space:
  learning_rate: {low: 0.02, high: 0.2, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_child_samples: {low: 2, high: 100, log: true}
  colsample_bytree: {low: 0.3, high: 1.0}
  subsample: {low: 0.5, high: 1.0}
  reg_lambda: {low: 0.001, high: 30.0, log: true}
