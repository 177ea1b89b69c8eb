"""What a sweep of one number says about the value to pick."""

from itertools import groupby

from basefit.comparison.result import RankedRun, RankedTable, ValidationCurve
from basefit.errors import figure, listing


def label(value: float | None) -> str:
    """A swept value as text."""
    return "null" if value is None else f"{value:g}"


def zone_of(run: RankedRun, table: RankedTable) -> str | None:
    """Whether the run's swept value underfits, fits or overfits; None if it is on no curve."""
    curve = table.validation_curve
    if not curve or curve.parameter not in run.differs:
        return None
    return next((point.zone for point in curve.points if point.value == run.differs[curve.parameter]), None)


def curve_summary(curve: ValidationCurve) -> str:
    """The values that underfit, fit and overfit, and the best one."""
    top = next(point for point in curve.points if point.value == curve.best)
    if top.zone == "no signal":
        return f"At no value does the model beat the dummy beyond noise, not even at {label(top.value)}."
    spans: dict[str, list[str]] = {}
    for zone, (first, *rest) in groupby(curve.points, lambda point: point.zone):
        spans.setdefault(zone, []).append(" to ".join(label(end.value) for end in (first, *rest[-1:])))
    zones = "; ".join(f"{zone} at {', '.join(where)}" for zone, where in spans.items())
    name = curve.parameter.rpartition(".")[2]
    return f"{name} {zones}. Val is best at {label(top.value)} ({figure(top.val)})."


def curve_remarks(table: RankedTable) -> list[str]:
    """The curve's summary, and why the ranking or the chosen run's verdict may seem to say otherwise."""
    if not (curve := table.validation_curve):
        return []
    relations = {
        run.run: "tie" if run.standing in ("as_good", "too_close") else run.standing for run in table.runs
    }

    def values(relation: str, *zones: str) -> str:
        return listing(
            label(p.value) for p in curve.points if relations.get(p.run) == relation and p.zone in zones
        )

    sentences = [curve_summary(curve)]
    if unproven := values("tie", "overfits", "underfits"):
        sentences.append(f"A tie at {unproven} is no reason to pick it: noisy folds hide how far it trails.")
    if close := values("worse", "fits"):
        sentences.append(f"At {close} val is measurably worse, but still in the range that fits.")
    if (chosen := table.chosen) and chosen.verdict in ("overfit", "underfit"):
        sentences.append(f"Fits means among these values: the best one's own verdict is {chosen.verdict}.")
    return [" ".join(sentences)]
