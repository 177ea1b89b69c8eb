# One split: quick, and enough for a very large table.
method: holdout
val_size: 0.15  # of the whole table
