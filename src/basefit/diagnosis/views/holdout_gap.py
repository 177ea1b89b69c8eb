"""What an opened test set showed, in words."""

from basefit.diagnosis.holdout_gap import GapReason, HoldoutGap
from basefit.diagnosis.result import TestGap
from basefit.errors import figure
from basefit.findings import Finding

CONTAMINATION = "Check for contamination: test rows may repeat or reveal train rows"
REASONS: dict[GapReason, str] = {
    "features": "The sets differ: their features can be told apart.",
    "candidates": "Likelier cause: the choice among {:,} candidates fitted the val set.",
    "stopping": "Likelier cause: early stopping on the scored fold fitted the val set.",
    "time": "Likelier cause: the sets differ, as the target has changed over time.",
    "elimination": "Likelier cause: the sets differ, since the choice among runs ({:,}) explains too little.",
    "near": "The final model draws on more rows than a fold's, which may explain it.",
    "lucky": "The test rows may simply be easier ones.",
    "far": f"{CONTAMINATION}.",
    "far or easier": f"{CONTAMINATION}, unless they are simply easier.",
}


def describe_gap(holdout: HoldoutGap | None) -> tuple[TestGap, list[Finding]]:
    """The result's `test_gap`, and a finding if test and val differ beyond noise."""
    if holdout is None:
        return TestGap(None, "The noise of the val-test gap cannot be measured."), []
    gap, noise = holdout.measured.gap, holdout.measured.noise
    text = f"Test {figure(holdout.test)} is {_worse_by(holdout.gap)} than val {figure(holdout.val)}"
    text = text if holdout.gap else f"Test equals val ({figure(holdout.val)})"
    same_side = (holdout.gap > 0) == (gap > 0)
    if (abs(holdout.gap) > noise) != holdout.measured.in_score or (holdout.reason and not same_side):
        # The plain difference would seem to say otherwise.
        text += (
            ", but the two are not like for like. With each row predicted by one fold's model, "
            f"as in val, test is {_worse_by(gap)}"
        )
    text += (
        f", {'beyond' if holdout.measured.in_score else 'within'} the noise of both sets ({figure(noise)})."
    )
    if holdout.reason is None:
        return TestGap(True, text), []
    if not holdout.measured.in_score:
        text += f" But the typical test row has clearly {'more' if gap > 0 else 'less'} error."
    text += f" {REASONS[holdout.reason].format(holdout.candidates)}"
    check = "test_above_val" if gap < 0 else "test_gap"
    finding = Finding(check, "info" if holdout.reason in ("near", "lucky") else "warning", (), text)
    return TestGap(False, text, holdout.cause), [finding]


def _worse_by(gap: float) -> str:
    return f"{figure(abs(gap))} {'worse' if gap > 0 else 'better'}"
