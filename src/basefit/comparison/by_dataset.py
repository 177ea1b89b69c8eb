"""Models across several tables: their scores on each, and their mean ranks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from basefit.comparison.entries import Entry
from basefit.comparison.result import DatasetScores, MeanRank
from basefit.comparison.settings import FEATURE_KEYS, Settings, differences, label_of, varying
from basefit.errors import encodable

MIN_FILLED = 0.5  # of the cells; with fewer, the runs were no grid of tables and models


def across_tables(groups: Sequence[Sequence[Entry]]) -> tuple[list[MeanRank], list[DatasetScores]]:
    """The mean ranks of the models that ran soundly on all tables, and every model's score on each."""
    usable = [[e for e in group if not np.isnan(e.score) and not e.errors] for group in groups]
    if sum(map(bool, usable)) < 2:
        return [], []
    grid = _grid(usable)
    contested = [group if len(group) > 1 else [] for group in usable]
    ranks = []
    if sum(map(bool, contested)) > 1:
        ranked = _grid(contested).dropna(axis=1)
        signs = [groups[number][0].sign for number in ranked.index]
        means = ranked.mul(signs, axis=0).rank(axis=1, ascending=False).mean().sort_values(kind="stable")
        ranks = [MeanRank(str(model), float(mean), len(ranked)) for model, mean in means.items()]
    is_grid = grid.shape[1] > 1 and grid.notna().mean(axis=None) > MIN_FILLED
    scores = [DatasetScores(number, row.dropna().to_dict()) for number, row in grid.iterrows()]
    return ranks if len(ranks) > 1 else [], scores if is_grid else []


def _grid(groups: Sequence[Sequence[Entry]]) -> pd.DataFrame:
    """The scores, tables by models. Runs that differ in no setting of the model are averaged."""
    entries = [(number, entry) for number, group in enumerate(groups) for entry in group]
    # Where a table's runs differ in their features, a model with other features is another contender.
    varied = [varied_features(group) for group in groups]
    models = differences([_model_settings(entry, varied[number]) for number, entry in entries])
    scores = pd.DataFrame(
        [
            (number, encodable(label_of(entry.model, differs)), entry.score)
            for (number, entry), differs in zip(entries, models, strict=True)
        ],
        columns=["table", "model", "score"],
    )
    return scores.pivot_table(index="table", columns="model", values="score")


def varied_features(entries: Sequence[Entry]) -> list[str]:
    return [key for key in varying([entry.settings for entry in entries]) if key.startswith(FEATURE_KEYS)]


def _model_settings(entry: Entry, more: Sequence[str]) -> Settings:
    return {
        k: value for k, value in entry.settings.items() if k.startswith(("model.", "tuning.")) or k in more
    }
