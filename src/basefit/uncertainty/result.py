"""What `result.json` says of the intervals around predictions."""

from basefit.runs.part import Part, ResultField


class Coverage(Part):
    """The coverage of one head's intervals at one level, on val rows that did not set them."""

    head: str
    level: float
    rows: int
    covered: float  # the share of those rows, by weight, whose value lay inside
    interval: tuple[float, float]  # the 95% interval of that share
    width: float  # the median, in the target's units
    widths: tuple[float, float]  # a tenth of the intervals are narrower, and a tenth are wider

    @property
    def falls_short(self) -> bool:
        """Whether the coverage is below the level beyond noise."""
        return self.interval[1] < self.level


COVERAGE = ResultField("coverage", tuple[Coverage, ...])
FIELDS = (COVERAGE,)
