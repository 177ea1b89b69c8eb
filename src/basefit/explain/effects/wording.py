"""Effects, coefficients and selected columns, as sentences and table rows."""

import math
from collections.abc import Sequence

from basefit.errors import count, figure, listing
from basefit.explain.result import CoefficientTable, Effect, EffectCurve
from basefit.runs.result import RunResult
from basefit.views.wording import brief_listing, shortened

BLANK = "(missing)"
Rows = list[tuple[str, ...]]


def by_column(curves: Sequence[EffectCurve]) -> list[list[EffectCurve]]:
    """The curves that belong in one table or chart: the classes of one column and output."""
    groups: dict[tuple[str, str], list[EffectCurve]] = {}
    for curve in curves:
        groups.setdefault((curve.column, curve.output), []).append(curve)
    return list(groups.values())


def predicted(curves: Sequence[EffectCurve]) -> str:
    """What these curves of one output give."""
    output, label = shortened(curves[0].output, 40), curves[0].label
    if label is None:
        return f"predicted {output}"
    return f"probability of {output}" + (f" = {shortened(label, 30)}" if len(curves) == 1 else "")


def value_text(point: Effect) -> str:
    """A point's value, with no more digits than tell it from its neighbours."""
    if isinstance(point.value, float):
        return f"{point.value:.0f}" if 1e5 <= abs(point.value) < 1e15 else f"{point.value:.5g}"
    return BLANK if point.value is None else shortened(point.value, 40)


def effect_rows(curves: Sequence[EffectCurve]) -> Rows:
    """The header, and a row for each value of one column."""
    names = [shortened(str(curve.label), 12) for curve in curves] if curves[1:] else [predicted(curves)]
    return [
        (shortened(curves[0].column, 40), "rows", *names),
        *(
            (value_text(points[0]), f"{points[0].rows:,}", *(figure(point.prediction) for point in points))
            for points in zip(*(curve.points for curve in curves), strict=True)
        ),
    ]


def coefficient_rows(table: CoefficientTable, result: RunResult) -> Rows:
    """The header, and a row for each number and label."""
    odds, head = table.scale == "log_odds", result.heads[0]
    names = [str(label) for label in head.classes] if head.kind == "multiclass" else ["coefficient"]
    rows = [("column", *names, *["odds ratio"] * odds, "for")]
    for term in table.terms:
        ratio = [f"{math.exp(min(term.by_class[0], 700)):.5g}"] * odds
        name = term.column if term.value is None else f"{term.column} = {term.value}"
        change = "one more" if term.against is None else f"in place of {shortened(term.against, 40)}"
        rows.append((shortened(name, 80), *(f"{size:+.4g}" for size in term.by_class), *ratio, change))
    return rows


def coefficient_scale(table: CoefficientTable, result: RunResult) -> str:
    """What the coefficients are added to."""
    column = result.heads[0].column
    total = {
        "log_odds": f"the log-odds of {column} = {_positive(result)}",
        "score": "each class's score, before the softmax",
        "log": f"the natural log of {column}",
        "log1p": f"the natural log of 1 + {column}",
    }.get(table.scale, f"the predicted {column}")
    calibrated = ", before calibration" * (result.config.model.calibrate and bool(result.heads[0].classes))
    rare = [
        f"the {count(number, 'rarest label')} of {name}" for name, number in table.labels_left_out.items()
    ]
    missing = [*rare, *table.left_out]
    rest = f" Not listed: {listing(missing, 6)}." * bool(missing)
    if table.outputs_left_out:
        rest += f" These are for {column} alone, and not for {listing(table.outputs_left_out, 6)}."
    return f"What each adds to {total}{calibrated}, with the other columns fixed, in your own units.{rest}"


def selection(selected: dict[str, float], result: RunResult, full: bool) -> str:
    """How many columns the folds kept, and how often each. A fold keeps those of all its models."""
    kept = [f"{shortened(name, 40)} {share:.0%}" for name, share in selected.items() if share]
    mean = round(sum(selected.values()), 1)
    asked, several = result.config.model.select_features, len(result.heads) > 1
    noun, total = result.kind.head_noun if several else "model", f"of {len(selected):,} columns"
    if isinstance(asked, int) and asked < mean:
        counted = f"{asked} {total} for each {noun}, and {mean:g} a fold in all"
    else:
        counted = f"{mean:g} {total} a fold" + f", over all {noun}s" * several
    return f"{counted}: {brief_listing(kept, 5, full)}"


def _positive(result: RunResult) -> object:
    head = result.heads[0]
    return None if head.positive is None else head.classes[head.positive]
