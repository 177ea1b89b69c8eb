"""Running the checks, and measuring what their fixes would do to the score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from basefit.audit.associations import associations
from basefit.audit.checks import (
    binned_target,
    chosen_option,
    dominant_column,
    flags,
    formula,
    free_text,
    future,
    group,
    late_date,
    missingness,
    neighbours,
    new_rows,
    offshoots,
    pair_threshold,
    rate,
    row_order,
    short_rule,
    single_column,
    time,
    val_shift,
)
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.rescoring import Change, Role, changed_setup, score_with
from basefit.audit.sample import Sample
from basefit.config.words import merge_overrides
from basefit.errors import figure
from basefit.evaluation.setup import Setup
from basefit.findings import LEVELS, Finding

Check = Callable[[AuditContext], list[Finding]]

MIN_ROWS = 6
MAX_INFOS = 3  # whose fixes are scored
MIN_COST = 0.05  # of the model's lead over the dummy: a fix that takes less leaves the score as it is


def on_each_head(check: Callable[[AuditContext, Sample], list[Finding]]) -> Check:
    """Make a check of one output's sample into a check of them all."""

    def run(context: AuditContext) -> list[Finding]:
        samples = [sample for sample in context.samples if len(sample.y) >= MIN_ROWS]
        if not samples:
            raise Skipped(f"fewer than {MIN_ROWS} distinct rows")
        return [finding for sample in samples for finding in check(context, sample)]

    return run


def on_first_head(check: Callable[[AuditContext, Sample], list[Finding]]) -> Check:
    """The same for a check that declares a role, which all outputs share: the first to find one decides."""
    return on_each_head(
        lambda context, sample: [] if set(context.roles) - set(context.findings) else check(context, sample)
    )


LEAK_CHECKS = (
    missingness.errors,
    single_column.check,
    free_text.check,
    formula.check,
    rate.check,
    binned_target.check,
    short_rule.check,
    chosen_option.check,
)


def target_leaks(context: AuditContext, sample: Sample) -> list[Finding]:
    return [finding for check in LEAK_CHECKS for finding in check(context, sample)]


# In order: a column that a fix drops is out of the later checks.
CHECKS: tuple[tuple[str, Check], ...] = (
    ("unavailable_feature", new_rows.unavailable),
    ("future_feature", on_each_head(future.check)),
    ("target_leak", on_each_head(target_leaks)),
    ("target_leak", on_each_head(offshoots.check)),
    # Asked only now, since a column that falls short alone may be part of an exact formula.
    ("suspicious_feature", on_each_head(partial(single_column.check, level="warning"))),
    ("suspicious_feature", on_each_head(flags.check)),
    ("suspicious_feature", on_each_head(missingness.warnings)),
    ("suspicious_feature", on_each_head(late_date.check)),
    ("suspicious_feature", on_each_head(pair_threshold.check)),
    ("suspicious_feature", on_each_head(dominant_column.check)),
    ("undeclared_group", on_first_head(group.check)),
    ("undeclared_time", on_first_head(time.check)),
    ("undeclared_time", on_first_head(neighbours.check)),
    ("undeclared_group", on_first_head(group.check_runs)),
    ("suspicious_feature", on_each_head(row_order.check)),
)
# These describe the folds that the run has, and not those that a fix would give it.
SHIFT_CHECKS: tuple[tuple[str, Check], ...] = (
    ("shift (val)", val_shift.check),
    ("shift (predict_path)", new_rows.shifted),
)


@dataclass(frozen=True)
class Audit:
    """The audit's result."""

    findings: tuple[Finding, ...]  # errors first
    associations: list[dict[str, Any]]  # strongest first
    skipped: dict[str, str]  # why each check that did not run could not
    drops: dict[Finding, tuple[str, ...]]  # the columns that each fix leaves out
    roles: dict[Finding, Role]  # the group or the time that each fix declares


@dataclass(frozen=True)
class ValScore:
    """The run's own val score, against which that of a fix is judged."""

    val: float | None
    dummy: float | None
    interval: tuple[float | None, float | None]

    def holds_at(self, score: float | None, sign: float) -> bool:
        """Whether this other score lies inside the interval, and keeps nearly all the lead over the dummy."""
        val, dummy, low, high, other = np.array([self.val, self.dummy, *self.interval, score], float)
        lead = sign * (val - dummy)
        return bool(low <= other <= high and lead > 0 and sign * (val - other) < MIN_COST * lead)


