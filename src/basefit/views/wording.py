"""Single values in words."""

from collections.abc import Iterable, Mapping

from basefit.errors import figure, listing
from basefit.runs.result import Bounds, GitState, Score


def interval(ends: Bounds | None) -> str:
    return "no interval" if not ends or None in ends else f"{figure(ends[0])} to {figure(ends[1])}"


def direction(greater_is_better: bool) -> str:
    return f"{'higher' if greater_is_better else 'lower'} is better"


def score(value: Score) -> str:
    return "-" if value is None else figure(value)


def percent(share: Score) -> str:
    return "-" if share is None else f"{share:.1%}"


def commit(git: GitState, length: int = 7) -> str:
    return git.commit[:length] + " (dirty)" * git.dirty


def shortened(text: str, most: int = 200) -> str:
    """Cut in the middle, since long names mostly differ at one end."""
    return text if len(text) <= most else f"{text[: most // 2 - 2]}...{text[-(most // 2 - 1) :]}"


def named_scores(scores: Mapping[str, Score]) -> str:
    """Each score after its name."""
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())


def brief_listing(values: Iterable[str], limit: int, full: bool) -> str:
    """The first `limit` values and a count of the rest, or with `full` all of them."""
    values = list(values)
    return listing(values, len(values) if full else limit)
