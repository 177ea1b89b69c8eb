"""The one function that fits and scores a model on the folds."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import compress, product
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Samples
from basefit.decisions.calibration import Calibrator, calibrated
from basefit.decisions.threshold import ThresholdRule, threshold_rule
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation import model_notes
from basefit.evaluation.blending import Choice, MemberPredictions, choose, joined
from basefit.evaluation.intervals import resampling_units
from basefit.evaluation.metrics import Metric
from basefit.evaluation.missed_quantile import missed_quantile
from basefit.evaluation.parallel import run_all
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.forecasting.models.guard import fallen_back
from basefit.models.checks import check_model
from basefit.models.featureless import is_classical
from basefit.models.fit import check_transformers, fit_members, inner_predictions, seeds_matter
from basefit.models.fitted import Average, Fitted, own_decision
from basefit.models.request import FitRequest
from basefit.models.spec import for_kind, for_task, members_of, stops_on_val, with_members
from basefit.splitting.fold import Fold

# Below this many rows, a second thread inside one model costs more than it gives.
THREADED_ROWS = 100_000
FoldAndHead = tuple[int, int]


@dataclass(frozen=True)
class FoldResult:
    train: tuple[Predictions, ...]  # a head each; empty unless asked for
    val: tuple[Predictions, ...]
    models: tuple[Fitted, ...] = ()  # empty unless kept
    seconds: float = 0.0


@dataclass(frozen=True)
class CrossValidation:
    folds: tuple[FoldResult, ...]
    thresholds: tuple[float | None, ...] = ()  # a head each, from all out-of-fold predictions
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    model: Model | None = None
    weights: tuple[tuple[float, ...], ...] = ()  # a head each: the members', likewise
    calibrators: tuple[Calibrator | None, ...] = ()  # a head each, likewise; empty unless asked for

    def val_scores(self, metric: Metric) -> np.ndarray:
        return np.array([metric.over(fold.val) for fold in self.folds], float)

    def train_scores(self, metric: Metric) -> np.ndarray:
        return np.array([metric.over(fold.train) if fold.train else np.nan for fold in self.folds], float)


@dataclass(frozen=True)
class _HeadFit:
    """One head on one fold, before its members are weighed and its cut is picked."""

    val: MemberPredictions
    train: MemberPredictions | None
    inner: MemberPredictions | None
    members: tuple[Fitted, ...]
    facts: list[tuple[str, Any]]
    seconds: float


def check_setup(setup: Setup, model: Model | None = None) -> None:
    """Refuses a model or threshold that cannot work on this task. Fits nothing to the table."""
    model = model or setup.config.model
    for member in members_of(for_kind(model, setup.task.is_forecast)).values():
        if is_classical(member) and not setup.task.is_forecast:
            raise BasefitError(
                f"The model {member.name} forecasts a series from its own past. "
                "Add target=forecast and dataset.time, or choose another model."
            )
    for head in {head.outcome.kind: head for head in setup.task.heads}.values():
        check_model(model, head.outcome, weighted=head.samples.weight is not None)
        threshold_rule(setup.config.evaluation, head.outcome)
    check_transformers(model)


def cross_validate(
    setup: Setup,
    model: Model | None = None,
    *,
    train: bool = True,
    keep_models: bool = False,
    stage: str = "folds",
) -> CrossValidation:
    """Fits every head on every fold. The numbers do not depend on `setup.workers`."""
    asked, heads, folds = model or setup.config.model, setup.task.heads, setup.folds
    check_setup(setup, asked)
    model = for_task(asked, setup.task)
    names = list(members_of(model))
    rule = threshold_rule(setup.config.evaluation, heads[0].outcome)
    blended = len(names) > 1
    weighs = blended and not model.average_with
    calibrates = model.calibrate and any(head.outcome.has_classes for head in heads)
    chooses = weighs or calibrates or rule.metric is not None
    inner = _needs_inner_split(setup) if chooses else [False] * len(folds)
    threads = setup.workers // (len(folds) * len(heads) or 1)
    fit = partial(_fit_head, setup, model, blended=blended, threads=threads, train=train, keep=keep_models)
    # The first repeat finds a blend's weights, so the later ones need fit only the members that earn some.
    prunes = weighs and model.least_weight > 0 and not any(inner)
    first = sum(fold.repeat == folds[0].repeat for fold in folds) if prunes else len(folds)
    fits: dict[FoldAndHead, _HeadFit] = {}

    def fit_all(jobs: dict[FoldAndHead, Sequence[str]]) -> None:
        calls = [partial(fit, heads[h], folds[i], only, inner=inner[i]) for (i, h), only in jobs.items()]
        total = len(folds) * len(heads)
        done = run_all(calls, setup.workers, lambda count: setup.progress(stage, len(fits) + count, total))
        fits.update(zip(jobs, done, strict=True))

    def pick(evidence: MemberPredictions | None, least: float = 0.0) -> Choice:
        return choose(evidence, len(names), rule, setup.metric.aim, weighs, least, calibrates)

    fit_all({(i, h): names for h in range(len(heads)) for i in range(first)})
    by_head = [[fits[i, h] for i in range(first)] for h in range(len(heads))]
    out_of_fold = [joined([each.val for each in own]) if chooses else None for own in by_head]
    choices = {
        (i, h): pick(_evidence(by_head[h], folds, i, inner[i]) if chooses else None)
        for i, h in product(range(first), range(len(heads)))
    }
    if first < len(folds):
        earning, later = _without_light_members(model, folds, first, out_of_fold, pick)
        fit_all(earning)
        choices |= later
    results = [
        _fold_result([(fits[i, h], choices[i, h]) for h in range(len(heads))], blended)
        for i in range(len(folds))
    ]
    final = [pick(evidence) for evidence in out_of_fold]
    weights = tuple(choice.weights for choice in final)
    calibrators = tuple(choice.calibrator for choice in final) if calibrates else ()
    facts = model_notes.gather(pair for each in fits.values() for pair in each.facts)
    details = model_notes.details_of(facts)
    if calibrates:
        details["calibration"] = [own and asdict(own) for own in calibrators]
        facts["uncalibrated"] = sorted(
            {i for (i, h), own in choices.items() if heads[h].outcome.has_classes and not own.calibrator}
        )
    if model.members:
        shares = dict(zip(names, np.mean(weights, axis=0).tolist(), strict=True))
        details["blend_weights"] = (
            dict.fromkeys(members_of(for_kind(asked, setup.task.is_forecast)), 0.0) | shares
        )
        if heads[1:]:
            details["blend_weights_by_head"] = [dict(zip(names, own, strict=True)) for own in weights]
    return CrossValidation(
        tuple(results),
        # A cut belongs to the scale of the calibrator that new rows get.
        tuple(choice.threshold for choice in final) if calibrates else _final_thresholds(results, rule),
        details,
        model_notes.notes_of(model, facts),
        model_notes.findings_of(model, setup.task, facts)
        + model_notes.unscored_outputs(setup.metric, [result.val for result in results])
        + missed_quantile(setup.metric, model, heads[0].outcome),
        model,
        weights,
        calibrators,
    )


def calibrated_folds(setup: Setup, cv: CrossValidation) -> CrossValidation:
    """The val predictions that `model.calibrate=true` would give, with no fit that `cv` has made already."""
    model, folds = replace(setup.config.model, calibrate=True), setup.folds
    if len(members_of(cv.model or model)) > 1:  # its members' own predictions are not kept
        return cross_validate(setup, model, train=False, stage="calibration")
    model, inner = cv.model or model, _needs_inner_split(setup)
    rule = threshold_rule(setup.config.evaluation, setup.task.heads[0].outcome)

    def known(head: Head, i: int, val: Predictions) -> _HeadFit:
        held = (
            _held_out(fit_request(setup, model, head, head.samples.at(folds[i].train), 1))
            if inner[i]
            else None
        )
        return _HeadFit(MemberPredictions(val, (val.values,)), None, held, (), [], 0.0)

    by_head = []
    for h, head in enumerate(setup.task.heads):
        calls = [partial(known, head, i, fold.val[h]) for i, fold in enumerate(cv.folds)]
        fits = run_all(calls, setup.workers, lambda done: setup.progress("calibration", done, len(folds)))
        evidence = (_evidence(fits, folds, i, inner[i]) for i in range(len(folds)))
        choices = (choose(own, 1, rule, setup.metric.aim, False, calibrates=True) for own in evidence)
        by_head.append(list(zip(fits, choices, strict=True)))
    return CrossValidation(tuple(_fold_result(pairs, False) for pairs in zip(*by_head, strict=True)))


def _without_light_members(
    model: Model,
    folds: Sequence[Fold],
    first: int,
    out_of_fold: Sequence[MemberPredictions | None],
    pick: Callable[[MemberPredictions, float], Choice],
) -> tuple[dict[FoldAndHead, Sequence[str]], dict[FoldAndHead, Choice]]:
    """For the folds after the `first` ones: the members that earned weight there, and their choice."""
    names = list(members_of(model))
    earning: dict[FoldAndHead, Sequence[str]] = {}
    choices = {}
    for i, (h, evidence) in product(range(first, len(folds)), enumerate(out_of_fold)):
        assert evidence is not None
        choice = pick(evidence.without(folds[i].val), model.least_weight)
        earning[i, h] = list(compress(names, choice.weights))
        choices[i, h] = replace(choice, weights=tuple(filter(None, choice.weights)))
    return earning, choices


def _needs_inner_split(setup: Setup) -> list[bool]:
    """Other folds can speak for a fold only if they part the same rows, and hold no later times."""
    sizes = Counter(fold.repeat for fold in setup.folds)
    if _follows_earlier_folds(setup):
        return [True] + [False] * (len(setup.folds) - 1)
    always = setup.method in ("holdout", "shuffle") or setup.time_ordered
    return [always or sizes[fold.repeat] == 1 for fold in setup.folds]


def _follows_earlier_folds(setup: Setup) -> bool:
    """A forecast's fold can learn from the val rows of those before it, which spares a fit of every step."""
    plan = setup.task.schema.forecast
    return bool(plan and plan.scaled) and setup.method == "time_series"


