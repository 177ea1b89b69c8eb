"""Where the audit enters a run."""

import msgspec

from basefit.audit.result import ASSOCIATIONS, AUDIT_SKIPPED
from basefit.runs.files import jsonable
from basefit.runs.rehearsal import rehearsal_rows
from basefit.runs.stage import Contribution, FittedRun, Stage


def audit_run(run: FittedRun) -> Contribution:
    """The audit's stage. A sweep's jobs share the checks; only the fixes' scores depend on the model."""
    from basefit.audit.run import ValScore, audit, with_fixed_scores

    dry_run, session = run.dry_run, run.dry_run.session
    audited = session.remember(
        "audit", run.prepared.key, lambda: audit(run.setup, rehearsal_rows(run.prepared, session))
    )
    associations = msgspec.convert(jsonable(audited.associations), ASSOCIATIONS.type)
    own = ValScore(run.result.scores.val, run.result.scores.dummy, run.result.interval or (None, None))
    return Contribution(
        {ASSOCIATIONS: associations, AUDIT_SKIPPED: audited.skipped},
        with_fixed_scores(
            run.setup, audited, dry_run.score, lambda fix: dry_run.accepts(dry_run.as_overrides(fix)), own
        ),
        urgent=True,
    )


STAGES = (Stage("audit", FittedRun, audit_run, level="standard"),)
