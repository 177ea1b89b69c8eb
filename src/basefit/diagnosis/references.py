"""Which models a verdict measures a run against."""

from basefit.evaluation.setup import Setup


def reference_names(setup: Setup) -> tuple[str, ...]:
    return "dummy", *setup.task.kind.simple_references, "lightgbm"
