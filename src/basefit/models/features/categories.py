"""Categories of any cardinality. Levels are learned by label, from the train rows alone."""

import numpy as np
import pandas as pd
from scipy import sparse

from basefit.data.values.labels import label_digest
from basefit.models.features.block import Block, TrainTargets

POOL_ABOVE_LEVELS = 10
POOL_BELOW_ROWS = 3
# A level's mean counts as much as the overall mean once it has this many rows.
SMOOTHING = 10.0


class Levels:
    """The levels of a categorical column in the train rows, and their codes.

    The frequent labels come first, in sorted order, then the pool of rare ones, then missing. A new label
    joins the pool, or is -1 if there is none.
    """

    salt: str | None = None  # set once `seen` holds digests of the labels

    def __init__(self, column: pd.Series) -> None:
        counts = np.bincount(column.cat.codes.to_numpy().astype(np.intp) + 1, minlength=1)
        present = np.flatnonzero(counts[1:])
        self.seen, order = column.cat.categories[present].sort_values(return_indexer=True)
        self.rows = counts[1:][present][order]
        kept = (self.rows >= POOL_BELOW_ROWS) | (len(present) <= POOL_ABOVE_LEVELS)
        self.labels = [f"={label}" for label in self.seen[kept].tolist()]
        pool = self._add(" (rare)") if not kept.all() else -1
        missing = self._add(" (missing)") if counts[0] else -1
        # A new label is as rare as a label can be, so it joins the pool where there is one.
        self.code_of_seen = np.append(np.where(kept, np.cumsum(kept) - 1, pool), [missing, pool])

    def __len__(self) -> int:
        return len(self.labels)

    def _add(self, label: str) -> int:
        self.labels.append(label)
        return len(self.labels) - 1

    def hide(self, salt: str) -> None:
        """For an encoder that never names a level."""
        self.salt, self.labels = salt, [""] * len(self.labels)
        self.seen = self._as_seen(self.seen)

    def _as_seen(self, labels: pd.Index) -> pd.Index:
        return pd.Index([label_digest(label, self.salt) for label in labels]) if self.salt else labels

    def find(self, column: pd.Series) -> np.ndarray:
        """Each row's place among the seen labels; -1 for a new label, and -2 for a blank."""
        places = self.seen.get_indexer(self._as_seen(column.cat.categories))
        return np.append(places, -2)[column.cat.codes.to_numpy()]

    def codes(self, column: pd.Series) -> np.ndarray:
        return self.code_of_seen[self.find(column)]


class LevelEncoder:
    """Encodes one categorical column, whose levels are known."""

    def __init__(self, name: str, levels: Levels) -> None:
        self.name, self.levels = name, levels


class OneHot(LevelEncoder):
    """A sparse indicator for each level."""

    def transform(self, column: pd.Series) -> Block:
        codes = self.levels.codes(column)
        known = codes >= 0
        parts = (
            np.ones(known.sum()),
            codes[known].astype(np.int32),
            np.append(0, known.cumsum()).astype(np.int32),
        )
        return Block.of(
            self.name, sparse.csr_matrix(parts, (len(codes), len(self.levels))), self.levels.labels
        )


class Codes(LevelEncoder):
    """One column of level codes, for boosters that split on categories themselves."""

    def transform(self, column: pd.Series) -> Block:
        codes = self.levels.codes(column)
        return Block.of(self.name, np.where(codes < 0, np.nan, codes)[:, None], [""], codes=True)


class ManyCodes(Codes):
    """The codes of a category with so many levels that they may be ids. An export hides their labels."""


class TargetMeans(LevelEncoder):
    """Target encoding: a level's shrunken mean target, and its frequency. Train rows are cross-fitted."""

    def fit_transform(self, column: pd.Series, supervision: TrainTargets) -> Block:
        found = self.levels.find(column)
        places = found % (len(self.levels.seen) + 2)

        def means(rows: np.ndarray) -> np.ndarray:
            targets, weight = supervision.centred(rows)
            sums = [
                np.bincount(places[rows], w, len(self.levels.seen) + 2) for w in (weight, *targets.T * weight)
            ]
            return np.column_stack(sums[1:]) / (sums[0][:, None] + SMOOTHING)

        self.means = means(np.arange(len(column)))
        self.rows = np.append(self.levels.rows, [(found == -2).sum(), 0])
        crossed = supervision.cross_fitted(lambda fit, held: means(fit)[places[held]])
        # A train row does not count itself, so that a single row looks like a new label.
        return self._block(crossed, self.rows[found] - 1)

    def transform(self, column: pd.Series) -> Block:
        found = self.levels.find(column)
        return self._block(self.means[found], self.rows[found])

    def _block(self, means: np.ndarray, rows: np.ndarray) -> Block:
        parts = [f" (mean {index})" if index else "" for index in range(means.shape[1])]
        # Coarse steps: an exact count would name the level, and let a tree undo the cross-fitting.
        frequency = np.floor(np.log2(rows + 1)) / 4
        return Block.of(self.name, np.column_stack([means, frequency]), [*parts, " (frequency)"])
