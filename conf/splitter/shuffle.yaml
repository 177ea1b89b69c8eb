# Repeated random splits, whose val sets may overlap.
method: shuffle
folds: 5
val_size: 0.15  # of the whole table
