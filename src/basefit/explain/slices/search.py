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
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.rates import class_rates, estimate, mean_target
from basefit.explain.result import ClassRates, SliceScores, SliceTable
from basefit.explain.slices.out_of_fold import OutOfFoldRows, out_of_fold_rows
from basefit.explain.slices.significance import SliceTest, SliceTester, explained_share
from basefit.explain.slices.slicing import Slicing, slice_column
from basefit.explain.slices.wording import slice_records, typical_errors_note
from basefit.runs.final_run import FinalRun
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.stored import StoredRun
from basefit.views.finalized import whose_predictions

MAX_SHOWN, MIN_SHOWN, MAX_CLASSES = 10, 5, 20
# A run's own search stays cheap: so many columns, of which a sample picks a few to test on all rows.
MAX_BRIEF_COLUMNS, MAX_BRIEF_PREDICTIONS, SHORTLIST_COLUMNS = 60, 20_000, 3
# A column that is no feature and tells this much of the target is a leak, and slices as the target does.
MAX_TARGET_EXPLAINED = 0.7


@dataclass(frozen=True)
class CandidateSlice:
    """One slice of a column, with its tests."""

    slicing: Slicing
    code: int
    tests: list[SliceTest]

    def order(self, tests: int) -> tuple[bool, float, float]:
        """A sort key: significant slices first, and then by p-value."""
        return min((not test.is_significant(tests), test.p_value, -test.ratio) for test in self.tests)


@dataclass(frozen=True)
class SliceScorer:
    """Tests and scores slices of the out-of-fold rows."""

    oof: OutOfFoldRows
    metric: Metric

    @cached_property
    def _tester(self) -> SliceTester:
        return SliceTester(self.oof, self.metric)

    def tested(self, slicing: Slicing) -> list[CandidateSlice]:
        return [
            CandidateSlice(slicing, code, tests) for code, tests in enumerate(self._tester.of(slicing.codes))
        ]

    def scored(self, candidate: CandidateSlice, tests: int, brief: bool = False) -> SliceScores:
        """A slice's scores. It is `worse` if a test is significant and its score also trails the rest.

        `tests` is how many were made in all. `brief` skips the rates, and the rest's score where it can.
        """
        inside = candidate.slicing.codes == candidate.code
        heads = self.oof.where(inside)
        score, interval = estimate(self.metric, heads)
        significant = [test for test in candidate.tests if test.is_significant(tests)]
        rest = self.metric.over(self.oof.where(~inside)) if significant or not brief else NAN
        cause = min(significant, key=lambda test: test.p_value, default=None)
        ratio = cause.ratio if cause else None
        if cause and self.metric.sign * (score - rest) >= 0:
            # A few large errors elsewhere can put the rest behind. The ratio then stays, for a note.
            ratio = ratio if cause.kind == "errors" else None
            cause = None
        return SliceScores(
            column=candidate.slicing.column,
            value=candidate.slicing.names[candidate.code],
            rows=int(inside.sum()),
            score=score,
            interval=interval,
            worse=cause is not None,
            rest=rest,
            mean=mean_target(heads[0]) if len({p.outcome.column for p in heads}) == 1 else None,
            reason=cause.kind if cause else None,
            ratio=ratio,
            rates=() if brief else self._rates(heads),
        )

    def _rates(self, heads: Sequence[Predictions]) -> tuple[ClassRates, ...]:
        rates = []
        for p, whole in zip(heads, self.oof.heads, strict=True):
            if not p.outcome.has_classes:
                continue
            positive = p.outcome.positive
            common = np.sort(np.argsort(-np.bincount(whole.y), kind="stable")[:MAX_CLASSES])
            for label in common if positive is None else [positive]:
                selected, recalled, false = class_rates(p, label)
                rates.append(
                    ClassRates(p.outcome.column, p.outcome.names[label], *selected, *recalled, *false)
                )
        return tuple(rates)


