"""What the outputs show of a search for parameters."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from basefit.errors import figure
from basefit.runs.part import ResultField
from basefit.runs.result import RunResult
from basefit.tuning.result import TUNING
from basefit.views.chart import GREY, LINES, Chart, chart, floats
from basefit.views.section import Line, Section
from basefit.views.shared import without_quotes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_TRIALS_DRAWN = 2000


class TuningSection(Section):
    """The gain over the defaults, the trials' history, and each parameter's importance."""

    template = Path(__file__).with_name("section.html")

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if tuning := result[TUNING]:
            gain = f"gain {figure(tuning.gain)} over the defaults: {shlex.join(tuning.overrides)}"
            yield Line("Tuned", gain if tuning.overrides else "no trial beat the defaults")

    def charts(self, result: RunResult) -> list[Chart]:
        return history_charts(result)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"tuning": result[TUNING]}

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        if not (tuning := result[TUNING]):
            return {}
        trials = (
            replace(trial, error=trial.error and without_quotes(trial.error)) for trial in tuning.history
        )
        return {TUNING: replace(tuning, history=tuple(trials))}


def history_charts(result: RunResult) -> list[Chart]:
    """The chart of each trial's score and of the best so far; none for a run that was not tuned."""
    if not (tuning := result[TUNING]):
        return []
    import numpy as np

    history = tuning.history[:MAX_TRIALS_DRAWN]
    trials, values = [trial.trial for trial in history], floats(trial.value for trial in history)
    best = (np.fmax if result.greater_is_better else np.fmin).accumulate(values)

    def draw(axes: Axes) -> None:
        axes.plot(trials, values, "o", color=GREY, label="finished trial")
        axes.step(trials, best, where="post", label="best so far", **LINES[0])
        axes.locator_params("x", integer=True)

    caption = "Trial 0 is the defaults. Pruned and failed trials have no dot."
    return [chart("Tuning history", caption, draw, "trial", result.metric)]


SECTIONS = (TuningSection(),)
