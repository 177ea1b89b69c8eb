# A higher fee drives churn in opposite directions by region. The sweep settles whether to split the model.
defaults:
  - override /model: linear
dataset:
  bundled: customers
  target: churned
  id: customer_id
  segment: region
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.per_segment: false,true
