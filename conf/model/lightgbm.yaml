# Gradient-boosted trees: a strong first try on tables of mixed types.
name: lightgbm
classifier: lightgbm.LGBMClassifier
regressor: lightgbm.LGBMRegressor
preprocessing: native
early_stopping: inner
generate_features: auto
params:
  n_estimators: 1000     # a ceiling: early stopping picks the number
  learning_rate: 0.07    # lower is slower and a little better
  subsample: 0.75
  colsample_bytree: 0.6
  num_leaves: null       # null: 8 to 63, by the rows. Lower it when train scores far above val
  min_child_samples: null  # null: up to 20, by the rows. Or raise this
complexity: 6
knobs:
  extra_trees: {simpler: true}  # on real tables, random splits smooth more usefully than smaller trees do
  n_estimators: rounds
  learning_rate: learning_rate
  num_leaves: booster_leaves
  min_child_samples: booster_leaf_size
space:
  learning_rate: {low: 0.02, high: 0.2, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_child_samples: {low: 2, high: 100, log: true}
  colsample_bytree: {low: 0.3, high: 1.0}
  subsample: {low: 0.5, high: 1.0}
  reg_lambda: {low: 0.001, high: 30.0, log: true}
