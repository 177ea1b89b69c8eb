"""What a study found, as the `tuning` field of `result.json`."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from basefit.errors import count, figure
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.intervals import Difference, corrected_error, mean_defined
from basefit.evaluation.quiet import quiet
from basefit.findings import Finding
from basefit.tuning.result import Trial, TuningFacts
from basefit.tuning.sampling import is_defaults
from basefit.tuning.search import Search

# Importance from fewer finished trials than this is noise.
MIN_FOR_IMPORTANCE = 5
BARE_WORD = re.compile(r"(?!(true|false|null|none|inf|nan)$)[a-z]\w*", re.IGNORECASE | re.ASCII)


def describe(
    search: Search,
    finished: list[FrozenTrial],
    trials: list[FrozenTrial],
    cv: CrossValidation,
    corrected: float | None,
    **study: Any,
) -> TuningFacts:
    """Summarise a study: its best parameters, their gain over the defaults, and its trials.

    `study` holds the fields on where it is kept, and on how this run's part of it ended.
    """
    setup, metric, best = search.setup, search.setup.metric, finished[0]
    scores, defaults = cv.val_scores(metric), _default_scores(search, trials)
    val, default = mean_defined(scores), mean_defined(defaults)
    gain, fair_gain = (
        metric.sign * (score - default) for score in (val, val if corrected is None else corrected)
    )
    _, se, df = corrected_error(scores - defaults, setup.val_over_train)
    states = Counter(trial.state for trial in trials)
    params = search.params_of(best)
    return TuningFacts(
        params=params,
        overrides=tuple(f"model.params.{name}={_hydra_value(value)}" for name, value in params.items()),
        default=default,
        best=best.value,
        best_trial=best.number,
        gain=gain,
        gain_corrected=fair_gain,
        gain_interval=Difference(fair_gain, se, df).interval(),
        trials=len(trials),
        complete=states[TrialState.COMPLETE],
        pruned=states[TrialState.PRUNED],
        failed=states[TrialState.FAIL],
        space=search.space.written,
        importance=_importance(search, finished),
        history=tuple(_history_entry(search, trial) for trial in trials),
        **study,
    )


def findings_of(facts: TuningFacts) -> tuple[Finding, ...]:
    findings = []
    if errors := [trial.error for trial in facts.history if trial.error]:
        message = (
            f"{len(errors):,} of {count(facts.trials, 'trial')} failed. Narrow tuning.space. {errors[-1]}"
        )
        findings.append(Finding("failed_trials", "warning", (), message))
    if facts.stopped_by == "space":
        message = "Every point of the search space has been tried, so tuning stopped early."
        findings.append(Finding("space_exhausted", "info", (), message))
    if facts.stopped_by == "timeout":
        message = f"tuning.timeout stopped the search after {count(facts.added, 'trial')}."
        findings.append(Finding("tuning_timeout", "info", (), message))
    if facts.new_study:
        message = (
            "No study in tuning.storage has this table, folds, model, metric and space, so a new one began."
        )
        findings.append(Finding("new_study", "info", (), message))
    if facts.gain_corrected is not None and (facts.gain or 0) > 0 >= facts.gain_corrected:
        message = f"Tuning's gain of {figure(facts.gain)} is no more than the luck of picking the best trial."
        findings.append(Finding("no_tuning_gain", "info", (), message, ("tuning=none",)))
    return tuple(findings)


def _default_scores(search: Search, trials: list[FrozenTrial]) -> np.ndarray:
    """The fold scores of the model as given, which the gain is measured from."""
    setup, ended = search.setup, [t for t in trials if {"folds", "error"} & set(t.user_attrs)]
    first = next(filter(is_defaults, ended), None)
    if first is None:  # it is running in another process, or was killed
        return cross_validate(setup, train=False).val_scores(setup.metric)
    return np.array(first.user_attrs.get("folds", [None] * len(setup.folds)), float)


def _history_entry(search: Search, trial: FrozenTrial) -> Trial:
    return Trial(
        trial=trial.number,
        state={"FAIL": "failed"}.get(trial.state.name, trial.state.name.lower()),
        value=trial.value if trial.state == TrialState.COMPLETE else None,
        params=search.space.params(trial.params),
        error=trial.user_attrs.get("error"),
    )


def _importance(search: Search, finished: list[FrozenTrial]) -> dict[str, float | None]:
    """Each parameter's share in how the score varies over the finished trials (fANOVA), largest first."""
    complete = [trial for trial in finished if len(trial.params) == len(search.space.dimensions)]
    if len(complete) < MIN_FOR_IMPORTANCE or len({trial.value for trial in complete}) < 2:
        return {}
    study = optuna.create_study(direction=search.study.direction)
    study.add_trials(complete)
    with quiet():
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=32, seed=search.setup.config.seed)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}


def _hydra_value(value: Any) -> str:
    """A value in Hydra's typed grammar, where `1` and `"1"` differ."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_hydra_value(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_hydra_value, value)) + "]"
    return (
        value
        if isinstance(value, str) and BARE_WORD.fullmatch(value)
        else json.dumps(value, ensure_ascii=False)
    )
