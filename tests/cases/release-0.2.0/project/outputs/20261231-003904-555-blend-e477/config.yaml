seed: 0
workers: 1
outputs: outputs
name: blend
dataset:
  path: 'plain.csv'
  bundled: null
  test_path: null
  predict_path: null
  target: []
  id: id
  group: null
  time: null
  time_of_day: null
  timezone: null
  weight: null
  features: []
  drop:
  - churn
  - tier
  without: []
  categorical: []
  numeric: []
  text: []
  encoding: 'utf-8'
  sep: null
  quoted: true
  ragged: refuse
  decimal: null
  header: auto
  names: []
  sheet: null
  na_values: []
  date_format: null
  join: {}
  prepare: null
  derive: {}
  query: null
  melt:
    columns: []
    name: variable
    value: value
  aggregate:
    by: []
    period: null
    functions: {}
  series: []
  known_ahead: []
  segment: null
  trusted: []
target:
  task: auto
  column:
  - price
  positive: null
  transform: null
  horizon: 1
  steps: 1
  delay: 0
  season: null
  floor: auto
splitter:
  method: kfold
  folds: 2
  repeats: null
  val_size: 0.15
  gap: 0
  stratify: true
  bins: {}
  column: null
  copies: together
  max_train: null
  test:
    size: 0.15
    seed: 42
    method: auto
model:
  name: blend
  estimator: null
  classifier: null
  regressor: null
  preprocessing: plain
  transformer: null
  params: {}
  classifier_params: {}
  regressor_params: {}
  early_stopping: inner
  seeds: 1
  per_segment: false
  pick_penalty: false
  calibrate: false
  tree_rows: null
  average_with: []
  members:
    lightgbm:
      classifier: 'lightgbm.LGBMClassifier'
      regressor: 'lightgbm.LGBMRegressor'
      preprocessing: native
      params:
        n_estimators: 6
        learning_rate: 0.15
        subsample: 0.75
        colsample_bytree: 0.7
        num_leaves: 20
        min_child_samples: 3
    linear:
      classifier: 'sklearn.linear_model.LogisticRegression'
      regressor: 'sklearn.linear_model.Ridge'
      preprocessing: robust
      pick_penalty: true
      classifier_params:
        max_iter: 200
        tol: 0.0005
    gaussian_process:
      classifier: 'basefit.models.gaussian_process.GPClassifier'
      regressor: 'basefit.models.gaussian_process.GPRegressor'
      preprocessing: robust
      max_rows: 100000
      forecasts: false
    extra_trees:
      classifier: 'sklearn.ensemble.ExtraTreesClassifier'
      regressor: 'sklearn.ensemble.ExtraTreesRegressor'
      preprocessing: trees
      min_rows: 1000
      forecasts: false
      tree_rows: 24000
      params:
        n_estimators: 3
        min_samples_leaf: 1
        max_features: 0.5
    slow_lightgbm:
      classifier: 'lightgbm.LGBMClassifier'
      regressor: 'lightgbm.LGBMRegressor'
      preprocessing: native
      min_rows: 10000
      forecasts: false
      params:
        n_estimators: 1000
        learning_rate: 0.07
        subsample: 0.75
        colsample_bytree: 0.6
    ets:
      forecasts: true
    theta:
      forecasts: true
  least_weight: 0.15
  space: {}
evaluation:
  level: quick
  metric: null
  metrics: []
  greater_is_better: null
  goal: null
  threshold: null
  costs: {}
  predictor: folds
  strict: false
  margin: 0.05
  large_gap: 0.1
  signal_confidence: 0.99
  lead_confidence: 0.9
  min_val_rows: 10
tuning:
  method: none
  trials: 30
  timeout: null
  space: {}
  storage: null
  nested: false
tracking:
  method: none
  uri: null
  experiment: basefit
