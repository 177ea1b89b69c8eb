"""One table of a comparison as plain values, its order, and ranks across tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from basefit.comparison.entries import Entry
from basefit.comparison.ranking import Ranking, rank, recommend, selection_correction, sound_ranking
from basefit.comparison.settings import Settings, differences, known_key, label_of, number_in
from basefit.errors import BasefitError, count, encodable

SORT_FIELDS = {"val": "rank", "train": "train", "gap": "gap", "time": "seconds", "created": "created"}


def table_document(entries: Sequence[Entry], most_resampled: int) -> dict[str, Any]:
    ranking = rank(entries)
    choice = sound_ranking(ranking)
    chosen, reason = recommend(ranking, choice)
    corrected, selection = selection_correction(choice, most_resampled)
    best = ranking.entries[0]
    differing = differences([entry.settings for entry in ranking.entries])
    runs = [_run_document(ranking, position, differs) for position, differs in enumerate(differing)]
    return {
        "metric": best.metric_name,
        "greater_is_better": best.sign > 0,
        "source": best.result["table"].get("source"),
        "task": best.result["task"],
        "target": list(dict.fromkeys(head["column"] for head in best.result["heads"])),
        "rows": best.result["rows"],
        "split": best.result["split"].get("description"),
        "recommended": chosen.run if chosen else None,
        "reason": reason,
        "selection_corrected": corrected,
        "selection": selection,
        "differs": list(dict.fromkeys(key for differs in differing for key in differs)),
        "runs": runs,
        "notes": _notes(ranking, selection),
    }


def _run_document(ranking: Ranking, position: int, differs: Settings) -> dict[str, Any]:
    entry, contrast = ranking.entries[position], ranking.against_best[position]
    result, lead = entry.result, contrast.lead
    own_metric = entry.metric_name == result["metric"]
    results = [member.folder.result for member in entry.members]
    seconds: list[Any] = [(own.get("timings") or {}).get("fit") for own in results]
    verdicts = {own.get("verdict") for own in results}
    name = result.get("name") if not result.get("sweep") else None
    label = label_of(entry.model, {} if result.get("external") else differs)
    return {
        "run": entry.run,
        "rank": position + 1,
        "name": result.get("name"),
        "model": entry.model,
        "label": f"{name}: {label}" if name and name != entry.model else label,
        "differs": {} if result.get("external") else differs,
        "train": entry.train,
        "val": entry.val,
        "val_corrected": entry.score if own_metric and "val_corrected" in _known(result["scores"]) else None,
        "interval": entry.interval,
        "gap": entry.sign * (entry.train - entry.val),
        "relation": ranking.relation(position),
        "difference": lead.mean,
        "difference_interval": lead.interval() if position else (0.0, 0.0),
        "p_value": contrast.p_value,
        "paired": contrast.paired or not position,
        "verdict": result.get("verdict") if own_metric and len(verdicts) == 1 else None,
        "provisional": any((own.get("diagnosis") or {}).get("provisional") for own in results),
        "errors": entry.errors,
        "tuned": entry.tuned,
        "external": bool(result.get("external")),
        "seconds": None if None in seconds else float(np.mean(seconds)),
        "created": result.get("created"),
        "test": entry.test,
        "val_test": entry.sign * (entry.val - entry.test),
        "averaged": [own["run"] for own in results] if len(results) > 1 else [],
    }


def _known(scores: dict[str, Any]) -> set[str]:
    return {name for name, value in scores.items() if value is not None}


def _notes(ranking: Ranking, selection: dict[str, Any]) -> list[str]:
    notes, entries = [], ranking.entries
    scored = [i for i, entry in enumerate(entries) if not np.isnan(entry.score)]
    if unscored := len(entries) - len(scored):
        notes.append(f"{count(unscored, 'run')} with no defined val score come last.")
    if unmeasured := sum(not ranking.against_best[i].measurable for i in scored[1:]):
        notes.append(
            f"For {count(unmeasured, 'run')} the noise cannot be measured: a tie there says nothing."
        )
    if partial := sum(bool(np.isnan(entries[i].folds).any()) for i in scored):
        notes.append(
            f"{count(partial, 'run')} lack a score on some folds; differences use the folds in common."
        )
    if len({bool(entry.result["split"].get("time_ordered")) for entry in entries}) > 1:
        notes.append("Some runs use time-ordered folds and some do not; shuffled folds tend to score higher.")
    if any(entry.tuned and entry.metric_name != entry.result["metric"] for entry in entries):
        notes.append("Tuned runs are corrected in their own metric alone, so here they may look too good.")
    if "skipped" in selection:
        notes.append(f"The best score is not corrected for the pick: {selection['skipped']}")
    elif selection["runs"] < selection["of"]:
        notes.append(
            f"The correction for the pick uses the best {selection['runs']:,} of {selection['of']:,} "
            "contenders, so it is still a little optimistic."
        )
    return notes


def sort_runs(
    tables: Sequence[dict[str, Any]], groups: Sequence[Sequence[Entry]], name: str, reverse: bool
) -> None:
    """Reorders each table's lines by a column or a config key. Ranks and relations stay."""
    if name in ("test", "val_test", "scores.test"):
        raise BasefitError(
            "Runs are never ordered by test score: that would make it a val set. Use --sort val"
        )
    settings = {entry.run: entry.settings for group in groups for entry in group}
    key = None if name in SORT_FIELDS else known_key(name, [*settings.values(), dict.fromkeys(SORT_FIELDS)])

    def place(run: dict[str, Any]) -> tuple[int, float, str]:
        value = settings[run["run"]].get(key) if key else run[SORT_FIELDS[name]]
        if (number := number_in(value)) is not None:
            return 0, number, ""
        return 1 if isinstance(value, str | bool | list) else 2, 0.0, str(value)

    for table in tables:
        table["runs"].sort(key=place, reverse=reverse)


def mean_ranks(groups: Sequence[Sequence[Entry]]) -> list[dict[str, Any]]:
    """Each model's mean rank over the tables, among the models that ran soundly on all of them."""
    usable = [[e for e in group if not np.isnan(e.score) and not e.errors] for group in groups]
    entries = [(number, entry) for number, group in enumerate(usable) if len(group) > 1 for entry in group]
    models = differences([_model_settings(entry) for _, entry in entries])
    scores = pd.DataFrame(
        [
            (number, encodable(label_of(entry.model, differs)), entry.sign * entry.score)
            for (number, entry), differs in zip(entries, models, strict=True)
        ],
        columns=["table", "model", "score"],
    )
    if scores["table"].nunique() < 2:
        return []
    grid = scores.pivot_table(index="table", columns="model", values="score").dropna(axis=1)
    if len(grid.columns) < 2:
        return []
    ranks = grid.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    return [{"model": model, "mean_rank": mean, "tables": len(grid)} for model, mean in ranks.items()]


def _model_settings(entry: Entry) -> Settings:
    return {key: value for key, value in entry.settings.items() if key.startswith(("model.", "tuning."))}
