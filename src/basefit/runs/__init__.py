"""A stored run: a folder that every later command reads. `making/` holds the steps that make one.

- `folder` is the run's folder, and `outputs` the folder that holds runs, snapshots and the ledger.
- `result` is `result.json` as a type. `final_run` and `external_run` are its two variants.
- `stored` rebuilds a run's table and folds, and `oof` its out-of-fold predictions.
- `predictor` loads its models, which `model_file` stores.
- `test_set/` counts the looks at its test rows, and `user_code/` keeps the user's modules with it.
"""
