seed: 0
workers: 1
outputs: outputs
name: multiclass
dataset:
  path: 'plain.csv'
  bundled: null
  test_path: null
  predict_path: null
  target: []
  id: id
  group: null
  time: null
  weight: null
  features: []
  drop:
  - price
  - churn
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
  - tier
  positive: null
  transform: null
  horizon: 1
  steps: 1
  delay: 0
  season: null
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
  test:
    size: 0.15
    seed: 42
    method: auto
model:
  name: random_forest
  estimator: null
  classifier: 'sklearn.ensemble.RandomForestClassifier'
  regressor: 'sklearn.ensemble.RandomForestRegressor'
  preprocessing: trees
  params:
    n_estimators: 3
    min_samples_leaf: 1
  classifier_params: {}
  regressor_params: {}
  early_stopping: false
  seeds: 1
  per_segment: false
  pick_penalty: false
  tree_rows: null
  members: {}
  space:
    min_samples_leaf:
      low: 1
      high: 30
      log: true
    max_features:
      low: 0.1
      high: 1.0
evaluation:
  level: quick
  metric: null
  metrics: []
  greater_is_better: null
  goal: null
  threshold: null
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
