"""What is refused of a query, whichever engine runs it."""

from collections import Counter
from collections.abc import Iterable

from basefit.errors import BasefitError, listing

ONE_SELECT = "The query must be one SELECT statement, which changes nothing."


class Unreachable(BasefitError):
    """A query's source that cannot be opened: it is gone, down, or wants another login."""


def require_distinct(columns: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(columns).items() if times > 1]:
        raise BasefitError(f"The query gives {listing(map(repr, repeated), 5)} twice. Name one with AS.")
