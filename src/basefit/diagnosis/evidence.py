"""The numbers that a verdict rests on, in units of skill: 0 for the dummy and 1 for a perfect score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from basefit.diagnosis.rank_test import rank_confidence
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import Difference, bootstrap_scores, mean_defined, paired_difference, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.models.featureless import is_classical
from basefit.models.spec import members_of

RUN_MODEL = "model"
NAN = float("nan")
CHANCE_SHUFFLES = 60
# Fewer folds than this cannot show their own noise, so a quick reference's rows are resampled, this often.
MIN_SPREAD_FOLDS, QUICK_DRAWS = 4, 40


@dataclass(frozen=True)
class ModelScores:
    """One model's results. `train` and `val` are in the metric's units; the rest is in skill."""

    train: float
    val: float
    gap: float  # train minus val, without any gap that the dummy has too
    skill: Difference  # over the dummy
    lead: Difference  # over the run's model
    rank_confidence: float  # that its predictions order the val rows better than chance
    classical: bool = False  # it follows each series' own past, so its train score is a forecast too


@dataclass(frozen=True)
class Evidence:
    """The results of the run's model and of its references, with the scale that turns scores into skill."""

    models: dict[str, ModelScores]  # the run's model under RUN_MODEL, then each reference but the dummy
    dummy: float
    perfect: float
    sign: int
    span: float  # from the dummy's val score to a perfect one
    val_rows: int  # distinct rows, over all folds
    rare_rows: int | None  # binary targets: those of the rarer class
    squared: bool = False  # the metric is a squared error, as MSE, R² and the Brier score are
    forecast: bool = False  # the dummy is then a naive forecast
    quick: bool = False  # the references are small, and may have been scored on a part of the val rows
    association: float = 0.0  # the confidence that a feature is related to the target, where that was asked

    @property
    def telling_rows(self) -> float:
        """The val rows; for a binary target, as many evenly divided ones as would tell the same."""
        rare = self.rare_rows
        return self.val_rows if rare is None else 4 * rare * (1 - rare / self.val_rows)

    @property
    def error(self) -> float:
        """The skill that the run's model lacks."""
        return max(0.0, self.ahead(self.perfect, self.model.val))

    def material(self, share: float) -> float:
        """The skill that removes this share of the error. RMSE and R² then give the same verdict."""
        return self.error * (1 - (1 - min(share, 1)) ** 2 if self.squared else share)

    @property
    def model(self) -> ModelScores:
        return self.models[RUN_MODEL]

    @property
    def references(self) -> dict[str, ModelScores]:
        return {name: scores for name, scores in self.models.items() if name != RUN_MODEL}

    @property
    def best(self) -> str:
        """The name of the model with the most skill."""
        return max(self.models, key=lambda name: np.nan_to_num(self.models[name].skill.mean, nan=-np.inf))

    def ahead(self, first: float, second: float) -> float:
        """By how much skill the first score beats the second."""
        return self.sign * (first - second) / self.span


def confidence(difference: Difference) -> float:
    """How sure it is, one-sided, that the difference is above zero."""
    tail = difference.p_value / 2
    return 1 - tail if difference.mean > 0 else tail


def upper_bound(difference: Difference, level: float) -> float:
    """The one-sided upper confidence bound of the difference."""
    return float(difference.mean + special.stdtrit(difference.df, level) * difference.se)


def gather_evidence(setup: Setup, cv: CrossValidation, references: Mapping[str, CrossValidation]) -> Evidence:
    """Compare the run's model with the dummy and with each reference, fold by fold."""
    metric, ratio, dummy = setup.metric, setup.val_over_train, references["dummy"]
    runs = {RUN_MODEL: cv} | {name: run for name, run in references.items() if name != "dummy"}
    scores = {name: _means(metric, run) for name, run in runs.items()}
    dummy_train, dummy_val = _means(metric, dummy)
    quick = setup.config.evaluation.level == "quick"
    perfect = _perfect_score(metric, cv, [dummy_val, *(s for pair in scores.values() for s in pair)])
    # Nothing can beat a perfect dummy; the size of the losses to it then sets the scale.
    span = _first_positive(
        metric.sign * (perfect - dummy_val), *(abs(val - dummy_val) for _, val in scores.values()), 1.0
    )
    train_span = _first_positive(metric.sign * (perfect - dummy_train), span)

    def ahead(first: CrossValidation, second: CrossValidation) -> Difference:
        if first is second:
            return Difference(0.0, 0.0, 1)
        folds = _val(first), _val_like(second, first)
        if quick and first is not cv and len(first.folds) < MIN_SPREAD_FOLDS:
            lead = _resampled_difference(metric, *folds)
        else:
            lead = paired_difference(metric, *folds, ratio)
        return Difference(lead.mean / span, lead.se / span, lead.df)

    def scores_of(name: str) -> ModelScores:
        run, (train, val) = runs[name], scores[name]
        lead, skill = ahead(run, cv), ahead(run, dummy)
        if quick and run is not cv:  # its rows may be easier than the rest, which its lead does not depend on
            val = scores[RUN_MODEL][1] + metric.sign * lead.mean * span
        # Val rows that are simply harder widen the dummy's gap too. That part is not the model's doing.
        relative = (train - dummy_train) / train_span - (val - dummy_val) / span
        gap = float(np.fmin(metric.sign * (train - val) / span, metric.sign * relative))
        classical = learns_no_rows(run)
        ranks = rank_confidence(_val(run), _val_like(dummy, run), ratio)
        if metric.rewards_noise:
            luck = np.fmax(0.0, metric.sign * (_chance_score(metric, run) - dummy_val))
            skill = replace(skill, mean=float(skill.mean - luck / span))
        return ModelScores(train, val, 0.0 if classical else gap, skill, lead, ranks, classical)

    run_scores = scores_of(RUN_MODEL)
    models = {name: run_scores if run is cv else scores_of(name) for name, run in runs.items()}
    defined = {name: model for name, model in models.items() if name == RUN_MODEL or np.isfinite(model.val)}
    traits = metric.squared, setup.task.kind.needs_history, quick
    return Evidence(defined, dummy_val, perfect, metric.sign, span, *_count_rows(cv), *traits)


