"""What an opened test set showed, in words."""

from basefit.diagnosis.holdout_gap import Evidence, HoldoutGap
from basefit.errors import figure
from basefit.findings import Finding
from basefit.runs.result import TestGap

CONTAMINATION = "Check for contamination: test rows may repeat or reveal train rows"
REASONS: dict[Evidence, str] = {
    "features": "The sets differ: their features can be told apart.",
    "candidates": "Likelier cause: the choice among {:,} candidates fitted the val set.",
    "stopping": "Likelier cause: early stopping on the scored fold fitted the val set.",
    "time": "Likelier cause: the sets differ, as the target has changed over time.",
    "elimination": "Likelier cause: the sets differ, since the choice among runs ({:,}) explains too little.",
    "near": "The final model draws on more rows than a fold's, which may explain it.",
    "far": f"{CONTAMINATION}.",
    "far or easier": f"{CONTAMINATION}, unless they are simply easier.",
}


def describe_gap(found: HoldoutGap | None) -> tuple[TestGap, list[Finding]]:
    if found is None:
        return TestGap(None, "The noise of the val-test gap cannot be measured."), []
    side = "worse" if found.gap > 0 else "better"
    scores = f"Test {figure(found.test)} is {figure(abs(found.gap))} {side} than val {figure(found.val)}"
    noise = f"the noise of both sets ({figure(found.noise)})."
    if found.evidence is None:
        return TestGap(
            True, f"{scores if found.gap else f'Test equals val ({figure(found.val)})'}, within {noise}"
        ), []
    text = f"{scores}, beyond {noise} {REASONS[found.evidence].format(found.candidates)}"
    check = "test_above_val" if found.gap < 0 else "test_gap"
    finding = Finding(check, "info" if found.cause == "more_rows" else "warning", (), text)
    return TestGap(False, text, found.cause), [finding]


def reuse_findings(looks: int) -> list[Finding]:
    message = (
        f"This table's test set has had {looks} looks. If earlier ones guided any choice, "
        "it now acts as a second val set, and its score is too optimistic."
    )
    return [Finding("test_reuse", "warning", (), message)] if looks > 1 else []
