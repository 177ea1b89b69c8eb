# Train on the past and validate on what follows. Needs dataset.time.
method: time_series
folds: 5
gap: 0  # time steps left out before each later part
