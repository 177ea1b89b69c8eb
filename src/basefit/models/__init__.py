"""Preprocessing and estimators."""
