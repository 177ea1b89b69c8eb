# Gradient-boosted trees from CatBoost: slower, and good on categories. Needs the catboost extra.
name: catboost
classifier: catboost.CatBoostClassifier
regressor: catboost.CatBoostRegressor
preprocessing: native
early_stopping: inner
params:
  iterations: 1000  # a ceiling: early stopping picks the number
  depth: 7          # lower when train scores far above val
  learning_rate: 0.08
  bootstrap_type: Bernoulli
  subsample: 0.9
  one_hot_max_size: 15
complexity: 6
knobs: {iterations: rounds, learning_rate: learning_rate, depth: {simpler: 3, richer: 6}}
space:
  learning_rate: {low: 0.02, high: 0.2, log: true}
  depth: {low: 3, high: 8}
  l2_leaf_reg: {low: 0.1, high: 30.0, log: true}
