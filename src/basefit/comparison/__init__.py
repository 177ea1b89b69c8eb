"""Stored runs, ranked."""
