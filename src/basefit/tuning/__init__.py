"""Optuna studies on a run's folds."""
