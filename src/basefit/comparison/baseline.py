"""Runs tested against the baseline run that the user names, and `--fail-if-worse`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from basefit.comparison.changes import columns_moved_test_rows
from basefit.comparison.contrasts import contrasts
from basefit.comparison.entries import Entry, differing_traits
from basefit.comparison.result import Baseline, Comparison, JudgedRun, UnjudgedRun
from basefit.errors import BasefitError, GateFailed, count, figure, listing
from basefit.runs.folder import RunFolder


def judge_baseline(baseline: RunFolder, groups: Sequence[Sequence[Entry]]) -> Baseline:
    """Test every comparable run against the baseline, and list the others."""
    everything = [entry for group in groups for entry in group]
    reference = next((e for e in everything if any(m.folder is baseline for m in e.members)), None)
    if reference is None or np.isnan(reference.score):
        raise BasefitError(f"The baseline {baseline.path} has no score in this metric. Choose another run.")
    apart = {entry.run: differing_traits(entry, reference) for entry in everything if entry is not reference}
    others = [entry for entry in everything if apart.get(entry.run) == []]
    if not others:
        reasons = sorted({trait for traits in apart.values() for trait in traits})
        cause = f"the others differ in {listing(reasons)}" if reasons else "there is no other finished run"
        if any(columns_moved_test_rows(entry, reference) for entry in everything):
            cause += ", which their other columns moved"
        raise BasefitError(
            f"No run can be compared with the baseline {baseline.path}: {cause}. "
            "Run both on the same data, target, test rows and metric."
        )
    judged = zip(others, contrasts(reference, others, picked=False), strict=True)
    runs = [JudgedRun(run=entry.run, **asdict(contrast.as_difference())) for entry, contrast in judged]
    set_apart = [UnjudgedRun(run, traits) for run, traits in apart.items() if traits]
    return Baseline(reference.run, reference.score, runs, set_apart)


def enforce_baseline(comparison: Comparison, named: Sequence[Path]) -> None:
    """Fails on a run that is worse, and refuses to pass one of `named` that could not be judged."""
    baseline = comparison.baseline
    assert baseline is not None
    if worse := [run for run in baseline.runs if run.relation == "worse"]:
        trailing = [f"{run.run} by {figure(run.difference)}" for run in worse[:5]]
        raise GateFailed(
            f"{count(len(worse), 'run')} worse than the baseline {baseline.run} beyond noise: "
            f"{', '.join(trailing)}{', ...' if len(worse) > 5 else ''}."
        )
    required = {path.resolve() for path in named}
    others = [(run.run, f"it differs in {listing(run.differs_in)}") for run in baseline.apart]
    others += [
        (run.run, f"its status is {run.status}") for run in (*comparison.unfinished, *comparison.final)
    ]
    unjudged = [(r.run, "the noise cannot be measured") for r in baseline.runs if r.relation == "unknown"]
    unjudged += [(run, cause) for run, cause in others if Path(run).resolve() in required]
    if unjudged:
        run, cause = unjudged[0]
        raise BasefitError(
            f"{run} cannot be compared with the baseline: {cause}. Run it again, or leave it out."
        )
