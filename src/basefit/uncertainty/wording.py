"""The coverage of the intervals around predictions, in words."""

from collections.abc import Iterable, Mapping


def shortfall(heads: Iterable[Mapping[float, float | None]], level: float) -> list[str]:
    """A warning if, for any head, intervals of the level nearest to this one held too few val values.

    Each of `heads` maps a level that was tried to the share that it held, or to None if that was enough.
    """
    nearest = [
        min(by_level.items(), key=lambda tried: abs(tried[0] - level)) for by_level in heads if by_level
    ]
    short = [(covered, tried) for tried, covered in nearest if covered is not None]
    if not short:
        return []
    covered, tried = min(short)
    return [
        f"Tried on val rows that did not set them, {tried:.0%} intervals held as few as {covered:.0%} "
        "of the values. Expect these to be too narrow too."
    ]
