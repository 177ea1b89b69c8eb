"""Reading another tool's predictions, and checking them against a run's folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.kind import kind_named
from basefit.data.outcome import Outcome
from basefit.data.reading.decimal import with_file_decimal
from basefit.data.reading.plain import as_numbers
from basefit.data.reading.source import read_rows
from basefit.data.values.labels import as_text, label_key
from basefit.errors import BasefitError, count, listing
from basefit.evaluation.predictions import Predictions

Folds = Sequence[Sequence[Predictions]]
# Probabilities that were rounded for a file may miss a sum of 1 by this much, for each class.
TOLERANCE = 0.005


@dataclass(frozen=True)
class ExternalPredictions:
    """Another tool's val predictions, by fold and head, with notes on how they were read."""

    folds: list[tuple[Predictions, ...]]
    labels_only: bool
    notes: tuple[str, ...]


def read_predictions(
    file: Path, task: str, names: Sequence[str], like: Folds, splits: pd.DataFrame
) -> ExternalPredictions:
    """The file's predictions for exactly the rows of `like`, which has the truth of each fold and head."""
    rows, _ = with_file_decimal(read_rows(file, Dataset(), ("row",)), set())
    notes = [note.text for note in rows.notes]
    try:
        frame = _with_folds(rows.frame, splits)
        by_head, labels_only = [], False
        for index, name in enumerate(names):
            lines = _of_head(frame, kind_named(task).head_noun, name, len(names))
            folds = [heads[index] for heads in like]
            predictions, labels, head_notes = _head(_aligned(lines, folds), folds)
            by_head.append(predictions)
            labels_only, notes = labels_only or labels, notes + head_notes
    except BasefitError as refusal:
        raise BasefitError(f"{file}: {refusal}") from None
    return ExternalPredictions(list(zip(*by_head, strict=True)), labels_only, tuple(dict.fromkeys(notes)))


