# k from 1 to 15 on iris: `basefit compare latest` then draws the validation curve.
defaults:
  - override /dataset: iris
  - override /model: knn
  - override /splitter: repeated_kfold
evaluation:
  metric: accuracy
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.params.n_neighbors: range(1,16)
