"""Baseline models for tables, with a score that you can trust."""

from basefit.api import ConfigKeys, Run, Sweep, compare, load, run, sweep
from basefit.errors import BasefitError
from basefit.extensions import install
from basefit.pipeline.features import FEATURES

install(*FEATURES, "migrations")

__all__ = ["BasefitError", "ConfigKeys", "Run", "Sweep", "compare", "load", "run", "sweep"]
