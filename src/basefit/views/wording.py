"""Single values in words."""

from collections.abc import Iterable, Mapping

from basefit.errors import figure, listing
from basefit.runs.result import Bounds, GitState, Score


def interval(ends: Bounds | None) -> str:
    """An interval as "0.71 to 0.78"."""
    return "no interval" if not ends or None in ends else f"{figure(ends[0])} to {figure(ends[1])}"


def labelled_interval(ends: Bounds | None) -> str:
    """A 95% interval as "95%: 0.71 to 0.78", for where no heading gives its level."""
    return interval(ends) if not ends or None in ends else f"95%: {interval(ends)}"


def direction(greater_is_better: bool) -> str:
    """Which way a metric is better."""
    return f"{'higher' if greater_is_better else 'lower'} is better"


def score(value: Score) -> str:
    """A score, or a dash if there is none."""
    return "-" if value is None else figure(value)


def percent(share: Score) -> str:
    """A share as a percentage, or a dash if there is none."""
    return "-" if share is None else f"{share:.1%}"


def commit(git: GitState, length: int = 7) -> str:
    """The start of the commit's hash, and whether any file differed from it."""
    return git.commit[:length] + " (dirty)" * git.dirty


def shortened(text: str, limit: int = 200) -> str:
    """The text without its middle if it is over `limit` characters. Long names mostly differ at one end."""
    return text if len(text) <= limit else f"{text[: limit // 2 - 2]}...{text[-(limit // 2 - 1) :]}"


def named_scores(scores: Mapping[str, Score]) -> str:
    """Each score after its name."""
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())


def brief_listing(values: Iterable[str], limit: int, full: bool) -> str:
    """The first `limit` values and a count of the rest, or with `full` all of them."""
    values = list(values)
    return listing(values, len(values) if full else limit)
