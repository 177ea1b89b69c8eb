"""The coverage of the intervals around predictions, in words."""

from collections.abc import Iterable, Mapping


def shortfall(heads: Iterable[Mapping[float, float | None]], level: float) -> list[str]:
    """A warning, from each head's `shortfalls`, if the nearest level that was tried fell short."""
    nearest = [min(own.items(), key=lambda tried: abs(tried[0] - level)) for own in heads if own]
    short = [(covered, tried) for tried, covered in nearest if covered is not None]
    if not short:
        return []
    covered, tried = min(short)
    return [
        f"Tried on val rows that did not set them, {tried:.0%} intervals held as few as {covered:.0%} "
        "of the values. Expect these to be too narrow too."
    ]
