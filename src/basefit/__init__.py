"""Baseline models for tables, with a score that you can trust."""

from basefit.api import Run, compare, load, run
from basefit.errors import BasefitError

__all__ = ["BasefitError", "Run", "compare", "load", "run"]
