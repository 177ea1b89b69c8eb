"""What `result.json` says of a binary target's threshold."""

from basefit.runs.part import Part


class Decision(Part):
    rule: str
