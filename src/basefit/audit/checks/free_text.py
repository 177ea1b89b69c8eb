"""Free text that states the target: a word that names the class, or the number itself."""

import numpy as np
import pandas as pd

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.findings import Finding

MAX_CHARACTERS = 1000
MAX_UNEXPLAINED = 0.03


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    findings = []
    for column in context.candidates(sample):
        if column.kind == "text":
            text = column.raw.reset_index(drop=True).fillna("").str.slice(0, MAX_CHARACTERS).str.lower()
            if message := (class_words if sample.classes else stated_number)(sample, column, text):
                findings += context.leak([column.name], message)
    return findings


def class_words(sample: Sample, column: Feature, text: pd.Series) -> str | None:
    """Take for each class the word that best marks it, and see whether those words are enough."""
    words = text.str.findall(r"\w+").explode().dropna().rename("word").reset_index().drop_duplicates()
    if words.empty:
        return None
    rows, (codes, vocabulary) = words["index"].to_numpy(), words["word"].factorize()
    cells, marks = np.zeros(len(text), dtype=np.int64), {}
    for label in np.unique(sample.y):
        member = sample.y == label
        overlap = np.bincount(codes, member[rows]) / (np.bincount(codes, ~member[rows]) + member.sum())
        if overlap.max() > 0.9:
            marks[vocabulary[overlap.argmax()]] = label
            cells[rows[codes == overlap.argmax()]] = len(marks)
    unexplained = unexplained_by_cells(cells, sample.target)
    if unexplained > MAX_UNEXPLAINED or not sample.is_significant(unexplained, 3 * len(marks)):
        return None
    return f"The word {next(iter(marks))!r} in {column.name!r} gives {sample.outcome.column!r} away."


def stated_number(sample: Sample, column: Feature, text: pd.Series) -> str | None:
    """A message if most texts hold their row's target as a number."""
    numbers = text.str.replace(",", "").str.findall(r"[0-9]+(?:\.[0-9]+)?").explode().dropna().astype(float)

    def stating(y: np.ndarray) -> float:
        matches = np.isclose(numbers.to_numpy(), np.abs(y[numbers.index]), rtol=1e-3, atol=0)
        return len(np.unique(numbers.index[matches])) / len(y)

    # Shuffled targets show how often a text holds the number by chance.
    stated, by_chance = stating(sample.y), stating(np.random.default_rng(0).permutation(sample.y))
    if stated - by_chance < 0.5 or not sample.is_significant(0, 3):
        return None
    return f"{column.name!r} states {sample.outcome.column!r} in {stated:.0%} of rows."
