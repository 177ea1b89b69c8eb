# A forest with random cuts: smoother than a random forest.
name: extra_trees
classifier: sklearn.ensemble.ExtraTreesClassifier
regressor: sklearn.ensemble.ExtraTreesRegressor
preprocessing: trees
params:
  n_estimators: 100    # more is steadier and slower
  min_samples_leaf: 1  # raise on noisy targets
complexity: 5
knobs: {max_depth: depth, max_leaf_nodes: leaves, min_samples_leaf: forest_leaf_size}
space:
  min_samples_leaf: {low: 1, high: 30, log: true}
  max_features: {low: 0.1, high: 1.0}
