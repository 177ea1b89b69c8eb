# One nearest neighbour looks up each train row, noise and all. Verdict: overfit.
defaults:
  - override /model: knn
dataset:
  bundled: noisy
  target: y
model:
  params:
    n_neighbors: 1