def fit_request(setup: Setup, model: Model, head: Head, train: Samples, threads: int) -> FitRequest:
    threads = max(threads, 1) if len(train) >= THREADED_ROWS else 1
    gap, aim = setup.task.gap or setup.config.splitter.gap, setup.metric.aim
    return FitRequest(model, head.outcome, train, setup.config.seed, aim, gap, threads=threads)


def _fit_head(
    setup: Setup,
    model: Model,
    head: Head,
    fold: Fold,
    names: Sequence[str],
    *,
    blended: bool,
    inner: bool,
    threads: int,
    train: bool,
    keep: bool,
) -> _HeadFit:
    start = time.perf_counter()
    val = head.samples.at(fold.val)
    request = fit_request(setup, with_members(model, names), head, head.samples.at(fold.train), threads)
    if stops_on_val(model):
        request = replace(request, val=val)
    members = fit_members(request)
    held = _held_out(request) if inner else None

    def predicted(samples: Samples) -> MemberPredictions:
        values = [member.predict(samples.inputs) for member in members]
        decision = None if blended else own_decision(members[0], samples.inputs)
        return _member_predictions(head.outcome, samples, values, decision)

    facts = [pair for member in members for pair in member.facts()]
    if val.origins:
        short = np.any([fallen_back(member, val) for member in members], axis=0)
        facts.append(("fallen_back", val.origins.series[short]))
    if model.seeds > 1:
        facts += [("seeds_matter", seeds_matter(member, val.inputs)) for member in members]
    return _HeadFit(
        predicted(val),
        predicted(request.train) if train else None,
        held,
        members if keep else (),
        facts,
        time.perf_counter() - start,
    )


