"""The forecast as a task kind."""

from basefit.config.schema import Config
from basefit.data.kind import TaskKind


class ForecastKind(TaskKind):
    def head_label(self, config: Config, name: str) -> str:
        """A step goes by its distance from today."""
        return f"{config.target.horizon + int(name) - 1} ahead"

    def gap(self, config: Config) -> int:
        """Every train label must be known by the time that the first later forecast is made."""
        target = config.target
        return max(config.splitter.gap, target.horizon + target.steps + target.delay - 2)


FORECAST = ForecastKind(
    "forecast",
    needs_history=True,
    needs_numbers=True,
    head_noun="step",
    dummy_noun="naive forecast",
    simple_references=("ets", "theta"),
    extra_metrics=("mase", "wape"),
    defining_keys=("target.horizon", "target.steps", "target.delay", "dataset.series", "dataset.time"),
)
KINDS = (FORECAST,)
