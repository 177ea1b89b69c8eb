# The model and the dummy on the folds, with a provisional verdict from two small references.
level: quick
