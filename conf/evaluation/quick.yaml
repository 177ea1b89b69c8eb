# The model and the dummy on the folds, with a provisional verdict.
level: quick
