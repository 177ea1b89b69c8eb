seed: 0
workers: 1
outputs: outputs
name: null
dataset:
  path: 'plain.csv'
  sql: null
  url: null
  max_rows: null
  rename: {}
  bundled: null
  test_path: null
  predict_path: null
  target: []
  id: id
  group: null
  time: null
  time_of_day: null
  ordered: false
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
    extends: null
model:
  name: linear
  method: null
  estimator: null
  classifier: 'sklearn.linear_model.LogisticRegression'
  regressor: 'sklearn.linear_model.Ridge'
  preprocessing: scaled
  transformer: null
  generate_features: null
  select_features: null
  params: {}
  classifier_params:
    C: 1.0
    max_iter: 1000
  regressor_params:
    alpha: 1.0
  early_stopping: false
  seeds: 1
  per_segment: false
  pick_penalty: false
  calibrate: false
  tree_rows: null
  average_with: []
  partners: {}
  members: {}
  least_weight: 0.0
  time_limit: null
  sized_for: null
  space:
    C:
      low: 0.001
      high: 1000.0
      log: true
    alpha:
      low: 0.001
      high: 1000.0
      log: true
  complexity: 2
  knobs:
    C: inverse_penalty
    alpha: penalty
  similar: []
evaluation:
  level: quick
  metric: null
  metrics: []
  slices: []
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