def _with_folds(frame: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """The lines that hold a prediction, each with a row and a fold in which that row is val."""
    predicted = [name for name in frame if name == "prediction" or name.startswith("proba_")]
    if "row" not in frame or not predicted:
        raise BasefitError(
            "it needs the columns row, fold, and prediction or proba_CLASS, as in a run's oof.parquet. "
            f"It has: {listing(frame, 12)}."
        )
    frame = frame.assign(**{name: as_numbers(frame[name]) for name in predicted if name != "prediction"})
    frame = frame.dropna(how="all", subset=predicted)
    parts = splits.set_index("row").filter(like="fold_").astype(str)
    in_val = parts.to_numpy() == "val"
    row = _numbers(frame["row"], "row")
    position = parts.index.get_indexer(row)
    if (position < 0).any():
        raise BasefitError(f"row {row[position < 0][0]:g} is not in splits.parquet, whose rows count from 0.")
    if "fold" in frame:
        fold = _numbers(as_text(frame["fold"]).str.removeprefix("fold_"), "fold")
        if len(unknown := np.setdiff1d(fold, range(in_val.shape[1]))):
            raise BasefitError(
                f"there is no fold {unknown[0]:g}. The run has folds 0 to {in_val.shape[1] - 1}."
            )
    elif in_val.sum(axis=1).max() > 1:
        raise BasefitError("it needs a column fold, since the run has rows in the val set of several folds.")
    else:
        fold = in_val.argmax(axis=1)[position]
    fold = fold.astype(int)
    if len(outside := np.flatnonzero(~in_val[position, fold])):
        first = outside[0]
        raise BasefitError(
            f"it has {count(len(outside), 'prediction')} outside the val sets: row {row[first]:.0f} is "
            f"{parts.iat[position[first], fold[first]]} in fold {fold[first]}. Fit on each fold's train rows "
            "in the run's splits.parquet, and predict its val rows alone."
        )
    return frame.assign(row=row.astype(int), fold=fold)


def _of_head(frame: pd.DataFrame, column: str | None, name: str, heads: int) -> pd.DataFrame:
    if column is None or (column not in frame and heads == 1):
        return frame
    if column not in frame:
        raise BasefitError(f"it needs a column {column}, since each row has {heads} values to predict.")
    lines = frame[as_text(frame[column]) == name]
    if lines.empty:
        raise BasefitError(f"it has no prediction whose {column} is {name}.")
    return lines.dropna(axis=1, how="all")


def _aligned(frame: pd.DataFrame, folds: Sequence[Predictions]) -> pd.DataFrame:
    """One line for each val row, fold after fold."""
    frame = frame.set_index(["fold", "row"])
    if frame.index.has_duplicates:
        fold, row = frame.index[frame.index.duplicated()][0]
        raise BasefitError(f"row {row} is predicted twice in fold {fold}. Keep one prediction.")
    numbers = np.repeat(range(len(folds)), [len(p.row) for p in folds])
    wanted = pd.MultiIndex.from_arrays([numbers, np.concatenate([p.row for p in folds])])
    if len(missing := wanted.difference(frame.index)):
        raise BasefitError(
            f"it lacks {count(len(missing), 'prediction')}, such as row {missing[0][1]} in fold "
            f"{missing[0][0]}. Every val row needs one, or the scores would not be comparable."
        )
    return frame.reindex(wanted)


def _head(frame: pd.DataFrame, folds: Sequence[Predictions]) -> tuple[list[Predictions], bool, list[str]]:
    """The predictions by fold, whether they are bare labels, and notes on how they were read."""
    outcome, notes = folds[0].outcome, list[str]()
    if "y" in frame:
        _check_truth(frame["y"], np.concatenate([p.y for p in folds]), outcome)
    labels_only, thresholds = False, None
    if not outcome.has_classes:
        if "prediction" not in frame:
            raise BasefitError(f"it needs a column prediction, since {outcome.column!r} is a number.")
        values = _numbers(frame["prediction"], "prediction")
    elif any(name.startswith("proba_") for name in frame):
        values = _probabilities(frame, outcome)
        if "prediction" in frame:
            thresholds, notes = _thresholds_for_labels(
                values, _classes(frame["prediction"], outcome), outcome
            )
    elif outcome.positive is not None and _are_probabilities(frame["prediction"], outcome):
        positive = outcome.names[outcome.positive]
        values = _probabilities(frame[["prediction"]].set_axis([f"proba_{positive}"], axis=1), outcome)
        notes = [f"prediction is read as the probability of the positive class, {positive}."]
    else:
        values, labels_only = np.eye(len(outcome.classes))[_classes(frame["prediction"], outcome)], True
    ends = np.cumsum([len(p.row) for p in folds])
    spans = [slice(end - len(p.row), end) for p, end in zip(folds, ends, strict=True)]
    by_fold = [
        replace(p, values=values[span], threshold=None if thresholds is None else thresholds[span])
        for p, span in zip(folds, spans, strict=True)
    ]
    return by_fold, labels_only, notes


def _check_truth(given: pd.Series, truth: np.ndarray, outcome: Outcome) -> None:
    """A target that differs from the table's shows that the rows are numbered in another way."""
    if not outcome.has_classes:
        wrong = ~np.isclose(_numbers(given, "y"), truth, rtol=1e-3, atol=1e-3 * truth.std())
    else:
        wrong = _class_codes(given, outcome) != truth
    if wrong.any():
        raise BasefitError(
            f"y differs from the table's {outcome.column!r} in {count(int(wrong.sum()), 'line')}, "
            "such as row "
            f"{given.index[wrong][0][1]}. Take row from splits.parquet, and keep the target's own values."
        )


def _probabilities(frame: pd.DataFrame, outcome: Outcome) -> np.ndarray:
    columns = [name for name in frame if name.startswith("proba_")]
    codes = _class_codes(pd.Series([name.removeprefix("proba_") for name in columns], dtype="str"), outcome)
    classes = len(outcome.classes)
    if (codes < 0).any() or len(set(codes)) < len(codes) or len(codes) < (classes if classes > 2 else 1):
        raise BasefitError(
            f"it has {listing(columns)}, and needs {listing((f'proba_{name}' for name in outcome.names), 25)}"
            f"{' (one of the two is enough)' if classes == 2 else ''}."
        )
    values = np.empty((len(frame), classes))
    values[:, codes] = np.column_stack([_numbers(frame[name], name) for name in columns])
    if len(codes) < classes:
        values[:, 1 - codes[0]] = 1 - values[:, codes[0]]
    totals = values.sum(axis=1)
    if (wrong := (values.min(axis=1) < -1e-9) | (abs(totals - 1) > TOLERANCE * classes)).any():
        raise BasefitError(
            f"row {frame.index[wrong][0][1]} has {listing(f'{value:g}' for value in values[wrong][0])} for "
            "probabilities. They must lie between 0 and 1, and sum to 1."
        )
    # Dividing by a sum that is 1 but for its last bit would break ties between rows.
    return np.clip(values / np.where(abs(totals - 1) > 1e-9, totals, 1)[:, None], 0, 1)


def _thresholds_for_labels(
    values: np.ndarray, labels: np.ndarray, outcome: Outcome
) -> tuple[np.ndarray | None, list[str]]:
    """A threshold for each row that reproduces the tool's labels, if some are not the likeliest class."""
    if not (differing := int((labels != values.argmax(axis=1)).sum())):
        return None, []
    lines = f"prediction is not the likeliest class in {count(differing, 'line')}"
    if outcome.positive is None:
        return None, [f"{lines}; the likeliest class is scored."]
    return np.where(labels == outcome.positive, 0.0, np.inf), [f"{lines}; it is scored as given."]


def _are_probabilities(given: pd.Series, outcome: Outcome) -> bool:
    values = as_numbers(given)
    if values.dtype.kind != "f" or (_class_codes(given, outcome) >= 0).all():
        return False
    return bool(values.between(0, 1).all() and not values.isin([0, 1]).all())


def _classes(given: pd.Series, outcome: Outcome) -> np.ndarray:
    codes = _class_codes(given, outcome)
    if (codes < 0).any():
        raise BasefitError(
            f"the prediction {str(given[codes < 0].iloc[0])!r} is not a class of {outcome.column!r}. "
            f"Write one of: {listing(outcome.names, 25)}."
        )
    return codes


def _class_codes(given: pd.Series, outcome: Outcome) -> np.ndarray:
    """Each value's class index, or -1. The exact spelling wins; else case and a closing `.0` do not count."""
    names = pd.Series(outcome.names, dtype="str")
    codes, keys = pd.Index(names).get_indexer(as_text(given)), pd.Index(label_key(names))
    return np.where(codes >= 0, codes, keys.get_indexer(label_key(given))) if keys.is_unique else codes


def _numbers(given: pd.Series, name: str) -> np.ndarray:
    values = pd.to_numeric(as_numbers(given), errors="coerce").to_numpy(float)
    if not (finite := np.isfinite(values)).all():
        raise BasefitError(f"{name} holds {str(given[~finite].iloc[0])!r} where a number is needed.")
    return values
