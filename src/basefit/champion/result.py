"""What `result.json` says of a run against its champion."""

from typing import Literal

from basefit.runs.part import Bounds, Part, ResultField, Score

Relation = Literal["better", "same", "worse"]
# The gate asks one way only, so this fails an equally good run at most 5% of the time.
CONFIDENCE = 0.9


class Against(Part):
    """The champion's settings on this run's table and folds, and this run's gain over them."""

    run: str
    val: Score
    gain: Score  # positive when this run is better, whichever way the metric runs
    interval: Bounds  # of the gain, at CONFIDENCE
    relation: Relation | None  # None: the noise cannot be measured
    model: str
    changes: dict[str, tuple[str, str]]  # by key, the champion's setting and this run's
    notes: tuple[str, ...]


AGAINST = ResultField("against", Against)
FIELDS = (AGAINST,)
