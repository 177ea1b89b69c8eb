"""What `result.json` says of the intervals around predictions."""

from basefit.runs.part import Part


class Coverage(Part):
    level: float
