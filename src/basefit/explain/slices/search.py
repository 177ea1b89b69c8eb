"""Where the model fails: the out-of-fold predictions, scored by the columns of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from basefit.data.names import resolve
from basefit.data.schema import POOLED, Schema
from basefit.data.table import Table
from basefit.decisions import threshold_note
from basefit.errors import BasefitError, listing
from basefit.evaluation.intervals import NAN
from basefit.evaluation.metrics import Metric, find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.rates import class_rates, estimate, mean_target
from basefit.explain.result import ClassRates, SliceScores, SliceTable
from basefit.explain.slices.slicing import Slicing, slice_column
from basefit.explain.slices.stack import Stack, stacked
from basefit.explain.slices.trailing import Shortfall, ShortfallTests, explained_share
from basefit.explain.slices.wording import slice_records
from basefit.runs.final_run import FinalRun
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.stored import StoredRun
from basefit.views.finalized import whose_predictions

MAX_SHOWN, MIN_SHOWN, MAX_CLASSES = 10, 5, 20
# A run's own search stays cheap: so many columns, of which a sample picks a few to test on all rows.
RUN_COLUMNS, RUN_PREDICTIONS, SHORTLIST = 60, 20_000, 3
# A column that is no feature and tells this much of the target is a leak, and slices as the target does.
TARGET_IN_DISGUISE = 0.7


@dataclass(frozen=True)
class Candidate:
    slicing: Slicing
    code: int
    tests: list[Shortfall]

    def order(self, tests: int) -> tuple[bool, float, float]:
        """Those that stand come first, and the clearest of them first of all."""
        return min((not own.stands(tests), own.p_value, -own.ratio) for own in self.tests)


@dataclass(frozen=True)
class SliceScorer:
    stack: Stack
    metric: Metric

    @cached_property
    def _tests(self) -> ShortfallTests:
        return ShortfallTests(self.stack, self.metric)

    def tested(self, slicing: Slicing) -> list[Candidate]:
        return [Candidate(slicing, code, own) for code, own in enumerate(self._tests.of(slicing.codes))]

    def scored(self, found: Candidate, tests: int, brief: bool = False) -> SliceScores:
        """`tests` is how many were made in all, which `worse` allows for. `brief` skips what it can."""
        inside = found.slicing.codes == found.code
        heads = self.stack.where(inside)
        score, interval = estimate(self.metric, heads)
        standing = [own for own in found.tests if own.stands(tests)]
        rest = self.metric.over(self.stack.where(~inside)) if standing or not brief else NAN
        cause = min(standing, key=lambda own: own.p_value, default=None)
        if cause and self.metric.sign * (score - rest) >= 0:
            # One wild row elsewhere can put the rest behind, so a slice with larger errors must lead clearly.
            ends = estimate(self.metric, self.stack.where(~inside))[1] if cause.kind == "errors" else (rest,)
            cause = None if all(self.metric.sign * (score - end) >= 0 for end in ends) else cause
        return SliceScores(
            column=found.slicing.column,
            value=found.slicing.names[found.code],
            rows=int(inside.sum()),
            score=score,
            interval=interval,
            worse=cause is not None,
            rest=rest,
            mean=mean_target(heads[0]) if len({p.outcome.column for p in heads}) == 1 else None,
            reason=cause.kind if cause else None,
            ratio=cause.ratio if cause else None,
            rates=() if brief else self._rates(heads),
        )

    def _rates(self, heads: Sequence[Predictions]) -> tuple[ClassRates, ...]:
        found = []
        for p, whole in zip(heads, self.stack.heads, strict=True):
            if not p.outcome.has_classes:
                continue
            positive = p.outcome.positive
            common = np.sort(np.argsort(-np.bincount(whole.y), kind="stable")[:MAX_CLASSES])
            for label in common if positive is None else [positive]:
                selected, recalled, false = class_rates(p, label)
                found.append(
                    ClassRates(p.outcome.column, p.outcome.names[label], *selected, *recalled, *false)
                )
        return tuple(found)


@dataclass(frozen=True)
class TableSlicer:
    """It reads only the rows that have an out-of-fold prediction, so never a sealed one."""

    table: Table
    schema: Schema | None
    scorer: SliceScorer

    def by(self, columns: Sequence[str]) -> SliceTable:
        """Every slice of these columns."""
        config, found = self.table.config, list[tuple[SliceScorer, Candidate]]()
        names = list(dict.fromkeys(resolve(name, self.table.frame.columns, "slice") for name in columns))
        for name in names:
            scorer = self.scorer
            if name == config.dataset.group:  # the question is then about these very groups
                scorer = replace(scorer, stack=scorer.stack.with_rows_as_units())
            own = scorer.tested(self._slicing(name))
            found += [(scorer, replace(s, tests=[]) if name in config.target_columns else s) for s in own]
        tests = sum(len(own.tests) for _, own in found)
        notes = tuple(
            f"{name!r} is the target. Errors differ by it in any model, so its slices are not tested."
            for name in names
            if name in config.target_columns
        )
        return self._table([scorer.scored(own, tests) for scorer, own in found], None, notes)

    def search(self) -> SliceTable:
        """The slices of any column that trail most."""
        found, leaks = self._tested(self._searchable())
        return self._worst(found, found, leaks, MAX_SHOWN)

    def brief_search(self, first: Sequence[str]) -> SliceTable:
        """As `search`, at a bounded cost. Of a wide table it takes the columns in `first` first."""
        searchable, stack = self._searchable(), self.scorer.stack
        columns = list(dict.fromkeys([*(name for name in first if name in searchable), *searchable]))
        share = RUN_PREDICTIONS / sum(len(p.y) for p in stack.heads)
        if share >= 1:
            found, leaks = self._tested(columns[:RUN_COLUMNS])
            return self._worst(found, found, leaks, MIN_SHOWN)
        sample = replace(self.scorer, stack=stack.sample(int(share * len(stack.rows)) + 1))
        tried, leaks = replace(self, scorer=sample)._tested(columns[:RUN_COLUMNS])
        shortlist = dict.fromkeys(own.slicing.column for own in sorted(tried, key=lambda own: own.order(1)))
        return self._worst(self._tested(list(shortlist)[:SHORTLIST])[0], tried, leaks, MIN_SHOWN)

    def _worst(
        self, found: list[Candidate], tried: list[Candidate], leaks: list[str], most: int
    ) -> SliceTable:
        tests = max(sum(len(own.tests) for own in each) for each in (found, tried))
        shown: list[SliceScores] = []
        for own in sorted(found, key=lambda own: own.order(tests))[: 4 * most]:
            stands = any(test.stands(tests) for test in own.tests)
            if sum(s.worse for s in shown) >= most or (not stands and len(shown) >= MIN_SHOWN):
                break
            scores = self.scorer.scored(own, tests)
            if scores.worse or self.scorer.metric.sign * ((scores.score or 0) - (scores.rest or 0)) < 0:
                shown.append(scores)
        shown.sort(key=lambda own: not own.worse)
        notes = (f"Not searched, as they all but give the target: {listing(map(repr, leaks))}.",)
        columns = len({own.slicing.column for own in tried})
        return self._table(shown[:most], columns, notes * bool(leaks))

    def _table(self, slices: list[SliceScores], searched: int | None, notes: tuple[str, ...]) -> SliceTable:
        metric, stack = self.scorer.metric, self.scorer.stack
        overall = metric.over(stack.heads)
        return SliceTable(
            metric.name, metric.greater_is_better, len(stack.rows), overall, searched, tuple(slices), notes
        )

    def _searchable(self) -> list[str]:
        config = self.table.config
        skipped = {*config.target_columns, config.dataset.id, config.dataset.group, *config.dataset.text}
        if self.schema:
            skipped |= {name for name, own in self.schema.types.items() if own.kind == "text"}
            skipped |= {name for name, why in self.schema.excluded.items() if why == "identifier"}
        return [name for name in self.table.frame if name not in skipped]

    def _tested(self, columns: Sequence[str]) -> tuple[list[Candidate], list[str]]:
        """The slices that could be tested, and the columns that were left out as leaks."""
        found, leaks = [], []
        for name in columns:
            slicing = self._slicing(name)
            if self._gives_the_target(slicing):
                leaks.append(name)
            elif slicing.names != (POOLED,):
                found += [own for own in self.scorer.tested(slicing) if own.tests]
        return found, leaks

    def _gives_the_target(self, slicing: Slicing) -> bool:
        dataset, stack = self.table.config.dataset, self.scorer.stack
        if slicing.column in (dataset.time, *dataset.series, *(self.schema.types if self.schema else ())):
            return False
        return any(
            explained_share(rankdata(p.y), slicing.codes[at]) > TARGET_IN_DISGUISE
            for p, at in zip(stack.heads, stack.places, strict=True)
        )

    def _slicing(self, name: str) -> Slicing:
        values = self.table.frame[name].iloc[self.scorer.stack.rows]
        return slice_column(name, values, self.table.config.dataset, self.schema)


def slice_run(folder: RunFolder, columns: Sequence[str], metric: str | None = None) -> SliceTable:
    """A stored run's scores by these columns; with none, the slices that trail most."""
    chosen = _metric(folder, metric)
    scorer = SliceScorer(stacked(stored_predictions(folder), chosen), chosen)
    table = StoredRun(folder).table
    slicer = TableSlicer(table, table.stored, scorer)
    found = slicer.by(columns) if columns else slicer.search()
    if note := threshold_note(
        folder.finished, [chosen.name, "the rates"] if chosen.uses_threshold else ["Each rate"]
    ):
        found.notes += (note,)
    if isinstance(result := folder.finished, FinalRun):
        found.notes += (whose_predictions(result.final),)
    return found


def slices_frame(folder: RunFolder, columns: Sequence[str], metric: str | None = None) -> pd.DataFrame:
    """`slice_run` with a row a slice. `attrs` holds the metric's name and the notes."""
    found = slice_run(folder, columns, metric)
    frame = pd.DataFrame(
        slice_records(found), columns=None if found.slices else SliceScores.__struct_fields__
    )
    frame.attrs = {"metric": found.metric, "notes": list(found.notes)}
    return frame


def _metric(folder: RunFolder, name: str | None) -> Metric:
    result = folder.finished
    is_own = name in (None, result.metric)
    direction = result.config.evaluation.greater_is_better if is_own else None
    metric = find_metric(
        name or result.metric, result.heads[0].outcome, direction, result.config.evaluation.costs
    )
    if is_own:
        metric.check_unchanged(result.user_code.metric, result.run)
    if result.lacks_probabilities and not metric.uses_threshold:
        raise BasefitError(
            f"{result.run} holds labels alone, and {metric.name} needs probabilities. "
            "Choose a metric of labels, such as accuracy."
        )
    return metric
