# One of the target's three causes is withheld, so no model reaches the goal. Verdict: underfit.
defaults:
  - override /model: linear
dataset:
  bundled: missing_feature
  target: y
evaluation:
  metric: r2
  goal: 0.95
