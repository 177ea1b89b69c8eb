"""Runs judged against a baseline that the user names, and the gate on that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from basefit.comparison.contrasts import contrasts
from basefit.comparison.entries import Entry, table_traits
from basefit.errors import BasefitError, GateFailed, count, figure, listing
from basefit.runs.folder import RunFolder


def judge_baseline(baseline: RunFolder, groups: Sequence[Sequence[Entry]]) -> dict[str, Any]:
    everything = [entry for group in groups for entry in group]
    reference = next((e for e in everything if any(m.folder is baseline for m in e.members)), None)
    if reference is None or np.isnan(reference.score):
        raise BasefitError(f"The baseline {baseline.path} has no score in this metric. Choose another run.")
    traits = table_traits(reference)
    apart = {
        entry.run: [trait for trait, value in table_traits(entry).items() if value != traits[trait]]
        for entry in everything
        if entry is not reference
    }
    others = [entry for entry in everything if apart.get(entry.run) == []]
    if not others:
        reasons = sorted({trait for traits in apart.values() for trait in traits})
        cause = f"the others differ in {listing(reasons)}" if reasons else "there is no other finished run"
        raise BasefitError(
            f"No run can be compared with the baseline {baseline.path}: {cause}. "
            "Run both on the same data, target, test rows and metric."
        )
    runs = [
        {
            "run": entry.run,
            "relation": contrast.relation if contrast.measurable else "unknown",
            "difference": contrast.lead.mean,
            "difference_interval": contrast.lead.interval(),
            "p_value": contrast.p_value,
            "paired": contrast.paired,
        }
        for entry, contrast in zip(others, contrasts(reference, others, picked=False), strict=True)
    ]
    set_apart = [{"run": run, "differs_in": traits} for run, traits in apart.items() if traits]
    return {"run": reference.run, "val": reference.score, "runs": runs, "apart": set_apart}


def enforce_baseline(document: dict[str, Any], named: Sequence[Path]) -> None:
    """Fails on a run that is worse, and refuses to pass one of `named` that could not be judged."""
    baseline = document["baseline"]
    if worse := [run for run in baseline["runs"] if run["relation"] == "worse"]:
        trailing = [f"{run['run']} by {figure(run['difference'])}" for run in worse[:5]]
        raise GateFailed(
            f"{count(len(worse), 'run')} worse than the baseline {baseline['run']} beyond noise: "
            f"{', '.join(trailing)}{', ...' if len(worse) > 5 else ''}."
        )
    required = {path.resolve() for path in named}
    unjudged = [
        *(
            (run["run"], "the noise cannot be measured")
            for run in baseline["runs"]
            if run["relation"] == "unknown"
        ),
        *(
            (run["run"], f"it differs in {listing(run['differs_in'])}")
            for run in baseline["apart"]
            if Path(run["run"]).resolve() in required
        ),
        *(
            (run["run"], f"its status is {run['status']}")
            for run in document["unfinished"]
            if Path(run["run"]).resolve() in required
        ),
    ]
    if unjudged:
        run, cause = unjudged[0]
        raise BasefitError(
            f"{run} cannot be compared with the baseline: {cause}. Run it again, or leave it out."
        )
