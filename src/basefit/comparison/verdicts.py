"""Each run's verdict in the light of its ranking, whose other runs are references too."""

from basefit.comparison.entries import Entry
from basefit.comparison.ranking import Ranking
from basefit.comparison.settings import FEATURE_KEYS, fingerprint

FAULTS = ("overfit", "underfit", "both")


def stored_verdict(entry: Entry) -> str | None:
    """The verdict that the entry's runs share, if they were judged in the metric that ranks them."""
    verdicts = {member.result.verdict for member in entry.members}
    return verdicts.pop() if entry.metric_name == entry.result.metric and len(verdicts) == 1 else None


def revised_verdicts(choice: Ranking) -> dict[Entry, str]:
    """The verdicts that must give way to what the ranking shows of runs with the same features.

    A run that is worse than the best by the margin has a fault. One that ranks below a run with a fault is
    not known to be good. And there is a signal if a run above has found one.
    """
    revised: dict[Entry, str] = {}
    above: dict[str, set[str | None]] = {}
    best = choice.entries[0]
    for position, entry in enumerate(choice.entries):
        verdict, seen = stored_verdict(entry), above.setdefault(_features(entry), set())
        has_signal = bool(seen & {"good", *FAULTS})
        if verdict in ("good", "inconclusive", "no_signal") and has_signal:
            lead, margin = best.sign * (best.score - entry.score), entry.result.config.evaluation.margin
            share = 1 - (1 - min(margin, 1)) ** 2 if _is_squared(entry) else margin
            beaten = choice.standing(position) == "worse" and lead >= share * entry.error
            if beaten and _features(entry) == _features(best):
                revised[entry] = _fault(entry, lead)
            elif verdict == "no_signal" or (verdict == "good" and seen & {*FAULTS}):
                revised[entry] = "inconclusive"
        # A guess is no model of the features, so its `underfit` shows no signal.
        seen.add(None if entry.is_dummy else revised.get(entry, verdict))
    return revised


def _features(entry: Entry) -> str:
    steps = {key: value for key, value in entry.settings.items() if key.startswith(FEATURE_KEYS) and value}
    return fingerprint(steps | {"used": sorted(entry.result.features.used), "split": entry.split})


def _is_squared(entry: Entry) -> bool:
    return "." not in entry.metric_name and entry.metric.squared


def _fault(entry: Entry, lead: float) -> str:
    """As in a run's own verdict: overfit if the gap is large, or accounts for the whole lead."""
    dummy, limits = entry.result.scores.dummy, entry.result.config.evaluation
    span = entry.error + (0.0 if dummy is None else entry.sign * (entry.score - dummy))
    gap = entry.sign * (entry.train - entry.val)
    return "overfit" if gap >= min(lead, limits.large_gap * abs(span)) else "underfit"
