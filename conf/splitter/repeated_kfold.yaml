# K-fold, shuffled and repeated: steadier on a small table.
method: repeated_kfold
folds: 5
repeats: 3
