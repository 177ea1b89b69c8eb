"""What `result.json` says of a run that was fitted on every labelled row."""

from basefit.runs.part import Part


class Finalized(Part):
    parent: str
