# Ridge or logistic regression on scaled features: quick, steady, and good on text.
name: linear
classifier: sklearn.linear_model.LogisticRegression
regressor: sklearn.linear_model.Ridge
preprocessing: scaled
classifier_params:
  C: 1.0          # lower when train scores far above val
  max_iter: 1000
regressor_params:
  alpha: 1.0      # raise when train scores far above val
complexity: 2
knobs: {C: inverse_penalty, alpha: penalty}
similar: [sklearn.linear_model.]
space:            # each task searches the parameter that its estimator has
  C: {low: 0.001, high: 1000.0, log: true}
  alpha: {low: 0.001, high: 1000.0, log: true}
