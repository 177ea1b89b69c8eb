# Tune a decision tree with Optuna, and see how much of the gain is the luck of the pick.
defaults:
  - override /dataset: diabetes
  - override /model: tree
  - override /tuning: optuna

tuning:
  trials: 20
  space:                          # over the model's own space
    max_depth: {low: 2, high: 10}
    max_features: {low: 0.3, high: 1.0}
