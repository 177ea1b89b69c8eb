"""What to try next, with what it was measured to give."""

import shlex

from basefit.diagnosis.result import SUGGESTIONS, DiagnosisFacts, Suggestion
from basefit.errors import figure, listing
from basefit.models.featureless import is_classical
from basefit.runs.result import RunResult

MAX_SHOWN = 2
NAMES = {
    "simpler_model": "a simpler setting",
    "richer_model": "a richer setting",
    "average": "an average",
    "log_target": "a log target",
    "threshold": "a threshold",
    "calibrate": "calibration",
}


def advice(result: RunResult, diagnosis: DiagnosisFacts, full: bool = False) -> list[str]:
    """The summary's Try lines: the changes that were measured to help, or else what is left to try."""
    if suggestions := result[SUGGESTIONS]:
        return [
            _measured(suggestion, result.metric) for suggestion in suggestions[: None if full else MAX_SHOWN]
        ]
    for attempt in diagnosis.tried:
        if attempt.overrides == diagnosis.try_next:
            gives = f"{shlex.join(attempt.overrides)} gives {result.metric} {figure(attempt.val)}"
            return [f"{gives}, which may be noise"]
    untried = [f"Untried: {shlex.join(diagnosis.try_next)}"] if diagnosis.try_next else []
    if not diagnosis.tried:
        return untried
    names = (
        attempt.overrides[0].removeprefix("model=")
        if attempt.overrides[0].startswith("model=")
        else NAMES[attempt.kind]
        for attempt in diagnosis.tried
    )
    return [
        " ".join([f"Nothing tried helps: {listing(names)}.", _rows_or_features(result, diagnosis), *untried])
    ]


def _measured(suggestion: Suggestion, metric: str) -> str:
    low, high = suggestion.interval
    level = f"{suggestion.level:.0%}: " if suggestion.level else ""
    gain = f"{suggestion.gain:.0%} less error [{level}{low:.0%} to {high:.0%}]"
    return f"{shlex.join(suggestion.overrides)} gives {metric} {figure(suggestion.val)}, {gain}"


def _rows_or_features(result: RunResult, diagnosis: DiagnosisFacts) -> str:
    bet = "More rows" if result.advice[:1] == ("more_rows",) else "New features"
    if is_classical(result.config.model):
        return "It reads no feature, so new ones would need another model."
    if diagnosis.gain_of_rows is None:
        return f"{bet} seem the better bet (untried)."
    removed = max(diagnosis.gain_of_rows, 0)
    return f"{bet} are the better bet: the last doubling of the rows removed {removed:.0%} of the error."
