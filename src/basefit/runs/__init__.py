"""A stored run: a folder that every later command reads.

- `folder` is the run's folder, and `outputs` says where the snapshot of its table goes.
- `result` is `result.json` as a type. `final_run` and `external_run` are its two variants.
- `stored` rebuilds a run's table and folds, and `oof` its out-of-fold predictions.
- `predictor` loads its models, which `model_file` stores.
- `test_set/` counts the looks at its test rows, and `user_code/` keeps the user's modules with it.

`pipeline/run.py` makes a run in these steps:

1. `prepare` reads the table, seals the test set and makes the folds, and `checks` refuses what cannot work.
2. `record` describes the job and its table, and `store` writes the files.
3. `fit` cross-validates the model, `references` the dummy, and `scores` makes the result from both.
4. `stage` lets each feature add to the result. Its advice is tried on a `dry_run` first.
5. `test_set/opening` scores the test rows, when that is asked for.

A `session` holds what the jobs of a sweep share.
"""
