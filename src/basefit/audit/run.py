"""Running the checks, and measuring what their fixes would do to the score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from basefit.audit.associations import associations
from basefit.audit.checks import (
    binned_target,
    chosen_option,
    dominant_column,
    formula,
    free_text,
    future,
    group,
    missingness,
    new_rows,
    pair_threshold,
    rate,
    row_order,
    short_rule,
    single_column,
    time,
    val_shift,
)
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.rescoring import REFOLDING_CHECKS, Change, change_of, score_with
from basefit.audit.sample import Sample
from basefit.evaluation.setup import Setup
from basefit.findings import LEVELS, Finding

Check = Callable[[AuditContext], list[Finding]]

MIN_ROWS = 6
MAX_RESCORED = 4


def on_each_head(check: Callable[[AuditContext, Sample], list[Finding]]) -> Check:
    """Make a check of one output's sample into a check of them all."""

    def run(context: AuditContext) -> list[Finding]:
        samples = [sample for sample in context.samples if len(sample.y) >= MIN_ROWS]
        if not samples:
            raise Skipped(f"fewer than {MIN_ROWS} distinct rows")
        return [finding for sample in samples for finding in check(context, sample)]

    return run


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
    """Run the leak checks until what the fixes leave is clean, since one leak can hide the next."""
    findings: list[Finding] = []
    while new_findings := [finding for check in LEAK_CHECKS for finding in check(context, sample)]:
        findings += new_findings
    return findings


# In order: a column that a fix drops is out of the later checks.
CHECKS: tuple[tuple[str, Check], ...] = (
    ("unavailable_feature", new_rows.unavailable),
    ("future_feature", on_each_head(future.check)),
    ("target_leak", on_each_head(target_leaks)),
    # Asked only now, since a column that falls short alone may be part of an exact formula.
    ("suspicious_feature", on_each_head(partial(single_column.check, level="warning"))),
    ("suspicious_feature", on_each_head(missingness.warnings)),
    ("suspicious_feature", on_each_head(pair_threshold.check)),
    ("suspicious_feature", on_each_head(dominant_column.check)),
    ("suspicious_feature", on_each_head(row_order.check)),
    ("undeclared_group", on_each_head(group.check)),
    ("undeclared_time", on_each_head(time.check)),
    ("shift (val)", val_shift.check),
    ("shift (predict_path)", new_rows.shifted),
)


@dataclass(frozen=True)
class Audit:
    """The audit's result."""

    findings: tuple[Finding, ...]  # errors first
    associations: list[dict[str, Any]]  # strongest first
    skipped: dict[str, str]  # why each check that did not run could not
    drops: dict[Finding, tuple[str, ...]]  # the columns that each leak's fix leaves out


def audit(setup: Setup, new_rows: pd.DataFrame | None = None) -> Audit:
    """Every check, on the rows outside the test set. The result does not depend on the run's model."""
    context, skipped = AuditContext(setup, new_rows), {}
    for done, (name, check) in enumerate(CHECKS):
        setup.progress("audit", done, len(CHECKS))
        try:
            new_findings = check(context)
        except Skipped as reason:
            skipped[name] = str(reason)
            continue
        # Several outputs can raise the same finding.
        context.findings += {(finding.check, finding.columns): finding for finding in new_findings}.values()
    setup.progress("audit", len(CHECKS), len(CHECKS))
    findings = sorted(context.findings, key=lambda finding: LEVELS.index(finding.level))
    return Audit(tuple(findings), associations(context), skipped, context.drops)


def with_fixed_scores(
    setup: Setup, audit: Audit, measure: Callable[[tuple[str, ...]], float | None] = lambda fix: None
) -> tuple[Finding, ...]:
    """The findings, each with the val score under its fix.

    Each fix takes in those of all errors: a score with one leak gone and another left in would be
    no more honest than the first. `measure` gives the score of a run with these overrides. Where it
    cannot, as for a tuned run or a fix that changes the sealed rows, the score is estimated. Only the first
    `MAX_RESCORED` different fixes are scored.
    """
    narrowed = {
        finding: replace(finding, columns=audit.drops.get(finding, finding.columns))
        for finding in audit.findings
    }
    errors = [narrowed[finding] for finding in audit.findings if finding.level == "error" and finding.fix]
    context = AuditContext(setup)
    scores: dict[Change, tuple[float | None, bool]] = {}
    scored = []
    for finding in audit.findings:
        if finding.fix:
            change = change_of([*errors, narrowed[finding]])
            refolds = finding.fix if finding.check in REFOLDING_CHECKS else ()
            if change.without and not context.leave_out(change.without):
                scored.append(finding)  # no feature would be left
                continue
            pooled = ("model.per_segment=false",) if setup.config.routes_by(change.without) else ()
            fix = (*context.leave_out(change.without), *pooled, *refolds)
            if change not in scores and len(scores) < MAX_RESCORED:
                exact = measure(fix)
                scores[change] = (score_with(setup, change), True) if exact is None else (exact, False)
            score, estimated = scores.get(change, (None, False))
            finding = replace(finding, fix=fix, score_if_fixed=score, estimated=estimated)
        scored.append(finding)
    return tuple(scored)
