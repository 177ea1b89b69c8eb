# Search the model's parameters on the run's folds, never near the test set.
method: optuna
trials: 30
timeout: null  # seconds
nested: false  # true: tune inside each fold, so that val needs no correction
