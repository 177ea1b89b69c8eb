"""Helpers that tests share."""

from pathlib import Path

from basefit.config.compose import Request, plan

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"


def config_of(*overrides):
    return plan(Request(overrides)).jobs[0].config


def setup_of(frame, *overrides):
    """A table loaded, sealed and split, ready to be fitted on."""
    from basefit.pipeline.prepare import prepare

    return prepare(config_of("workers=1", *overrides), frame).setup
