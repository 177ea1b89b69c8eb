# A forest with random cuts: smoother than a random forest.
name: extra_trees
classifier: sklearn.ensemble.ExtraTreesClassifier
regressor: sklearn.ensemble.ExtraTreesRegressor
preprocessing: trees
params:
  n_estimators: 100    # more is steadier and slower
  min_samples_leaf: 1  # raise on noisy targets
space:
  min_samples_leaf: {low: 1, high: 30, log: true}
  max_features: {low: 0.1, high: 1.0}
