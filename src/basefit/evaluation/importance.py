"""The importance that the fold models report, under the user's column names."""

import pandas as pd

from basefit.evaluation.crossval import CrossValidation, FoldResult
from basefit.evaluation.setup import Setup


def importance_table(setup: Setup, cv: CrossValidation) -> pd.DataFrame | None:
    """Shares that sum to one, largest first, with their spread over folds (0 for one fold).

    None if the models were not kept, or have no importance of their own.
    """
    sources = setup.task.schema.sources
    folds = [shares for fold in cv.folds if (shares := _fold_shares(fold, sources))]
    if not folds:
        return None
    features = dict.fromkeys(sources.get(name, name) for head in setup.task.heads for name in head.samples.X)
    table = pd.DataFrame(folds).reindex(columns=list(features)).fillna(0.0)
    summary = pd.DataFrame({"importance": table.mean(), "std": table.std().fillna(0.0)})
    summary = summary.reset_index(names="feature")
    return summary.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _fold_shares(fold: FoldResult, sources: dict[str, str]) -> dict[str, float]:
    heads = [shares for model in fold.models if (shares := model.importance())]
    totals: dict[str, float] = {}
    for shares in heads:
        for name, share in shares.items():
            source = sources.get(name, name)
            totals[source] = totals.get(source, 0) + share / len(heads)
    return totals
