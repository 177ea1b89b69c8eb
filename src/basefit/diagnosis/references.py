"""Which models a verdict measures a run against."""

from basefit.evaluation.setup import Setup


def simple_references(setup: Setup) -> tuple[str, ...]:
    return ("ets", "theta") if setup.task.is_forecast else ("linear",)


def reference_names(setup: Setup) -> tuple[str, ...]:
    return "dummy", *simple_references(setup), "lightgbm"
