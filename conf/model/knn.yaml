# Nearest neighbours on scaled features: suits a few numeric columns.
name: knn
classifier: basefit.models.neighbours.NeighboursClassifier
regressor: basefit.models.neighbours.NeighboursRegressor
preprocessing: scaled
params:
  n_neighbors: 5  # raise when train scores far above val
complexity: 4
knobs: {n_neighbors: neighbours}
similar: [sklearn.neighbors.]
space:
  n_neighbors: {low: 1, high: 50, log: true}
  weights: [uniform, distance]