def audit(setup: Setup, new_rows: pd.DataFrame | None = None) -> Audit:
    """Every check, on the rows outside the test set. The result does not depend on the run's model.

    One fault can hide the next. So after each fix the checks start again, on the table as the fixes would
    leave it, until none finds anything new.
    """
    context, skipped = AuditContext(setup, new_rows), dict[str, str]()
    strengths, place, reached, steps = associations(context), 0, 0, len(CHECKS) + len(SHIFT_CHECKS)
    while place < len(CHECKS):
        if is_first := place == reached:
            setup.progress("audit", place, steps)
            reached += 1
        found = run_check(context, *CHECKS[place], skipped if is_first else {})
        if any(finding in context.roles for finding in found):
            context.refold(changed_setup(setup, Change(roles=tuple(context.roles.values()))))
        place = 0 if any(finding.fix and finding.level != "info" for finding in found) else place + 1
    context.refold(setup)
    for name, check in SHIFT_CHECKS:
        run_check(context, name, check, skipped)
    setup.progress("audit", steps, steps)
    findings = sorted(context.findings, key=lambda finding: LEVELS.index(finding.level))
    raised = {finding.check for finding in findings}
    skipped = {name: reason for name, reason in skipped.items() if name not in raised}
    return Audit(tuple(findings), strengths, skipped, context.drops, context.roles)


def run_check(context: AuditContext, name: str, check: Check, skipped: dict[str, str]) -> list[Finding]:
    """Adds the check's new findings to the context, and returns them."""
    try:
        found = check(context)
    except Skipped as reason:
        skipped[name] = str(reason)
        return []
    # Several outputs, or a later round, can raise the same finding.
    known = {(finding.check, finding.columns) for finding in context.findings}
    new = {key: finding for finding in found if (key := (finding.check, finding.columns)) not in known}
    for finding in new.values():
        if finding not in context.drops and (columns := context.left_out_by(finding.fix)):
            context.drops[finding] = columns
    context.findings += new.values()
    return list(new.values())


def with_fixed_scores(
    setup: Setup,
    audit: Audit,
    measure: Callable[[tuple[str, ...]], float | None] = lambda fix: None,
    accepts: Callable[[tuple[str, ...]], bool] = lambda fix: True,
    own: ValScore | None = None,
) -> tuple[Finding, ...]:
    """The findings, with one fix for all errors and warnings, and the val score under it.

    A score with one fault mended and another left in would be no more honest than the first. An info's fix
    comes on top of that one. A fix that `accepts` refuses beside the others stays as its check gave it.
    `measure` gives the score of a run with these overrides. Where it cannot, as for a tuned run or a fix that
    changes the sealed rows, the score is estimated.

    A group or a time is guessed from what a probe model loses. Where declaring it is all that there is to
    mend, and the run's `own` score holds, the finding is only an info.
    """
    context = AuditContext(setup)

    def change_of(findings: list[Finding]) -> Change:
        without = dict.fromkeys(name for finding in findings for name in audit.drops.get(finding, ()))
        return Change(tuple(without), tuple(audit.roles[f] for f in findings if f in audit.roles))

    def fix_of(findings: list[Finding]) -> tuple[str, ...]:
        pooled = ["model.per_segment=false"] * setup.config.routes_by(change_of(findings).without)
        return tuple(merge_overrides((), [*(word for finding in findings for word in finding.fix), *pooled]))

    def can_run(findings: list[Finding]) -> bool:
        without = change_of(findings).without
        return not findings or (bool(not without or context.leave_out(without)) and accepts(fix_of(findings)))

    def joint_fix(findings: list[Finding]) -> dict[str, Any]:
        fix = fix_of(findings)
        score, estimated = measure(fix), False
        # The estimate knows drops and roles, and would ignore any other override.
        others = (word for f in findings if f not in audit.roles for word in f.fix)
        if score is None and all(context.left_out_by([word]) for word in others):
            score, estimated = score_with(setup, change_of(findings)), True
        return {"fix": fix, "score_if_fixed": score, "estimated": estimated}

    errors, warnings, infos = ([f for f in audit.findings if f.fix and f.level == level] for level in LEVELS)
    joined = errors + warnings
    if not can_run(joined):
        if not can_run(joined := errors):
            return audit.findings
        for warning in warnings:
            joined = [*joined, warning] if can_run([*joined, warning]) else joined
    fixes = dict.fromkeys(joined, joint := joint_fix(joined) if joined else {})
    guessed = {
        f for f, role in audit.roles.items() if role.kind != "time" or not setup.config.dataset.in_time
    }
    score = joint.get("score_if_fixed")
    if own and set(joined) <= guessed and own.holds_at(score, setup.metric.sign):
        remark = f" That is for a small booster: this model keeps its score, with val about {figure(score)}."
        fixes = {f: joint | {"level": "info", "message": f.message + remark} for f in joined}
        joined = []
    fixes |= {info: joint_fix([*joined, info]) for info in infos[:MAX_INFOS] if can_run([*joined, info])}
    return tuple(replace(finding, **fixes.get(finding, {})) for finding in audit.findings)