def learns_no_rows(cv: CrossValidation) -> bool:
    """Whether it is ETS, Theta or a mix of the two, which forecast the same whatever the train rows."""
    return cv.model is not None and all(map(is_classical, members_of(cv.model).values()))


def _val(cv: CrossValidation) -> list[Sequence[Predictions]]:
    return [fold.val for fold in cv.folds]


def _val_like(cv: CrossValidation, part: CrossValidation) -> list[Sequence[Predictions]]:
    """The val predictions of the rows that `part` has, whose folds are the last ones."""
    return [
        [
            p if len(p.row) == len(q.row) else p.take(np.flatnonzero(np.isin(p.row, q.row)))
            for p, q in zip(*heads, strict=True)
        ]
        for heads in zip(_val(cv)[-len(part.folds) :], _val(part), strict=True)
    ]


def _resampled_difference(
    metric: Metric, first: Sequence[Sequence[Predictions]], second: Sequence[Sequence[Predictions]]
) -> Difference:
    """The mean lead on a few folds, with its noise from a short bootstrap of each."""
    leads, variances = [], []
    for a, b in zip(first, second, strict=True):
        leads.append(metric.sign * (metric.over(a) - metric.over(b)))
        variances.append(spread(np.subtract(*bootstrap_scores(metric, a, b, draws=QUICK_DRAWS))) ** 2)
    folds = max(1, int(np.isfinite(leads).sum()))
    units = sum(len(np.unique(heads[0].units)) for heads in first)
    return Difference(
        mean_defined(leads), (mean_defined(variances) / folds) ** 0.5, min(units, QUICK_DRAWS) - 1
    )


def _means(metric: Metric, cv: CrossValidation) -> tuple[float, float]:
    train = mean_defined(cv.train_scores(metric)) if cv.folds[0].train else NAN
    return train, mean_defined(cv.val_scores(metric))


def _chance_score(metric: Metric, cv: CrossValidation) -> float:
    """The val score of the same predictions, shuffled among the rows."""
    random = np.random.default_rng(0)

    def shuffled(p: Predictions) -> Predictions:
        return replace(p.take(random.permutation(len(p.y))), y=p.y, weight=p.weight)

    folds = _val(cv) * max(1, CHANCE_SHUFFLES // len(cv.folds))
    return mean_defined([metric.over([shuffled(p) for p in heads]) for heads in folds])


def _first_positive(*values: float) -> float:
    return next(value for value in values if value > 0)


def _perfect_score(metric: Metric, cv: CrossValidation, seen: Sequence[float]) -> float:
    """The metric's best possible score.

    A user's metric is tried on the truth itself. Failing that, the best score seen stands in.
    """
    if metric.perfect is not None:
        return metric.perfect
    try:
        tried = mean_defined([metric.over([p.flawless() for p in fold.val]) for fold in cv.folds])
    except Exception:  # the user's function need not accept probabilities of exactly 0 and 1
        tried = NAN
    known = [score for score in (tried, *seen) if np.isfinite(score)]
    return max(known, key=lambda score: metric.sign * score, default=NAN)


def _count_rows(cv: CrossValidation) -> tuple[int, int | None]:
    """The distinct val rows, and for a binary target those of the rarer class."""
    heads = [p for fold in cv.folds for p in fold.val]
    rows, first = np.unique(np.concatenate([p.row for p in heads]), return_index=True)
    if len(cv.folds[0].val) > 1 or not heads[0].outcome.is_binary:
        return len(rows), None
    labels = np.concatenate([p.y for p in heads])[first]
    return len(rows), int(np.bincount(labels, minlength=2).min())
