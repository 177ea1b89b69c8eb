"""The sealed test set, then the folds."""
