"""How far off a run's probabilities are, and what calibrating them gives."""

from collections.abc import Mapping

from basefit.decisions.result import Miscalibration
from basefit.errors import count, figure
from basefit.views.wording import shortened


def far_off(miscalibration: Miscalibration) -> str:
    """The predicted and the observed rate, as the end of "The probabilities are far off: ..."."""
    label = repr(shortened(miscalibration.label, 40))
    if miscalibration.output is not None:
        label += f" in {shortened(miscalibration.output, 40)!r}"
    rows = (
        "the val rows"
        if miscalibration.rows == miscalibration.of_rows
        else count(miscalibration.rows, "val row")
    )
    predicted, observed = _chance(miscalibration.predicted), _chance(miscalibration.observed)
    return f"{rows} get {predicted} for {label} on average, but its rate among them is {observed}"


def what_it_gives(fix: str, changes: Mapping[str, tuple[float, float]]) -> str:
    """A sentence on what a fix does. `changes` holds each metric's val score without it and with it."""
    moves = (f"{name} from {figure(now)} to {figure(then)}" for name, (now, then) in changes.items())
    return f"{fix} takes {', and '.join(moves)}."


def _chance(share: float) -> str:
    if 0 < share < 0.01:
        return f"{100 * share:.2g}%" if share >= 1e-5 else "0%"
    return f"{share:.0%}" if 0.1 <= share <= 0.9 or share in (0, 1) else f"{share:.1%}"
