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
    default: Score  # the val score of the model as given
    best: Score
    best_trial: int
    gain: Score
    gain_corrected: Score  # without the selection bias of picking the best trial
    gain_interval: Bounds
    trials: int
    complete: int
    pruned: int
    failed: int
    space: dict[str, Any]
    importance: dict[str, Score]
    history: tuple[Trial, ...]
    nested: bool
    fold_params: tuple[dict[str, Any], ...]  # when nested, the best inside each fold
    added: int  # the trials that this run added to the study
    stopped_by: str | None  # trials, timeout or space
    study: str
    storage: str | None
    resume: str | None  # the override that continues the study
    new_study: bool


TUNING = ResultField("tuning", TuningFacts)
FIELDS = (TUNING,)