@dataclass(frozen=True)
class TableSlicer:
    """Slices a table by named columns, or searches it for the worst slices.

    It reads only the rows that have an out-of-fold prediction, so never a sealed one.
    """

    table: Table
    schema: Schema | None
    scorer: SliceScorer

    def by(self, columns: Sequence[str]) -> SliceTable:
        """Every slice of these columns."""
        config, candidates = self.table.config, list[tuple[SliceScorer, CandidateSlice]]()
        names = list(dict.fromkeys(resolve(name, self.table.frame.columns, "slice") for name in columns))
        for name in names:
            scorer = self.scorer
            if name == config.dataset.group:  # the question is then about these very groups
                scorer = replace(scorer, oof=scorer.oof.with_rows_as_units())
            tested = scorer.tested(self._slicing(name))
            candidates += [
                (scorer, replace(s, tests=[]) if name in config.target_columns else s) for s in tested
            ]
        tests = sum(len(candidate.tests) for _, candidate in candidates)
        notes = tuple(
            f"{name!r} is the target. Errors differ by it in any model, so its slices are not tested."
            for name in names
            if name in config.target_columns
        )
        slices = [scorer.scored(candidate, tests) for scorer, candidate in candidates]
        return self._table(slices, None, notes + typical_errors_note(slices))

    def search(self) -> SliceTable:
        """The slices of any column that trail most."""
        candidates, leaks = self._tested(self._searchable())
        return self._worst(candidates, candidates, leaks, MAX_SHOWN)

    def brief_search(self, first: Sequence[str]) -> SliceTable:
        """As `search`, at a bounded cost. Of a wide table it takes the columns in `first` first."""
        searchable, oof = self._searchable(), self.scorer.oof
        columns = list(dict.fromkeys([*(name for name in first if name in searchable), *searchable]))
        share = MAX_BRIEF_PREDICTIONS / sum(len(p.y) for p in oof.heads)
        if share >= 1:
            candidates, leaks = self._tested(columns[:MAX_BRIEF_COLUMNS])
            return self._worst(candidates, candidates, leaks, MIN_SHOWN)
        sample = replace(self.scorer, oof=oof.sample(int(share * len(oof.rows)) + 1))
        tried, leaks = replace(self, scorer=sample)._tested(columns[:MAX_BRIEF_COLUMNS])
        shortlist = dict.fromkeys(c.slicing.column for c in sorted(tried, key=lambda c: c.order(1)))
        return self._worst(self._tested(list(shortlist)[:SHORTLIST_COLUMNS])[0], tried, leaks, MIN_SHOWN)

    def _worst(
        self, candidates: list[CandidateSlice], tried: list[CandidateSlice], leaks: list[str], max_shown: int
    ) -> SliceTable:
        tests = max(sum(len(candidate.tests) for candidate in each) for each in (candidates, tried))
        shown: list[SliceScores] = []
        others: list[SliceScores] = []
        for candidate in sorted(candidates, key=lambda candidate: candidate.order(tests))[: 4 * max_shown]:
            significant = any(test.is_significant(tests) for test in candidate.tests)
            if sum(s.worse for s in shown) >= max_shown or (not significant and len(shown) >= MIN_SHOWN):
                break
            scores = self.scorer.scored(candidate, tests)
            (shown if scores.worse or self._lead(scores) < 0 else others).append(scores)
        # A p-value says how sure a gap is, and not how wide.
        shown.sort(key=lambda scores: (not scores.worse, self._lead(scores) if scores.worse else 0))
        notes = (f"Not searched, as they all but give the target: {listing(map(repr, leaks))}.",)
        columns = len({candidate.slicing.column for candidate in tried})
        return self._table(shown[:max_shown], columns, notes * bool(leaks) + typical_errors_note(others))

    def _lead(self, scores: SliceScores) -> float:
        """How far a slice's score is ahead of the rest's; 0 where either is undefined."""
        return float(np.nan_to_num(self.scorer.metric.sign * ((scores.score or 0) - (scores.rest or 0))))

    def _table(self, slices: list[SliceScores], searched: int | None, notes: tuple[str, ...]) -> SliceTable:
        metric, oof = self.scorer.metric, self.scorer.oof
        overall = metric.over(oof.heads)
        return SliceTable(
            metric.name, metric.greater_is_better, len(oof.rows), overall, searched, tuple(slices), notes
        )

    def _searchable(self) -> list[str]:
        config = self.table.config
        skipped = {
            *config.target_columns,
            *config.dataset.id_columns,
            config.dataset.group,
            *config.dataset.text,
        }
        if self.schema:
            skipped |= {name for name, type_ in self.schema.types.items() if type_.kind == "text"}
            skipped |= {name for name, why in self.schema.excluded.items() if why == "identifier"}
        return [name for name in self.table.frame if name not in skipped]

    def _tested(self, columns: Sequence[str]) -> tuple[list[CandidateSlice], list[str]]:
        """The slices that could be tested, and the columns that were left out as leaks."""
        candidates, leaks = [], []
        for name in columns:
            slicing = self._slicing(name)
            if self._leaks_target(slicing):
                leaks.append(name)
            elif slicing.names != (POOLED,):
                candidates += [candidate for candidate in self.scorer.tested(slicing) if candidate.tests]
        return candidates, leaks

    def _leaks_target(self, slicing: Slicing) -> bool:
        dataset, oof = self.table.config.dataset, self.scorer.oof
        if slicing.column in (dataset.time, *dataset.series, *(self.schema.types if self.schema else ())):
            return False
        return any(
            explained_share(rankdata(p.y), slicing.codes[at]) > MAX_TARGET_EXPLAINED
            for p, at in zip(oof.heads, oof.places, strict=True)
        )

    def _slicing(self, name: str) -> Slicing:
        values = self.table.frame[name].iloc[self.scorer.oof.rows]
        return slice_column(name, values, self.table.config.dataset, self.schema)


