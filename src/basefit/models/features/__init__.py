"""Typed columns to the matrix that an estimator wants, learned from train rows alone."""
