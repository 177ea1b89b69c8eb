# One decision tree: easy to read, and quick to overfit.
name: tree
classifier: sklearn.tree.DecisionTreeClassifier
regressor: sklearn.tree.DecisionTreeRegressor
preprocessing: trees
params:
  max_depth: null      # set when train scores far above val
  min_samples_leaf: 1  # or raise this
complexity: 3
knobs: {max_depth: depth, max_leaf_nodes: leaves, min_samples_leaf: leaf_size}
similar: [sklearn.tree.]
space:
  max_depth: {low: 2, high: 20}
  min_samples_leaf: {low: 1, high: 100, log: true}
