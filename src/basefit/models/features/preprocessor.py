"""The preprocessor: a table's typed columns to the matrix that an estimator takes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from basefit.models.features.block import Block, TrainTargets
from basefit.models.features.categories import Codes, Levels, OneHot, TargetMeans
from basefit.models.features.dates import Dates
from basefit.models.features.numbers import FilledNumbers, RawNumbers, RobustNumbers, ScaledNumbers
from basefit.models.features.text import ReducedText, Tfidf

NUMBERS: dict[str, Any] = {
    "plain": FilledNumbers,
    "scaled": ScaledNumbers,
    "robust": RobustNumbers,
    "trees": RawNumbers,
    "native": RawNumbers,
}
# Above this many levels a category is encoded by its target, unless the matrix may be sparse.
MAX_LEVELS = {"plain": 64, "scaled": 64, "robust": 64, "trees": 16, "native": 32}
# Indicators stay dense up to this size, where exact solvers are quick.
DENSE_COLUMNS, DENSE_CELLS = 1_000, 20_000_000
# Above this many cells a booster's matrix takes 32 bits, for the memory.
LARGE_CELLS = 4_000_000


class Preprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Typed columns to a matrix, in one of the styles of `model.preprocessing`.

    Numbers come first, then dates, categories and text, each in the table's order; by name under
    `native`, so that the order of a file's columns cannot matter to a booster. Under `raw` the
    columns stay as they are, for an estimator that encodes them itself.
    """

    def __init__(self, style: str = "plain", allow_sparse: bool = False) -> None:
        self.style = style
        self.allow_sparse = allow_sparse

    def fit(self, X: pd.DataFrame, y: TrainTargets) -> "Preprocessor":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: TrainTargets) -> Any:
        """The train matrix. It differs from `transform` where an encoding is cross-fitted."""
        if self.style == "raw":
            self.sources_, self.levels_ = list(X.columns), dict[str, Levels]()
            return self.transform(X)
        dtypes = dict(zip(X.columns, X.dtypes, strict=True))
        names = sorted(dtypes) if self.style == "native" else list(dtypes)
        smooth = self.style in ("scaled", "robust")
        self.numeric_ = [name for name in names if dtypes[name].kind == "f"]
        # Where rows have a past, its lags carry the level, and a trend would only carry a season on for ever.
        trend = not y.samples.has_past
        self.dates_ = {name: Dates(X[name], smooth, trend) for name in names if dtypes[name].kind == "M"}
        others = [name for name in names if dtypes[name].kind not in "fM"]
        self.levels_ = {n: Levels(X[n]) for n in others if isinstance(dtypes[n], pd.CategoricalDtype)}
        self.encoders_ = {name: self._encoder(name, X[name], smooth and self.allow_sparse) for name in others}
        numbers = self._numbers(X)
        self.scaler_ = NUMBERS[self.style](numbers)
        blocks = [self._number_block(self.scaler_.transform(numbers))]
        for name, encoder in self.encoders_.items():
            learns = isinstance(encoder, TargetMeans | ReducedText)
            blocks.append(encoder.fit_transform(X[name], y) if learns else encoder.transform(X[name]))
        self._lay_out(blocks, len(X))
        return self._join([block.values for block in blocks])

    def transform(self, X: pd.DataFrame) -> Any:
        if self.style == "raw":
            # As objects, which is what a pipeline that was written for a file's columns selects.
            return X[self.sources_].astype({n: object for n in self.sources_ if X[n].dtype.kind not in "fM"})
        encoded = [encoder.transform(X[name]).values for name, encoder in self.encoders_.items()]
        return self._join([self.scaler_.transform(self._numbers(X)), *encoded])

    def unseen(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """Per categorical column, which rows hold a label that no train row had."""
        return {name: levels.find(X[name]) == -1 for name, levels in self.levels_.items()}

    def _encoder(self, name: str, column: pd.Series, wide: bool) -> Any:
        if name not in self.levels_:
            return Tfidf(name, column) if wide else ReducedText(name, column)
        levels = self.levels_[name]
        if len(levels) > MAX_LEVELS[self.style] and not wide:
            return TargetMeans(name, levels)
        return Codes(name, levels) if self.style == "native" else OneHot(name, levels)

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        # By position: pandas is slow to look up a list of names, and every member of every fold comes here.
        place = {name: index for index, name in enumerate(X.columns.tolist())}
        numbers = X.take([place[name] for name in self.numeric_], axis=1).to_numpy(float)
        dates = [encoder.transform(X[name]) for name, encoder in self.dates_.items()]
        return np.hstack([numbers, *dates]) if dates else numbers

    def _number_block(self, values: np.ndarray) -> Block:
        columns = [(name, name) for name in self.numeric_]
        columns += [(name + part, name) for name, dates in self.dates_.items() for part in dates.parts]
        columns += [(f"{columns[index][0]} (missing)", columns[index][1]) for index in self.scaler_.flagged]
        return Block(values, [name for name, _ in columns], [source for _, source in columns])

    def _lay_out(self, blocks: list[Block], rows: int) -> None:
        self.sources_ = [source for block in blocks for source in block.sources]
        self.names_ = (
            _distinct([name for block in blocks for name in block.names]) if self.style == "plain" else []
        )
        self.categorical_ = np.flatnonzero([block.codes for block in blocks for _ in block.names]).tolist()
        width = len(self.sources_)
        indicators = sum(len(block.names) for block in blocks if sparse.issparse(block.values))
        large = indicators > DENSE_COLUMNS or indicators * rows > DENSE_CELLS
        has_text = any(isinstance(encoder, Tfidf) for encoder in self.encoders_.values())
        self.sparse_ = self.allow_sparse and self.style in ("scaled", "robust") and (large or has_text)
        narrow = self.style == "trees" or (self.style == "native" and rows * width > LARGE_CELLS)
        self.dtype_ = np.float32 if narrow else np.float64

    def _join(self, parts: list[Any]) -> Any:
        if not self.sources_:
            return np.zeros((parts[0].shape[0], 0))
        if self.sparse_:
            return sparse.hstack([sparse.csr_matrix(part) for part in parts], format="csr")
        matrix = np.empty((parts[0].shape[0], len(self.sources_)), self.dtype_)
        start = 0
        for part in parts:
            matrix[:, start : start + part.shape[1]] = part.toarray() if sparse.issparse(part) else part
            start += part.shape[1]
        return pd.DataFrame(matrix, columns=self.names_, copy=False) if self.style == "plain" else matrix


def _distinct(names: list[str]) -> list[str]:
    """The user's numbers come first, so it is a built name that gives way."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)
