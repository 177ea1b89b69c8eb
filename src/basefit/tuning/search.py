"""Running trials on a set of folds, with pruning between them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from optuna import Study, Trial
from optuna.trial import FrozenTrial, TrialState

from basefit.config.schema import Model
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import Difference, corrected_error, mean_defined
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.selection import Resamples
from basefit.evaluation.setup import Setup, silent
from basefit.files import DISK_ERRORS
from basefit.runs.files import jsonable
from basefit.tuning.sampling import is_defaults, next_trial
from basefit.tuning.space import Space, with_params

# A trial stops when it trails the best at this one-sided level. A laxer rule would also drop merely
# unlucky trials, and the selection-bias correction, which sees finished trials alone, would fall short.
PRUNING_LEVEL = 0.05
# Resampled rows spent on each finished trial, for that correction.
TRIAL_CELLS = 1_000_000


@dataclass
class Search:
    """One Optuna study of a model's parameters on a set of folds."""

    setup: Setup
    space: Space
    study: Study
    correcting: bool = True  # keep with each trial what the selection-bias correction needs
    stage: str = "tuning"
    resamples: Resamples | None = None

    def run(self, timeout: float | None) -> tuple[int, str]:
        """Adds trials to the study. Returns how many, and what ended the search."""
        config, start = self.setup.config, time.monotonic()
        wanted = config.tuning.trials
        added, ending = 0, "trials"
        while added < wanted:
            self.setup.progress(self.stage, added, wanted)
            if added and timeout and time.monotonic() - start >= timeout:
                ending = "timeout"
                break
            if (trial := next_trial(self.study, self.space, config.seed)) is None:
                ending = "space"
                break
            self._attempt(trial)
            added += 1
        self.setup.progress(self.stage, wanted, wanted)
        return added, ending

    def finished(self) -> list[FrozenTrial]:
        """The finished trials, best first; of equals the earliest, so the defaults win a draw."""
        trials = self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        scored = [trial for trial in trials if "folds" in trial.user_attrs]
        return sorted(scored, key=lambda trial: (-self.setup.metric.sign * trial.value, trial.number))

    def best(self) -> FrozenTrial:
        if finished := self.finished():
            return finished[0]
        causes = [trial.user_attrs["error"] for trial in self.study.trials if "error" in trial.user_attrs]
        raise RunFailed(f"No tuning trial finished. {causes[0] if causes else 'Raise tuning.trials.'}")

    def params_of(self, trial: Trial | FrozenTrial) -> dict[str, object]:
        """What the trial changes. The first is the model as given, which may lie outside the space."""
        return self.space.params(trial.params) if not is_defaults(trial) else {}

    def model_of(self, trial: Trial | FrozenTrial) -> Model:
        return with_params(self.setup.config.model, self.params_of(trial))

    def _attempt(self, trial: Trial) -> None:
        try:
            value = self._score(trial)
        except BaseException as error:
            # Ctrl-C or a full disk is no fault of the parameters, which may be tried again.
            stopped = not isinstance(error, Exception) or getattr(error, "errno", None) in DISK_ERRORS
            if not stopped:
                cause = str(error) if isinstance(error, BasefitError) else f"{type(error).__name__}: {error}"
                trial.set_user_attr("error", cause)
            self.study.tell(trial, state=TrialState.FAIL)
            if stopped:
                raise
        else:
            self.study.tell(trial, value, TrialState.PRUNED if value is None else TrialState.COMPLETE)

    def _score(self, trial: Trial) -> float | None:
        """The mean val score, or None if the trial is pruned."""
        metric, finished = self.setup.metric, self.finished()
        # The defaults always finish: the gain is measured from them.
        rival = (
            np.array(finished[0].user_attrs["folds"], float) if finished and not is_defaults(trial) else None
        )
        folds, scores = [], []
        for heads in self._predictions(self.model_of(trial)):
            folds.append(heads)
            scores.append(metric.over(heads))
            if rival is not None and len(scores) < len(rival) and self._prunes(trial, scores, rival):
                return None
        if np.isnan(value := mean_defined(scores)):
            raise RunFailed(f"{metric.name} is undefined in every fold.")
        if rival is not None and np.isnan(scores).sum() > np.isnan(rival).sum():
            # A mean over the easier folds alone could win unfairly.
            raise RunFailed(f"{metric.name} is undefined in folds where the best trial has a score.")
        trial.set_user_attr("folds", jsonable(scores))
        if self.correcting:
            # Kept in the study, so that a later or parallel run can count this trial without its predictions.
            self.resamples = self.resamples or Resamples([folds], self._draws)
            trial.set_user_attr("resampled", jsonable(self.resamples.scores(metric, folds)))
        return value

    def _prunes(self, trial: Trial, scores: list[float], rival: np.ndarray) -> bool:
        """Whether the trial trails the best one beyond noise on the folds so far."""
        behind = self.setup.metric.sign * (rival[: len(scores)] - scores)
        lead = Difference(*corrected_error(behind, self.setup.val_over_train))
        if np.isfinite(lead.mean):
            # Where the trial is heading, whichever folds happen to come first.
            trial.report(mean_defined(rival) - self.setup.metric.sign * lead.mean, len(scores))
        return lead.mean > 0 and lead.p_value / 2 < PRUNING_LEVEL

    def _predictions(self, model: Model) -> Iterator[tuple[Predictions, ...]]:
        """Fold by fold, fitted in batches. Pruning looks at each in turn, so `workers` cannot change it."""
        setup = self.setup
        # A picked threshold, a blend's weights and a calibration are learned from the other folds.
        asked = setup.config.evaluation
        linked = asked.threshold is not None or asked.costs or model.members or model.calibrate
        size = len(setup.folds) if linked else setup.workers
        for start in range(0, len(setup.folds), size):
            batch = replace(setup, folds=setup.folds[start : start + size], progress=silent)
            yield from (fold.val for fold in cross_validate(batch, model, train=False).folds)

    @property
    def _draws(self) -> int:
        rows = sum(len(fold.val) for fold in self.setup.folds) * len(self.setup.task.heads)
        return int(np.clip(TRIAL_CELLS // rows, 40, 200)) if self.setup.metric.builtin else 40
