"""Free text as TF-IDF: sparse for linear models, and reduced to a few columns for trees."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from basefit.models.features.block import Block, TrainTargets

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Indic vowel signs are no word characters to `re`, yet stand inside words.
TOKEN = re.compile(f"[{UNSPACED}]|(?:[^\\W\\d{UNSPACED}]|[\u0900-\u0dff])+|\\d+|[^\\w\\s]")
MAX_TERMS = 50_000
COMPONENTS = 16
SHAPES = (" (length)", " (words)", " (digits)", " (capitals)")


def terms(text: str) -> list[str]:
    """Words (characters, in unspaced scripts), their pairs, and the lengths of numbers."""
    tokens = TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    shapes = [f"<{len(token)} digits>" if token.isdigit() else token for token in tokens]
    numbers = [token for token in tokens if token.isdigit()]
    return [*shapes, *numbers, *map(" ".join, pairwise(shapes))]


@lru_cache(maxsize=2**16)
def _digest(text: str) -> tuple[np.ndarray, tuple[float, ...]]:
    """A text's hashed terms and its shape. Every fold reads the same texts, so they are kept."""
    from sklearn.utils import murmurhash3_32

    hashes = np.array([murmurhash3_32(term) for term in terms(text)], np.int32)
    digits, capitals = sum(map(str.isdigit, text)), sum(map(str.isupper, text))
    return hashes, (len(text), len(text.split()), digits, capitals)


def _digests(column: pd.Series) -> list[tuple[np.ndarray, tuple[float, ...]]]:
    return [_digest(text) for text in column.fillna("").tolist()]


def _hashes(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Every term of every text, as its row and its hash."""
    hashes = [hashes for hashes, _ in _digests(column)]
    rows = np.repeat(np.arange(len(hashes)), [len(each) for each in hashes])
    return rows, np.concatenate([np.zeros(0, np.int32), *hashes])


class Tfidf:
    """Sublinear TF-IDF of the terms that stand in at least two train rows."""

    def __init__(self, name: str, column: pd.Series) -> None:
        self.name = name
        rows, hashes = _hashes(column)
        places, seen = pd.factorize(hashes, sort=True)
        counts = sparse.csr_matrix((np.ones(len(rows)), (rows, places)), (len(column), len(seen)))
        documents = np.bincount(counts.indices, minlength=len(seen))
        kept = np.sort(np.argsort(-documents, kind="stable")[: min(MAX_TERMS, (documents >= 2).sum())])
        self.vocabulary = seen[kept]
        self.rarity = np.log((1 + len(column)) / (1 + documents[kept])) + 1

    def matrix(self, column: pd.Series) -> Any:
        rows, hashes = _hashes(column)
        places = pd.Index(self.vocabulary).get_indexer(hashes)
        known = places >= 0
        shape = len(column), len(self.vocabulary)
        matrix = sparse.csr_matrix((np.ones(known.sum()), (rows[known], places[known])), shape)
        matrix.data = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        owner = np.repeat(np.arange(len(column)), np.diff(matrix.indptr))
        matrix.data /= np.sqrt(np.bincount(owner, matrix.data**2))[owner]
        return matrix

    def transform(self, column: pd.Series) -> Block:
        return Block.of(self.name, self.matrix(column), [" (term)"] * len(self.vocabulary))


class ReducedText:
    """The text's main directions, its shape, and a cross-fitted ridge score of its terms."""

    def __init__(self, name: str, column: pd.Series) -> None:
        self.name, self.tfidf = name, Tfidf(name, column)

    def fit_transform(self, column: pd.Series, supervision: TrainTargets) -> Block:
        from sklearn.utils.extmath import randomized_svd

        matrix = self.tfidf.matrix(column)
        self.directions = np.zeros((matrix.shape[1], 0))
        if count := min(COMPONENTS, *matrix.shape):
            self.directions = randomized_svd(matrix, count, n_iter=2, random_state=supervision.seed)[2].T

        def ridge(rows: np.ndarray) -> np.ndarray:
            return _ridge(matrix[rows], *supervision.centred(rows))

        self.coefficients = ridge(np.arange(len(column)))
        return self._block(
            column, matrix, supervision.cross_fitted(lambda fit, held: matrix[held] @ ridge(fit))
        )

    def transform(self, column: pd.Series) -> Block:
        matrix = self.tfidf.matrix(column)
        return self._block(column, matrix, matrix @ self.coefficients)

    def _block(self, column: pd.Series, matrix: Any, scores: np.ndarray) -> Block:
        shapes = np.log1p(np.reshape([shape for _, shape in _digests(column)], (-1, len(SHAPES))))
        parts = [f" (score {index})" for index in range(scores.shape[1])]
        parts += [f" (topic {index})" for index in range(self.directions.shape[1])]
        return Block.of(self.name, np.hstack([scores, matrix @ self.directions, shapes]), [*parts, *SHAPES])


def _ridge(matrix: Any, targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import lsqr

    if not matrix.nnz:
        return np.zeros((matrix.shape[1], targets.shape[1]))
    root = np.sqrt(weight)
    weighted = (sparse.diags(root) @ matrix).tocsr()
    return np.column_stack([lsqr(weighted, root * y, damp=1.0, atol=1e-3, btol=1e-3)[0] for y in targets.T])
