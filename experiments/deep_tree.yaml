# An unpruned tree on noisy data: perfect on train, poor on val. Verdict: overfit.
defaults:
  - override /model: tree
dataset:
  bundled: noisy
  target: y
