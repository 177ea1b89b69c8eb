# The root config: one option from each group. docs/config.md lists every key.
defaults:
  - _self_
  - dataset: file
  - target: auto
  - splitter: auto
  - model: lightgbm
  - evaluation: standard
  - tuning: none
  - tracking: none
  - experiment: null

seed: 0          # folds and models; the test rows follow splitter.test.seed
workers: null    # null: the cores available
outputs: outputs
