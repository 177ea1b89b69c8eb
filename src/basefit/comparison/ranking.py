"""The order of a table's runs, the one to recommend, and the best score's correction for selection bias."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from basefit.comparison.contrasts import Contrast, contrasts
from basefit.comparison.entries import Entry, by_split
from basefit.comparison.result import Pick, RecommendationBasis, Relation, Selection, Standing, defined
from basefit.comparison.settings import count_steps
from basefit.decisions import MISCALIBRATED, Miscalibration, miscalibration
from basefit.errors import BasefitError
from basefit.evaluation.selection import Resamples, corrected_best
from basefit.findings import Finding

# For one table's correction: resampled rows, and calls of a user's own metric.
MAX_SELECTION_ROWS, MAX_METRIC_CALLS = 10_000_000, 10_000
MIN_DRAWS, MAX_DRAWS = 40, 500
# A run this many standard errors behind wins no resample.
MAX_STANDARD_ERRORS_BEHIND = 6


@dataclass(frozen=True)
class Ranking:
    """Entries in order of val score, each tested against the best."""

    entries: list[Entry]  # best first
    against_best: list[Contrast]

    def relation(self, position: int) -> Relation:
        if np.isnan(self.entries[position].score):
            return "worse"
        return "worse" if self.against_best[position].relation == "worse" else "tie" if position else "best"

    def standing(self, position: int) -> Standing:
        if np.isnan(self.entries[position].score):
            return "worse"
        return self.against_best[position].standing if position else "best"


def simplicity(entry: Entry) -> tuple[float, ...]:
    """A sort key that puts the simplest run first.

    It goes by the number of features, each of which has to be collected and kept sound. Then come the
    model's complexity, the number of models averaged, tuning, and the steps before the fit.
    """
    models, steps = 1 + len(entry.settings.get("model.average_with") or ()), count_steps(entry.settings)
    # Nothing is known of what another tool's model read.
    features = 0 if entry.is_dummy else len(entry.result.features.used) if entry.result.has_model else np.inf
    return features, entry.complexity, models, entry.tuned, steps


def _preference(entry: Entry) -> tuple[float, ...]:
    """`simplicity`, and among equals a miscalibrated run last, which an AUC would not show."""
    return *simplicity(entry), bool(_calibration_findings(entry))


def _calibration_findings(entry: Entry) -> list[Finding]:
    return [finding for finding in entry.result.findings if finding.check == MISCALIBRATED]


def rank(entries: Sequence[Entry]) -> Ranking:
    def place(entry: Entry) -> tuple[float, tuple[float, ...]]:
        # Of two ways to the very same model, the option is the easier to run again.
        preference = *_preference(entry), bool(entry.settings.get("model.estimator"))
        return np.inf if np.isnan(entry.score) else -entry.sign * entry.score, preference

    ordered = sorted(entries, key=place)
    return Ranking(ordered, contrasts(ordered[0], ordered, picked=True))


def sound_ranking(ranking: Ranking) -> Ranking:
    """The runs to choose among: those with no fault, if any of them has a score."""
    sound = [entry for entry in ranking.entries if not entry.errors and not np.isnan(entry.score)]
    if not sound or not any(entry.errors for entry in ranking.entries):
        return ranking
    if sound[0] is not ranking.entries[0]:
        return rank(sound)
    kept = [i for i, entry in enumerate(ranking.entries) if not entry.errors]
    return Ranking([ranking.entries[i] for i in kept], [ranking.against_best[i] for i in kept])


def recommend(
    choice: Ranking, pick: Pick, labels: Mapping[Entry, str] | None = None
) -> tuple[Entry | None, RecommendationBasis | None]:
    """The best run, or the simplest that is as good, and why."""
    entries = choice.entries
    standings = [choice.standing(i) for i in range(len(entries))]
    if standings[0] != "best":
        return None, None

    def simplest(*wanted: Standing) -> int:
        positions = (i for i, standing in enumerate(standings) if standing in wanted)
        return min(positions, key=lambda i: _preference(entries[i]))

    position = simplest("best", "as_good") if pick == "simplest" else 0

    def named(entry: Entry) -> str:
        return labels[entry] if labels and entry.model == entries[position].model else entry.model

    rival = entries[simplest("best", "too_close")]
    close = (
        e
        for e, standing in zip(entries, standings, strict=True)
        if standing in ("best", "as_good", "too_close")
    )
    return entries[position], RecommendationBasis(
        candidates=len(entries),
        others=set(standings[1:]),
        leader=named(entries[0]) if position else None,
        lead=defined(choice.against_best[position].lead.mean),
        undecided=named(rival) if simplicity(rival) < simplicity(entries[position]) else None,
        dummy_ties=any(entry.complexity == 0 for entry in close),
        miscalibrated=_miscalibration(entries[position]),
        can_calibrate=_can_calibrate(entries[position]),
    )


def _miscalibration(entry: Entry) -> Miscalibration | None:
    """The run's miscalibration, from its predictions, so that a run without that check is judged too."""
    result = entry.result
    if result.lacks_probabilities or entry.is_dummy or not any(head.classes for head in result.heads):
        return None
    try:
        return miscalibration(entry.members[0].predictions)
    except BasefitError:  # the stored scores rank without them
        return None


def _can_calibrate(entry: Entry) -> bool:
    in_vain = any(not finding.fix for finding in _calibration_findings(entry))
    return entry.result.has_model and not (in_vain or entry.result.config.model.calibrate)


def selection_correction(choice: Ranking, max_runs: int) -> tuple[float | None, Selection]:
    """The best score of `choice` corrected for the pick, and a record of how."""
    best = choice.entries[0]
    contenders = _contenders(choice)
    used = contenders[:max_runs]
    record = Selection(best.run, defined(best.score), runs=len(used), of=len(contenders))
    if len(used) < 2:
        return (best.score if used else None), record
    try:
        draws = _draws(used)
        splits = {
            split: entry.members[i[0]] for entry in used for split, i in by_split(entry.members).items()
        }
        resamples = Resamples([member.predictions for member in splits.values()], draws)
        scores = [
            np.mean([resamples.scores(best.metric, member.predictions) for member in entry.members], axis=0)
            for entry in used
        ]
    except BasefitError as error:
        return None, replace(record, skipped=str(error))
    corrected = corrected_best([entry.score for entry in used], scores, best.sign)
    return defined(corrected), replace(record, draws=draws)


def _contenders(choice: Ranking) -> list[Entry]:
    """The distinct entries that could win a resample."""
    distinct: dict[tuple[str, bytes, tuple[float, float]], Entry] = {}
    for entry, contrast in zip(choice.entries, choice.against_best, strict=True):
        hopeless = (
            contrast.relation == "worse"
            and contrast.lead.mean > MAX_STANDARD_ERRORS_BEHIND * contrast.lead.se
        )
        if not hopeless and not np.isnan(entry.score):
            distinct.setdefault((entry.split, entry.folds.tobytes(), entry.interval), entry)
    return list(distinct.values())


def _draws(entries: Sequence[Entry]) -> int:
    results = [member.result for entry in entries for member in entry.members]
    if entries[0].metric.builtin:
        rows = sum(result.rows.val * len(result.folds) * len(result.heads) for result in results)
        return int(np.clip(MAX_SELECTION_ROWS // max(rows, 1), MIN_DRAWS, MAX_DRAWS))
    draws = MAX_METRIC_CALLS // sum(2 * len(result.folds) * len(result.heads) for result in results)
    if draws < MIN_DRAWS // 2:
        raise BasefitError("your own metric would be called too often. Use --where or a built-in --metric.")
    return min(draws, MAX_DRAWS)
