# A line on a parabola: a small gap, yet a booster does far better. Verdict: underfit.
defaults:
  - override /model: linear
dataset:
  bundled: parabola
  target: y