def slice_run(folder: RunFolder, columns: Sequence[str], metric: str | None = None) -> SliceTable:
    """A stored run's scores by these columns; with none, the slices that trail most."""
    chosen = _metric(folder, metric)
    scorer = SliceScorer(out_of_fold_rows(stored_predictions(folder), chosen), chosen)
    table = StoredRun(folder).table
    slicer = TableSlicer(table, table.stored, scorer)
    sliced = slicer.by(columns) if columns else slicer.search()
    if note := threshold_note(
        folder.finished, [chosen.name, "the rates"] if chosen.uses_threshold else ["Each rate"]
    ):
        sliced.notes += (note,)
    if isinstance(result := folder.finished, FinalRun):
        sliced.notes += (whose_predictions(result.final),)
    return sliced


def slices_frame(sliced: SliceTable) -> pd.DataFrame:
    """A row for each slice. `attrs` holds the metric's name and the notes."""
    frame = pd.DataFrame(
        slice_records(sliced), columns=None if sliced.slices else SliceScores.__struct_fields__
    )
    frame.attrs = {"metric": sliced.metric, "notes": list(sliced.notes)}
    return frame


def _metric(folder: RunFolder, name: str | None) -> Metric:
    result = folder.finished
    is_run_metric = name in (None, result.metric)
    direction = result.config.evaluation.greater_is_better if is_run_metric else None
    metric = find_metric(
        name or result.metric, result.heads[0].outcome, direction, result.config.evaluation.costs
    )
    if is_run_metric:
        metric.check_unchanged(result.user_code.metric, result.run)
    if result.lacks_probabilities and not metric.uses_threshold:
        raise BasefitError(
            f"{result.run} holds labels alone, and {metric.name} needs probabilities. "
            "Choose a metric of labels, such as accuracy."
        )
    return metric
