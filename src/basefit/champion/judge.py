"""A run against its champion: the paired comparison, and `--fail-if-worse`."""

from typing import Any

import numpy as np

from basefit.champion.gain import paired_gain
from basefit.champion.refit import Champion
from basefit.champion.result import AGAINST, CONFIDENCE, Against, Relation
from basefit.champion.settings import how_it_predicts
from basefit.champion.wording import gain_in_words
from basefit.comparison import flatten
from basefit.config.model_traits import essential_keys
from basefit.config.passwords import without_passwords
from basefit.config.schema import Config, Model
from basefit.config.validate import plain
from basefit.config.words import spell
from basefit.errors import BasefitError, GateFailed
from basefit.evaluation.intervals import mean_defined
from basefit.runs.fit import ValidatedModel
from basefit.runs.result import RunResult
from basefit.runs.stage import Contribution


def against(champion: Champion, fit: ValidatedModel, result: RunResult) -> Contribution:
    """Fits the champion on the run's folds, and measures the run's gain over it."""
    metric, cv, then = fit.setup.metric, champion.validated(), champion.folder.finished
    ours, theirs = ([fold.val for fold in each.folds] for each in (fit.cv, cv))
    gain = paired_gain(metric, ours, theirs, fit.setup.val_over_train)
    low, high = gain.interval(CONFIDENCE)
    # Tuned parameters were lucky on these rows, or on most of them. That is no reason for a verdict.
    low, high = low - _luck(result), high + (_luck(then) if then.metric == metric.name else 0.0)
    found = Against(
        run=str(champion.folder.path),
        val=mean_defined(cv.val_scores(metric)),
        gain=gain.mean,
        interval=(low, high),
        relation=relation_of(low, high),
        model=then.model,
        changes=_changes(champion.config, fit.setup.config),
        notes=champion.notes,
    )
    return Contribution({AGAINST: found})


def relation_of(low: float, high: float) -> Relation | None:
    """What the interval of a gain proves."""
    return None if np.isnan(low + high) else "better" if low > 0 else "worse" if high < 0 else "same"


def require_not_worse(result: RunResult) -> None:
    """Raises `GateFailed` for a run that is worse than its champion, and refuses to pass one unjudged."""
    found = result[AGAINST]
    assert found
    if found.relation is None:
        raise BasefitError(
            "--fail-if-worse has no verdict, since the noise cannot be measured on these val rows. "
            "Choose a splitter with more of them."
        )
    if found.relation == "worse":
        raise GateFailed(f"{result.run} is worse than {found.run}. {gain_in_words(found, result)}")


def _luck(result: RunResult) -> float:
    val, corrected = result.scores.val, result.scores.val_corrected
    return 0.0 if val is None or corrected is None else max(0.0, result.sign * (val - corrected))


def _changes(then: Config, now: Config) -> dict[str, tuple[str, str]]:
    """The settings that differ. Another model differs in nearly all of its keys, so its name says enough."""

    def of_model(model: Model) -> dict[str, Any]:
        same_kind = then.model.name == now.model.name
        return essential_keys(plain(model)) | {"name": model.name} if same_kind else {"name": model.name}

    settings = (how_it_predicts(each) | {"model": of_model(each.model)} for each in (then, now))
    old, new = (flatten(without_passwords(each)) for each in settings)
    texts = {key: (spell(old.get(key)), spell(new.get(key))) for key in {**old, **new}}
    return {key: pair for key, pair in texts.items() if pair[0] != pair[1]}
