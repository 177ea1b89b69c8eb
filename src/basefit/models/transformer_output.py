"""What the user's transformer returns, as the typed columns that the preprocessor takes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from basefit.data.samples import FeatureKind, kind_of
from basefit.errors import listing

# A sparse matrix with more columns goes to the estimator as it is, since scaling would fill it.
WIDE_COLUMNS = 1_000
# Making one dense takes 8 bytes a cell, in each fold that is being fitted.
MAX_CELLS = 100_000_000
NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
DATES = ("datetime64", "datetime", "date")
# Strings are text, and no category, if most differ and hold at least this many words.
TEXT_WORDS = 3


class BadOutput(Exception):
    """The message completes a sentence that starts with the transformer's name."""


def as_frame(output: Any, rows: int) -> pd.DataFrame:
    """With names as text, and one row for each of the `rows` that were given, which counted from 0."""
    if sparse.issparse(output):
        output = as_matrix(output, rows, keep_sparse=False)
    if not isinstance(output, pd.DataFrame | pd.Series):
        if np.ndim(output) not in (1, 2):
            raise BadOutput(
                f"returned {type(output).__name__}, which is no table. "
                "Return a DataFrame, an array or a sparse matrix, with a row for each row given."
            )
        output = np.asarray(output)
    frame = pd.DataFrame(output)
    _check_count(len(frame), rows)
    if (
        not frame.index.is_monotonic_increasing
        and frame.index.isin(range(rows)).all()
        and frame.index.is_unique
    ):
        raise reordered()
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1).reset_index(drop=True)
    if not len(frame.columns):
        raise BadOutput("returned no column. Keep at least one.")
    if len(twice := frame.columns[frame.columns.duplicated()].unique()):
        raise BadOutput(f"returned several columns named {listing(map(repr, twice), 4)}. Name them apart.")
    return frame


def is_wide(output: Any) -> bool:
    """Whether it is a sparse matrix with too many columns to preprocess."""
    return bool(sparse.issparse(output) and output.shape[-1] > WIDE_COLUMNS)


def as_matrix(output: Any, rows: int, keep_sparse: bool) -> Any:
    """A sparse output as a matrix of floats, made dense unless `keep_sparse`."""
    matrix = sparse.csr_matrix(output, dtype=float)
    _check_count(matrix.shape[0], rows)
    if keep_sparse:
        return matrix
    if rows * matrix.shape[1] > MAX_CELLS:
        raise BadOutput(
            f"returned a sparse matrix of {rows:,} by {matrix.shape[1]:,}, too large to make dense for this "
            "model. Set model=linear, or keep fewer columns, with max_features or TruncatedSVD."
        )
    return matrix.toarray()


def _check_count(returned: int, rows: int) -> None:
    if returned != rows:
        raise BadOutput(
            f"returned {returned:,} rows for {rows:,}. Return every row; dataset.query leaves rows out."
        )


def reordered() -> BadOutput:
    """The fault of a transformer that sorts its rows."""
    return BadOutput(
        "changed the order of the rows, so they would get other rows' targets. Return them as they came."
    )


def kinds_of(frame: pd.DataFrame, given: pd.DataFrame) -> dict[str, FeatureKind]:
    """Found on the train rows, and kept for all others."""
    return {
        name: "numeric" if dtype.kind in "fiubm" else _kind(frame[name], given.get(name))
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
    }


def _kind(column: pd.Series, namesake: pd.Series | None) -> FeatureKind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical"
    values = column.dropna()
    held = pd.api.types.infer_dtype(values)
    if held in NUMBERS or held in DATES:
        return "numeric" if held in NUMBERS else "datetime"
    if namesake is not None and kind_of(namesake) in ("text", "categorical"):
        return kind_of(namesake)
    texts = values.iloc[:1000].astype(str)
    wordy = texts.str.split().str.len().median() >= TEXT_WORDS and texts.nunique() > len(texts) / 2
    return "text" if wordy else "categorical"


def typed(frame: pd.DataFrame, kinds: dict[str, FeatureKind]) -> pd.DataFrame:
    """The columns of the train rows. Any other, such as a new category's indicator, has taught nothing."""
    if lacking := [name for name in kinds if name not in frame]:
        raise BadOutput(
            f"returned {listing(map(repr, lacking), 4)} for the train rows, but not for others. "
            "Learn the columns in fit, and return the same ones from transform."
        )
    dtypes = dict(zip(frame.columns, frame.dtypes, strict=True))
    plain = [name for name, kind in kinds.items() if kind == "numeric" and dtypes[name].kind in "fiub"]
    numbers = pd.DataFrame(frame[plain].to_numpy(float, na_value=np.nan), columns=plain)
    if len(plain) == len(kinds):
        return numbers
    others = {name: _as_kind(frame[name], kinds[name]) for name in pd.Index(kinds).difference(plain)}
    return pd.concat([numbers, pd.DataFrame(others)], axis=1)[list(kinds)]


def _as_kind(column: pd.Series, kind: FeatureKind) -> pd.Series:
    if kind == "numeric":
        return column.dt.total_seconds() if column.dtype.kind == "m" else pd.to_numeric(column).astype(float)
    if kind == "datetime":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    if kind == "text":
        return column.astype("str")
    codes, labels = column.factorize()
    # One blank among whole numbers turns 1 into 1.0, which must stay the same category.
    names = [str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in labels]
    return pd.Series(pd.array(names, "str").take(codes, allow_fill=True)).astype("category")
