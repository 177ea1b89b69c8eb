# Every row outside the test set is in val once.
method: kfold
folds: 5
