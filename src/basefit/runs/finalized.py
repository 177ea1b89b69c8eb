"""What `result.json` says of a run that was fitted on every labelled row."""

from typing import Literal

from basefit.runs.part import Part


class Finalized(Part):
    parent: str  # the validated run's folder, which need not be there any longer
    parent_id: str
    scores_of: Literal["parent"]  # every score, finding and out-of-fold prediction beside this
    rows: int  # that the model was fitted on
    test_rows: int  # among them
    start: str | None = None  # the first and last time of those rows
    end: str | None = None
    added_classes: tuple[str, ...] = ()  # those that the parent never saw
    notes: tuple[str, ...] = ()  # where the fit differs from the validated one
