"""Train and val against the one number that a sweep varied, from stored results alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from basefit.comparison.settings import flatten, varying
from basefit.errors import figure
from basefit.evaluation.intervals import corrected_error, mean_defined, t_interval

Result = dict[str, Any]


def validation_curve(results: Sequence[Result]) -> dict[str, Any] | None:
    """None unless three or more runs on the same folds differ in one numeric model parameter alone."""
    scored = [r for r in results if r.get("status") == "ok" and None not in _train_and_val(r)]
    parameter = _varied(scored)
    if parameter is None:
        return None
    # Of runs that repeat a value, the last stands. No limit (`max_depth=null`) comes after every number.
    by_value = {_settings(result).get(parameter): result for result in scored}
    values = sorted(by_value, key=lambda value: math.inf if value is None else value)
    if sum(value is not None for value in values) < 2 or len(values) < 3:
        return None
    runs = [by_value[value] for value in values]
    sign = 1 if runs[0]["greater_is_better"] else -1
    best = max(range(len(runs)), key=lambda i: sign * runs[i]["scores"]["val"])
    zones = _steadied([_zone(run, runs[best], sign) for run in runs])
    if runs[best].get("verdict") == "no_signal":
        zones = ["no signal"] * len(runs)
    points = [
        {"value": value, "run": run["run"], "interval": run.get("interval")}
        | dict(zip(("train", "val"), _train_and_val(run), strict=True))
        | {"zone": zone}
        for value, run, zone in zip(values, runs, zones, strict=True)
    ]
    return {
        "parameter": parameter,
        "metric": runs[0]["metric"],
        "greater_is_better": sign > 0,
        "best": values[best],
        "points": points,
        "summary": _summary(parameter, points, best),
    }


def label(value: float | None) -> str:
    return "null" if value is None else f"{value:g}"


def _train_and_val(result: Result) -> tuple[float | None, float | None]:
    scores = result.get("scores") or {}
    return scores.get("train"), scores.get("val")


def _settings(result: Result) -> dict[str, Any]:
    config = result.get("config") or {}
    parts = {name: config.get(name) for name in ("seed", "dataset", "target", "splitter", "model", "tuning")}
    return flatten(parts)


def _varied(results: Sequence[Result]) -> str | None:
    settings = [_settings(result) for result in results]
    names = varying(settings)
    if len(names) != 1:
        return None
    (name,) = names
    numeric = all(type(one.get(name, "unset")) in (int, float, type(None)) for one in settings)
    is_seed = name.endswith(("seed", "random_state"))
    return name if numeric and name.startswith("model.") and not is_seed else None


def _zone(run: Result, best: Result, sign: int) -> str:
    """A run that trails the best on val overfits if it fits train better, and else underfits."""
    behind = sign * (best["scores"]["val"] - run["scores"]["val"])
    if behind <= 0 or not _trails(run, best, sign, behind):
        return "fits"
    return "overfits" if sign * (run["scores"]["train"] - best["scores"]["train"]) >= 0 else "underfits"


def _steadied(zones: list[str]) -> list[str]:
    """A dip between two values that fit is noise."""
    fitting = [position for position, zone in enumerate(zones) if zone == "fits"]
    return ["fits" if fitting[0] <= position <= fitting[-1] else zone for position, zone in enumerate(zones)]


def _trails(run: Result, best: Result, sign: int, behind: float) -> bool:
    """By more than one standard error of the paired folds, and by a share of the skill that matters."""
    skill = abs(best["scores"]["val"] - (best["scores"].get("dummy") or 0))
    if behind < skill * best["config"]["evaluation"]["margin"] / 5:
        return False
    own, top = (np.array([fold["val"] for fold in r["folds"]], float) for r in (run, best))
    if len(own) == len(top) and np.isfinite(top - own).sum() > 1:
        # The interval of one standard error, widened where the folds are few.
        leads = corrected_error(sign * (top - own), best["split"]["val_over_train"])
        return t_interval(*leads, confidence=0.68)[0] > 0
    ends = np.array(best.get("interval") or (None, None), float)
    return bool(behind > mean_defined(abs(ends - best["scores"]["val"])) / 2)


def _summary(parameter: str, points: Sequence[dict[str, Any]], best: int) -> str:
    stretches: list[list[dict[str, Any]]] = []
    for point in points:
        if not stretches or stretches[-1][0]["zone"] != point["zone"]:
            stretches.append([])
        stretches[-1].append(point)
    spans: dict[str, list[str]] = {}
    for first, *rest in stretches:
        ends = [first, *rest[-1:]]
        spans.setdefault(first["zone"], []).append(" to ".join(label(end["value"]) for end in ends))
    zones = "; ".join(f"{zone} at {', '.join(where)}" for zone, where in spans.items())
    top = points[best]
    if top["zone"] == "no signal":
        return f"At no value does the model beat the dummy beyond noise, not even at {label(top['value'])}."
    return (
        f"{parameter.rpartition('.')[2]} {zones}. "
        f"Val is best at {label(top['value'])} ({figure(top['val'])})."
    )
