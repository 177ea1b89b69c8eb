"""The Python API. It shares the command line's code, and imports it late so that `--help` stays quick."""

from basefit.api.keys import ConfigKeys
from basefit.api.opening import compare, load
from basefit.api.starting import run, sweep
from basefit.api.stored_run import Run
from basefit.api.stored_sweep import Sweep

__all__ = ["ConfigKeys", "Run", "Sweep", "compare", "load", "run", "sweep"]
