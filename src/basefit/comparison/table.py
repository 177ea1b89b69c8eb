"""One table of a comparison, and its order."""

from collections.abc import Mapping, Sequence

import numpy as np

from basefit.comparison.ablation import ablations
from basefit.comparison.by_dataset import varied_features
from basefit.comparison.contrasts import EQUIVALENCE_MARGIN
from basefit.comparison.entries import Entry, differing_traits
from basefit.comparison.ranking import Ranking, rank, recommend, selection_correction, sound_ranking
from basefit.comparison.result import Caveats, Pick, RankedRun, RankedTable, defined
from basefit.comparison.settings import (
    Settings,
    differences,
    known_key,
    label_of,
    number_in,
)
from basefit.comparison.validation_curve import validation_curve
from basefit.comparison.verdicts import revised_verdicts, stored_verdict
from basefit.decisions import DECISION, DEFAULT_RULE
from basefit.diagnosis import DIAGNOSIS
from basefit.errors import BasefitError

SORT_FIELDS = {"val": "rank", "train": "train", "gap": "gap", "time": "seconds", "created": "created"}


def ranked_table(entries: Sequence[Entry], first: Entry, max_resampled: int, pick: Pick) -> RankedTable:
    """Rank comparable entries, and recommend one. `first` is a run of the comparison's first table."""
    ranking = rank(entries)
    choice = sound_ranking(ranking)
    differing = differences([entry.settings for entry in ranking.entries])
    labels = {e: label_of(e.model, differs) for e, differs in zip(ranking.entries, differing, strict=True)}
    chosen, grounds = recommend(choice, pick, labels)
    corrected, selection = selection_correction(choice, max_resampled)
    best, revised = ranking.entries[0], revised_verdicts(choice)
    results = [member.result for entry in entries for member in entry.members]
    # A curve is drawn from stored scores, which are in each run's own metric.
    drawable = chosen and all(result.metric == best.metric_name for result in results)
    drawable = drawable and not varied_features(entries)
    leader = max(choice.entries[0].members, key=lambda member: best.sign * (member.result.scores.val or 0))
    apart = differing_traits(best, first)
    return RankedTable(
        metric=best.metric_name,
        greater_is_better=best.sign > 0,
        source=best.result.table.source,
        task=best.result.task,
        target=list(dict.fromkeys(head.column for head in best.result.heads)),
        rows=best.result.rows,
        split=best.result.split.description,
        recommended=chosen.run if chosen else None,
        pick=pick,
        margin=EQUIVALENCE_MARGIN,
        selection_corrected=corrected,
        selection=selection,
        differs=list(dict.fromkeys(key for differs in differing for key in differs)),
        runs=[_ranked_run(ranking, position, differs, revised) for position, differs in enumerate(differing)],
        validation_curve=validation_curve(results, leader.result.run) if drawable else None,
        ablations=ablations(entries),
        apart=["data"] if "data" in apart else apart,
        grounds=grounds,
        caveats=_caveats(ranking),
        looks={result.run: result.test_looks for result in results if result.test_opened},
    )


def _ranked_run(
    ranking: Ranking, position: int, differs: Settings, revised: Mapping[Entry, str]
) -> RankedRun:
    entry, lead = ranking.entries[position], ranking.against_best[position].as_difference()
    result, results = entry.result, [member.result for member in entry.members]
    in_run_metric, differs = entry.metric_name == result.metric, differs if result.has_model else {}
    seconds = [(run.timings or {}).get("fit", np.nan) for run in results]
    name, label = None if result.sweep else result.name, label_of(entry.model, differs)
    return RankedRun(
        run=entry.run,
        rank=position + 1,
        name=result.name,
        model=entry.model,
        label=f"{name}: {label}" if name and name != entry.model else label,
        differs=differs,
        train=defined(entry.train),
        val=defined(entry.val),
        val_corrected=entry.score if in_run_metric and result.scores.val_corrected is not None else None,
        interval=(defined(entry.interval[0]), defined(entry.interval[1])),
        gap=defined(entry.sign * (entry.train - entry.val)),
        relation=ranking.relation(position),
        standing=ranking.standing(position),
        difference=lead.difference,
        difference_interval=lead.difference_interval if position else (0.0, 0.0),
        p_value=lead.p_value,
        paired=lead.paired or not position,
        verdict=revised.get(entry) or stored_verdict(entry),
        provisional=any((diagnosis := run[DIAGNOSIS]) and diagnosis.provisional for run in results),
        errors=entry.errors,
        tuned=entry.tuned,
        external=not result.has_model,
        seconds=defined(float(np.mean(seconds))),
        created=result.created,
        test=defined(entry.test),
        val_test=defined(entry.sign * (entry.val - entry.test)),
        averaged=[run.run for run in results] if len(results) > 1 else [],
        git=result.git,
        own_verdict=stored_verdict(entry),
    )


def _at_default_threshold(entry: Entry) -> bool:
    result = entry.result
    if (
        not result.heads[0].outcome.is_binary
        or result.heads[0].threshold is not None
        or result.lacks_probabilities
    ):
        return False
    if (decision := result[DECISION]) and decision.rule != DEFAULT_RULE:
        return False
    if entry.metric_name == result.metric and "." in result.metric:  # the user's function may be out of reach
        return bool(decision and result.metric in decision.metrics)
    return entry.metric.uses_threshold


def _caveats(ranking: Ranking) -> Caveats:
    entries = ranking.entries
    scored = [i for i, entry in enumerate(entries) if not np.isnan(entry.score)]
    return Caveats(
        unscored=len(entries) - len(scored),
        at_default_threshold=sum(map(_at_default_threshold, entries)),
        unmeasured=sum(not ranking.against_best[i].measurable for i in scored[1:]),
        missing_folds=sum(bool(np.isnan(entries[i].folds).any()) for i in scored),
        mixed_time_order=len({entry.result.split.time_ordered for entry in entries}) > 1,
        tuned_in_other_metric=any(e.tuned and e.metric_name != e.result.metric for e in entries),
    )


def sort_runs(
    tables: Sequence[RankedTable], groups: Sequence[Sequence[Entry]], name: str, reverse: bool
) -> None:
    """Reorders each table's lines by a column or a config key. Ranks and relations stay."""
    if name in ("test", "val_test", "scores.test"):
        raise BasefitError(
            "Runs are never ordered by test score: that would make it a val set. Use --sort val"
        )
    settings = {entry.run: entry.settings for group in groups for entry in group}
    key = None if name in SORT_FIELDS else known_key(name, [*settings.values(), dict.fromkeys(SORT_FIELDS)])

    def place(run: RankedRun) -> tuple[int, float, str]:
        value = settings[run.run].get(key) if key else getattr(run, SORT_FIELDS[name])
        if (number := number_in(value)) is not None:
            return 0, number, ""
        return 1 if isinstance(value, str | bool | list) else 2, 0.0, str(value)

    for table in tables:
        table.runs.sort(key=place, reverse=reverse)
