"""The steps that make a run. `pipeline/run.py` takes them in this order:

1. `prepare` reads the table, seals the test set and makes the folds, and `checks` refuses what cannot work.
2. `record` describes the job and its table, and `store` writes the files.
3. `fit` cross-validates the model, `references` the dummy, and `scores` makes the result from both.
4. `stage` lets each feature add to the result. Its advice is tried on a `dry_run` first.
5. `open_test` scores the test rows, when that is asked for.

A `session` holds what the jobs of a sweep share.
"""
