"""A stored run as it would read under another metric or other costs. Its model and threshold stay."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from basefit.decisions import DECISION
from basefit.errors import BasefitError
from basefit.evaluation.costs import COST
from basefit.evaluation.intervals import mean_defined, score_interval
from basefit.evaluation.metrics import find_metric
from basefit.runs.oof import stored_predictions
from basefit.runs.references import fit_references
from basefit.runs.stored import StoredRun


def under_metric(stored: StoredRun, name: str | None, costs: Mapping[str, Any] | None) -> StoredRun:
    """The run with val scored again from its stored predictions. Costs alone ask for the metric `cost`."""
    setup, result = stored.setup, stored.folder.finished
    if costs and name not in (None, COST):
        raise BasefitError(
            f"Costs are scored by the metric {COST}, and not by {name}. Give one or the other."
        )
    name, asked = name or (COST if costs else result.metric), setup.config.evaluation
    if name == result.metric and (not costs or costs == asked.costs):
        return stored
    asked = replace(asked, metric=name, greater_is_better=None, goal=None, costs=dict(costs or asked.costs))
    metric = find_metric(name, setup.task.heads[0].outcome, costs=asked.costs)
    setup = replace(setup, config=replace(setup.config, evaluation=asked), metric=metric)
    val, dummy = stored_predictions(stored.folder), fit_references(setup, ("dummy",), train=False)["dummy"]
    scores = structs.replace(
        result.scores,
        val=mean_defined([metric.over(heads) for heads in val]),
        dummy=mean_defined(dummy.val_scores(metric)),
        val_corrected=None,
    )
    result = structs.replace(
        result,
        metric=metric.name,
        greater_is_better=metric.greater_is_better,
        scores=scores,
        interval=score_interval(metric, val, setup.val_over_train),
        # What the threshold saved on val was counted in the run's own costs.
        parts={key: part for key, part in result.parts.items() if not (costs and key == DECISION.name)},
    )
    other = StoredRun(stored.folder.holding(result), stored.progress)
    vars(other).update(table=stored.table, parts=stored.parts, seal=stored.seal, setup=setup)
    return other
