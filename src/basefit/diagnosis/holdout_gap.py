"""Whether the test score agrees with the val score, and if not, why."""

import math
from collections.abc import Sequence
from typing import Any

from scipy import special

from basefit.errors import figure
from basefit.findings import Finding

Z = 1.96
# Val is pessimistic by design (its models see fewer rows), so "far above" asks for more than "differs".
FAR = 1.5


def judge_test_gap(
    result: dict[str, Any],
    test: float,
    test_interval: Sequence[float | None] | None,
    rivals: int,
    shifted: bool,
) -> tuple[dict[str, Any], list[Finding]]:
    """`rivals` counts the other runs that this one was chosen among. `shifted`: the test features differ."""
    val = result["scores"]["val"]
    noise = math.hypot(_reach(val, result.get("interval"), test), _reach(test, test_interval, val))
    if math.isnan(noise):
        return {"within_noise": None, "explanation": "The noise of the val-test gap cannot be measured."}, []
    gap = (val - test if result["greater_is_better"] else test - val) + 0.0
    scores = (
        f"Test {figure(test)} is {figure(abs(gap))} {'worse' if gap > 0 else 'better'} than val {figure(val)}"
    )
    if abs(gap) <= noise:
        opening = scores if gap else f"Test equals val ({figure(val)})"
        text = f"{opening}, within the noise of both sets ({figure(noise)})."
        return {"within_noise": True, "explanation": text, "cause": None}, []
    if gap > 0:
        cause, reason = _why_worse(result, gap, noise, rivals, shifted)
    else:
        cause, reason = _why_better(result, -gap > FAR * noise, shifted)
    text = f"{scores}, beyond the noise of both sets ({figure(noise)}). {reason}"
    check = "test_above_val" if gap < 0 else "test_gap"
    finding = Finding(check, "info" if cause == "more_rows" else "warning", (), text)
    return {"within_noise": False, "explanation": text, "cause": cause}, [finding]


def _reach(score: float | None, interval: Sequence[float | None] | None, other: float | None) -> float:
    """How far a score's interval extends towards the other score."""
    if score is None or other is None or not interval or math.isnan(other):
        return math.nan
    end = interval[1] if other > score else interval[0]
    return math.nan if end is None else abs(end - score)


def _why_worse(
    result: dict[str, Any], gap: float, noise: float, rivals: int, shifted: bool
) -> tuple[str, str]:
    tried = rivals + 1 + len((result.get("tuning") or {}).get("history") or ())
    if shifted:
        return "shift", "The sets differ: their features can be told apart."
    # The best of n equal runs is lucky by about this many standard errors.
    luck = float(special.ndtri((tried - 0.375) / (tried + 0.25))) * noise / Z
    if gap <= noise + luck:
        return "selection", f"Likelier cause: the choice among {tried:,} candidates fitted the val set."
    if ((result.get("config") or {}).get("model") or {}).get("early_stopping") == "val":
        return "selection", "Likelier cause: early stopping on the scored fold fitted the val set."
    if (result.get("split") or {}).get("time_ordered"):
        return "shift", "Likelier cause: the sets differ, as the target has changed over time."
    ruled_out = (
        f"choosing among {tried:,} candidates explains too little" if tried > 1 else "no choice was made"
    )
    return "shift", f"Likelier cause: the sets differ, since {ruled_out}."


def _why_better(result: dict[str, Any], far: bool, shifted: bool) -> tuple[str, str]:
    if not far:
        return "more_rows", "The final model draws on more rows than a fold's, which may explain it."
    easier = shifted or (result.get("split") or {}).get("time_ordered")
    other = ", unless they are simply easier" if easier else ""
    return "contamination", f"Check for contamination: test rows may repeat or reveal train rows{other}."
