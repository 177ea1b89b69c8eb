"""What a report shows of the table's rows: where each one went, and the worst predicted."""

from contextlib import suppress
from itertools import groupby

import numpy as np
import pandas as pd

from basefit.data.column_type import ColumnType, apply_type
from basefit.errors import BasefitError
from basefit.evaluation.predictions import Predictions
from basefit.runs.files import read_json
from basefit.runs.folder import RunFolder
from basefit.runs.oof import labelled
from basefit.runs.snapshot_cells import snapshot_cells

MAX_FOLDS, STRIPES = 10, 200
WORST_ROWS, WORST_COLUMNS = 10, 5
PLACES = {"line": "line in the file", "row": "row in the sheet", "position": "position, from 0"}


def times_of(folder: RunFolder, rows: np.ndarray) -> pd.Series | None:
    """The times of these rows; None if the run has no time column, or its snapshot is gone."""
    name = folder.config.dataset.time
    with suppress(BasefitError, KeyError):
        if name and (stored := read_json(folder.file("models.json"))["schema"]["time_type"]):
            return apply_type(ColumnType.from_json(stored), snapshot_cells(folder, [name], rows)[name])[0]
    return None


def split_stripes(folder: RunFolder) -> list[list[tuple[str, int]]]:
    """For each fold, the runs of train, val, test and unused rows, sorted so that they form blocks."""
    parts, split = folder.splits().drop(columns="row"), folder.finished.split
    first_repeat = split.repeats.count(0) if split.method != "shuffle" else MAX_FOLDS
    parts = parts.iloc[:, : min(first_repeat, MAX_FOLDS)]
    in_val = (parts == "val").to_numpy()
    place = np.where(in_val.any(axis=1), in_val.argmax(axis=1), -1)
    if split.time_ordered and (times := times_of(folder, np.arange(len(parts)))) is not None:
        place = times.rank(method="first", na_option="top").to_numpy()
    order = np.lexsort((place, parts.iloc[:, 0] == "test"))
    shown = parts.iloc[order[np.linspace(0, len(order) - 1, min(STRIPES, len(order))).round().astype(int)]]
    return [[(part, len(list(run))) for part, run in groupby(shown[fold])] for fold in shown]


def _places(folder: RunFolder, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Where the user will find these rows. Rows that were combined have only the table's own numbers."""
    lines, place = folder.lines(), folder.finished.table.place
    return {PLACES[place]: lines[rows]} if lines is not None and place else {"row in oof.parquet": rows}


def worst_rows(folder: RunFolder, val: Predictions) -> pd.DataFrame:
    """The val rows with the largest errors, with their place in the file and a few of their cells."""
    result, numbers = folder.finished, not val.outcome.has_classes
    miss = np.abs(val.y - val.values) if numbers else 1 - val.values[np.arange(len(val.y)), val.y]
    val = val.take(np.argsort(-miss, kind="stable")[:WORST_ROWS])
    shown = _places(folder, val.row) | {
        "actual": labelled(val.outcome, val.y),
        "predicted": labelled(val.outcome, val.decided),
    }
    if not numbers:
        shown["probability of the actual"] = val.values[np.arange(len(val.y)), val.y]
    dataset, strongest = result.config.dataset, [column.feature for column in result.importance or ()]
    names = [*dataset.id_columns, dataset.time, *dataset.series, *strongest, *result.features.used]
    columns = [name for name in dict.fromkeys(names) if name and name != val.outcome.column][:WORST_COLUMNS]
    return pd.concat([pd.DataFrame(shown), snapshot_cells(folder, columns, val.row)], axis=1)
