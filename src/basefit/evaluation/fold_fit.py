"""Fitting a model to the train rows of a fold, and predicting with it, before any adjustment."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Samples
from basefit.errors import RunFailed
from basefit.evaluation.intervals import resampling_units
from basefit.evaluation.parallel import run_all
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.models.blend import equal_weights, mix
from basefit.models.fit import fit_members, inner_predictions, seeds_matter
from basefit.models.fitted import Average, Fact, Fitted, voted_class
from basefit.models.fitting import fitting_of
from basefit.models.request import FitRequest
from basefit.models.spec import members_of, stops_on_val

# Below this many rows, a second thread inside one model costs more than it gives.
MIN_THREADED_ROWS = 100_000


class FoldHead(NamedTuple):
    """Which fit: the positions of a fold and of a head."""

    fold: int
    head: int


@dataclass(frozen=True)
class FoldFit:
    """One head, fitted on one fold. A blend's members still have equal weights."""

    val: Predictions
    inner: Predictions | None = None  # of some train rows by a fit to the others, if the fold needs them
    train: Predictions | None = None
    model: Fitted | None = None
    facts: Sequence[Fact] = ()
    seconds: float = 0.0


@dataclass(frozen=True)
class FoldFitter:
    """Runs the fits of one cross-validation in threads, and reports their progress."""

    setup: Setup
    model: Model
    inner: Sequence[bool]  # by fold: whether to make inner predictions
    stage: str
    train: bool = False  # whether to predict the train rows too
    keep_models: bool = False

    def fit_all(self, models: Mapping[FoldHead, Model], done: int = 0) -> dict[FoldHead, FoldFit]:
        """Each of `models` is `self.model`, or a part of its members. `done` counts the earlier fits."""
        calls = [partial(self._fit, at, model) for at, model in models.items()]
        return dict(zip(models, run_all(calls, self.setup.workers, partial(self._report, done)), strict=True))

    def reuse_all(self, known: Mapping[FoldHead, Predictions]) -> dict[FoldHead, FoldFit]:
        """The fits whose val predictions are known already, so that only inner ones are made."""

        def reuse(at: FoldHead, val: Predictions) -> FoldFit:
            return FoldFit(
                val, self._inner(self._request(at, self.model), val) if self.inner[at.fold] else None
            )

        calls = [partial(reuse, at, val) for at, val in known.items()]
        return dict(zip(known, run_all(calls, self.setup.workers, partial(self._report, 0)), strict=True))

    @property
    def _total(self) -> int:
        return len(self.setup.folds) * len(self.setup.task.heads)

    def _report(self, earlier: int, done: int) -> None:
        self.setup.progress(self.stage, earlier + done, self._total)

    def _request(self, at: FoldHead, model: Model) -> FitRequest:
        head, fold = self.setup.task.heads[at.head], self.setup.folds[at.fold]
        threads = self.setup.workers // self._total
        return fit_request(self.setup, model, head, head.samples.at(fold.train), threads)

    def _fit(self, at: FoldHead, model: Model) -> FoldFit:
        start, request = time.perf_counter(), self._request(at, model)
        val = self.setup.task.heads[at.head].samples.at(self.setup.folds[at.fold].val)
        if stops_on_val(self.model):
            request = replace(request, val=val)
        members = fit_members(request)
        # A blend goes by its probabilities, even if pruning has left it one member.
        is_blend = len(members_of(self.model)) > 1

        def predict(samples: Samples) -> Predictions:
            values = [member.predict(samples.inputs) for member in members]
            decision = None if is_blend else voted_class(members[0], samples.inputs)
            return _predictions(request.outcome, samples, values, decision)

        predictions = predict(val)
        return FoldFit(
            predictions,
            self._inner(request, predictions) if self.inner[at.fold] else None,
            predict(request.train) if self.train else None,
            (unweighted(members) if is_blend else members[0]) if self.keep_models else None,
            _facts(request, members, val),
            time.perf_counter() - start,
        )

    def _inner(self, request: FitRequest, val: Predictions) -> Predictions:
        """No rows if the fold has too few to split."""
        found = inner_predictions(request)
        return val.no_rows() if found is None else _predictions(request.outcome, *found)


def fit_request(setup: Setup, model: Model, head: Head, train: Samples, threads: int) -> FitRequest:
    """The request to fit `model` to these rows of a head, under the run's seed, metric and gap."""
    threads = max(threads, 1) if len(train) >= MIN_THREADED_ROWS else 1
    config, task = setup.config, setup.task
    gap, kind = task.gap or config.splitter.gap, task.schema.kind
    return FitRequest(
        model, head.outcome, train, config.seed, setup.metric.statistic, gap, threads=threads, kind=kind
    )


def unweighted(members: tuple[Fitted, ...]) -> Average:
    """A blend whose weights are yet to be learned."""
    return Average(members, equal_weights(len(members)))


def _facts(request: FitRequest, members: Sequence[Fitted], val: Samples) -> list[Fact]:
    facts = [fact for member in members for fact in member.facts()]
    generated = [feature for name, features in facts if name == "generated" for feature in features]
    facts += [("generated_in_fold", generated)]
    facts += fitting_of(request.kind).val_facts(members, val)
    if request.spec.seeds > 1:
        facts += [("seeds_matter", seeds_matter(member, val.inputs)) for member in members]
    return facts


def _predictions(
    outcome: Outcome, samples: Samples, by_member: Sequence[np.ndarray], decision: np.ndarray | None = None
) -> Predictions:
    if not all(np.isfinite(values).all() for values in by_member):
        raise RunFailed(f"The model predicted missing or infinite values for {outcome.column!r}.")
    several = len(by_member) > 1
    return Predictions(
        outcome,
        samples.row,
        samples.y,
        mix(by_member, equal_weights(len(by_member))) if several else by_member[0],
        samples.weight,
        unit=resampling_units(samples) if len(samples) else None,
        decision=decision,
        scale=samples.scale,
        members=np.stack(by_member, axis=1) if several else None,
    )
