# Two numbers at once, scored one by one and on average. R² puts them on one scale.
defaults:
  - override /target: multioutput
  - override /model: linear
dataset:
  bundled: customers
  target: [spend, visits]
  id: customer_id
  drop: [churned]
evaluation:
  metric: r2
