"""Fitting one model to train rows: its spec, its preprocessing, its estimator, and the fitted result."""
