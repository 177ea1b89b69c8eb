"""Out-of-fold predictions, to `oof.parquet` and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError
from basefit.evaluation.predictions import Predictions
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult

OPTIONAL_COLUMNS = ("weight", "unit", "threshold", "scale")


def labelled(outcome: Outcome, answers: np.ndarray) -> np.ndarray:
    """Numbers as they are, and class indices as the user's labels."""
    return np.array(outcome.classes)[answers] if outcome.has_classes else answers


def oof_frame(result: RunResult, folds: Sequence[Sequence[Predictions]]) -> pd.DataFrame:
    """The table of `oof.parquet`: a row for each val row of each fold and head."""
    label_types = {np.array(p.outcome.classes).dtype.kind for p in folds[0]}
    kind, parts = result.kind, []
    for fold, heads in enumerate(folds):
        for head, p in zip(result.heads, heads, strict=True):
            part: dict[str, Any] = {"row": p.row, "fold": fold}
            for column, answers in (("y", p.y), ("prediction", p.decided)):
                labels = labelled(p.outcome, answers)
                # One Parquet column holds one type, whatever each output's labels are.
                part[column] = labels.astype(str) if len(label_types) > 1 else labels
            part |= {f"proba_{label}": p.values[:, i] for i, label in enumerate(p.outcome.names)}
            if kind.head_noun:
                part[kind.head_noun] = int(head.name) if kind.needs_history else head.name
            part |= {
                column: getattr(p, column) for column in OPTIONAL_COLUMNS if getattr(p, column) is not None
            }
            parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def stored_predictions(folder: RunFolder) -> list[list[Predictions]]:
    """A finished run's val predictions, by fold and then by head."""
    result, frame, by_head = folder.finished, folder.oof(), []
    try:
        fold_of = frame["fold"].to_numpy()
        if len(np.unique(fold_of)) != len(result.folds):
            raise KeyError("some folds")
        for head in result.heads:
            of_head = np.ones(len(frame), bool)
            if column := result.kind.head_noun:
                of_head = (frame[column].astype(str) == head.name).to_numpy()
            whole = _predictions(frame, head.outcome)
            by_head.append([whole.take(np.flatnonzero(of_head & (fold_of == f.fold))) for f in result.folds])
    except KeyError as error:
        raise BasefitError(
            f"{folder.file('oof.parquet')} is damaged: it lacks {error.args[0]}. Run it again."
        ) from None
    return [list(heads) for heads in zip(*by_head, strict=True)]


def _predictions(frame: pd.DataFrame, outcome: Outcome) -> Predictions:
    optional = {column: frame[column].to_numpy() for column in OPTIONAL_COLUMNS if column in frame}
    y, values = frame["y"].to_numpy(), frame["prediction"].to_numpy()
    if outcome.has_classes:
        labels = pd.Index(outcome.names if y.dtype == object else outcome.classes)
        y, decision = labels.get_indexer(y), labels.get_indexer(values)
        values = np.column_stack([frame[f"proba_{name}"].to_numpy() for name in outcome.names])
        if "threshold" not in optional and ((decision >= 0) & (decision != values.argmax(axis=1))).any():
            optional["decision"] = decision
    return Predictions(outcome, frame["row"].to_numpy(), y, values, **optional)