def _held_out(request: FitRequest) -> MemberPredictions | None:
    held = inner_predictions(request)
    return None if held is None else _member_predictions(request.outcome, *held)


def _member_predictions(
    outcome: Outcome, samples: Samples, values: Sequence[np.ndarray], decision: np.ndarray | None = None
) -> MemberPredictions:
    if not all(np.isfinite(member).all() for member in values):
        raise RunFailed(f"The model predicted missing or infinite values for {outcome.column!r}.")
    unit = resampling_units(samples) if len(samples) else None
    truth = Predictions(
        outcome, samples.row, samples.y, values[0], samples.weight, None, unit, decision, samples.scale
    )
    return MemberPredictions(truth, tuple(values))


def _evidence(
    fits: Sequence[_HeadFit], folds: Sequence[Fold], index: int, inner: bool
) -> MemberPredictions | None:
    """Held-out predictions that hold no target of this fold's val rows."""
    if inner:
        return fits[index].inner
    own = folds[index]
    others = [fit.val for i, fit in enumerate(fits) if i != index and folds[i].repeat == own.repeat]
    evidence = joined(others)
    # A forecast knows only the val rows that it trains on, which are the earlier ones.
    unknown = own.val if evidence.truth.scale is None else np.setdiff1d(evidence.truth.row, own.train)
    return evidence.without(unknown)


def chosen_model(members: tuple[Fitted, ...], choice: Choice, blended: bool) -> Fitted:
    """A blend that is left with one member still goes by its probabilities."""
    return calibrated(Average(members, choice.weights) if blended else members[0], choice.calibrator)


def _fold_result(pairs: Sequence[tuple[_HeadFit, Choice]], blended: bool) -> FoldResult:
    return FoldResult(
        tuple(fit.train.mixed(choice) for fit, choice in pairs if fit.train),
        tuple(fit.val.mixed(choice) for fit, choice in pairs),
        tuple(chosen_model(fit.members, choice, blended) for fit, choice in pairs if fit.members),
        sum(fit.seconds for fit, _ in pairs),
    )


def _final_thresholds(results: Sequence[FoldResult], rule: ThresholdRule) -> tuple[float | None, ...]:
    """The best cut on the out-of-fold predictions as they are stored."""
    by_head = zip(*(result.val for result in results), strict=True)
    stacked = (joined([MemberPredictions(val, (val.values,)) for val in vals]).truth for vals in by_head)
    return tuple(map(rule.pick, stacked)) if rule.metric else (rule.fixed,) * len(results[0].val)
