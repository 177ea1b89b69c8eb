"""A limit that the threshold must keep: on precision, on recall, or on the share of rows that it calls."""

import re
from dataclasses import dataclass

import numpy as np

from basefit.decisions.candidates import ThresholdCounts
from basefit.errors import BasefitError

CONSTRAINT_PATTERN = re.compile(r"(precision|recall)>=(.+)|(top)=(.+)")
CONSTRAINT_EXAMPLES = "'precision>=0.6', 'recall>=0.9' or 'top=5%'"
# The precision of a few rows at the very top is luck.
MIN_PREDICTED_POSITIVE = 10
# Of the rows that `top` asks for, this share may tie at the threshold, or this many.
MAX_TIED_SHARE, MAX_TIED_ROWS = 0.2, 3
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Constraint:
    """A lower limit on precision or recall, or an upper one on the share of rows called positive."""

    on: str  # precision, recall or top
    limit: float

    @property
    def maximises(self) -> str:
        return "precision" if self.on == "recall" else "recall"

    def values(self, candidates: ThresholdCounts) -> np.ndarray:
        """The constrained rate at each threshold."""
        return {"precision": candidates.precision, "recall": candidates.recall, "top": candidates.share}[
            self.on
        ]

    def holds(self, value: float | np.ndarray) -> np.ndarray:
        slack = self.limit - value if self.on == "top" else value - self.limit
        return np.asarray(slack >= -TOLERANCE)

    def best(self, candidates: ThresholdCounts) -> int:
        """The place of the best threshold that keeps the limit, or else of the one that comes closest."""
        values = self.values(candidates)
        if self.on == "top":
            return int(np.argmax(self.holds(values)))
        if self.on == "recall":
            return int(np.argmax(np.where(self.holds(values), candidates.precision, -1)))
        # A rare class may have too few rows to fill so many places.
        min_rows = min(MIN_PREDICTED_POSITIVE, candidates.rows[0] * candidates.precision[0])
        values = np.where(candidates.rows >= min_rows - TOLERANCE, values, -1)
        if not (kept := self.holds(values)).any():
            return int(np.argmax(values))
        recall = np.where(kept, candidates.recall, -1)
        return int(np.argmax(np.where(recall == recall.max(), values, -1)))

    def can_be_met(self, candidates: ThresholdCounts) -> bool:
        """Whether a threshold keeps the limit; for `top`, whether few enough rows tie at it."""
        values, best = self.values(candidates), self.best(candidates)
        if self.on == "top":
            # The model for new rows may put the rows that tie on either side of the threshold.
            tied = -np.diff(values[max(best - 1, 0) : best + 2]).min()
            few = max(MAX_TIED_SHARE * self.limit, MAX_TIED_ROWS / candidates.rows[0])
            return bool(tied <= few + TOLERANCE)
        return bool(self.holds(values[best]))


def read_constraint(text: str) -> Constraint | None:
    """The constraint in a text such as `precision>=0.6`. None for a text that is not meant as one."""
    if not re.search(r"[<>=≥≤%]|^top\b(?!\.)", text):
        return None
    if not (match := CONSTRAINT_PATTERN.fullmatch("".join(text.split()))):
        raise BasefitError(
            f"evaluation.threshold={text} is no known constraint. Write {CONSTRAINT_EXAMPLES}, in quotes."
        )
    on, number = filter(None, match.groups())
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = np.nan
    # `top=1` could mean one row, one percent or all.
    if not 0 < limit <= 1 or (on == "top" and limit == 1):
        raise BasefitError(
            f"evaluation.threshold={text} needs a share between 0 and 1, or a percentage, "
            f"as in {CONSTRAINT_EXAMPLES}."
        )
    return Constraint(on, limit)
