"""The errors that users see, and the wording that they share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# Controls but the newline, marks that change the direction of text, line separators and lone surrogates.
UNPRINTABLE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


class BasefitError(Exception):
    """A refusal of config or data. The message gives the cause, the value and the fix."""

    def __str__(self) -> str:
        return printable(super().__str__())


class RunFailed(BasefitError):
    """A run that was accepted and then broke. Its folder records the cause."""


class GateFailed(BasefitError):
    """A gate that the user asked for, such as `evaluation.strict`, did not pass."""


class TrackingWarning(UserWarning):
    """MLflow lacks a run, or a part of one. The run itself is stored."""


def listing(values: Iterable[object], most: int = 12) -> str:
    shown = [str(value).replace("\n", "\\n") for value in values]
    shown = [text if len(text) <= 60 else text[:57] + "..." for text in shown]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggest(value: str, choices: Iterable[str]) -> str:
    """The end of a refusal: the nearest match, then the choices."""
    names = list(choices)
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(value.casefold(), by_folded, n=1)
    guess = f"Did you mean {by_folded[nearest[0]]!r}? " if nearest else ""
    return f"{guess}Choose from: {listing(names, 25)}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(score: float | None) -> str:
    """A score with enough digits to compare, and no more."""
    if score is None or score != score:
        return "undefined"
    score, size = score + 0.0, abs(score)  # adding zero turns -0.0 into 0.0
    if size >= 1e12 or 0 < size < 0.01:
        return f"{score:.3g}"
    return f"{score:,.{0 if size >= 1000 else 2 if size >= 10 else 3}f}"


def printable(text: str) -> str:
    """Text whose control characters, which a user's file may hold, cannot steer a terminal."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def encodable(text: str) -> str:
    """Text with an escape for each lone surrogate, which stands for a byte of a name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds >= 600:
        return f"{seconds / 60:.0f}m"
    return f"{seconds:.{1 if seconds < 9.95 else 0}f}s"
