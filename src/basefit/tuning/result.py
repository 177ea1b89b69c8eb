"""What `result.json` says of a search for parameters."""

from typing import Any

from basefit.runs.part import Bounds, Part, ResultField, Score


class Trial(Part):
    trial: int
    state: str
    value: Score
    params: dict[str, Any]
    error: str | None


class TuningFacts(Part):
    params: dict[str, Any]
    overrides: tuple[str, ...]
    default: Score
    best: Score
    best_trial: int
    gain: Score
    gain_corrected: Score
    gain_interval: Bounds
    trials: int
    complete: int
    pruned: int
    failed: int
    space: dict[str, Any]
    importance: dict[str, Score]
    history: tuple[Trial, ...]
    nested: bool
    fold_params: tuple[dict[str, Any], ...]
    added: int
    stopped_by: str | None
    study: str
    storage: str | None
    resume: str | None
    new_study: bool


TUNING = ResultField("tuning", TuningFacts)
FIELDS = (TUNING,)
