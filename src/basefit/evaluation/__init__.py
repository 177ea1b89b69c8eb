"""Metrics, fitting and scoring on folds, and intervals."""
