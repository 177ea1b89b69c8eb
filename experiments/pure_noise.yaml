# Random labels: a forest still fits its train rows perfectly. Verdict: no_signal.
defaults:
  - override /model: random_forest
dataset:
  bundled: noise
  target: y
