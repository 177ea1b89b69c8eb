"""Val rows that are unlike their train rows."""

from basefit.audit.context import AuditContext, Skipped
from basefit.audit.shift import MIN_ROWS, Side, find_shift
from basefit.findings import Finding

MAX_FOLDS = 3


def check(context: AuditContext) -> list[Finding]:
    setup = context.setup
    if setup.method != "predefined" and not setup.time_ordered:
        raise Skipped("val rows are drawn at random, so they differ from train by chance alone")
    rows = setup.task.heads[0].samples
    # Early windows follow so little history that they are bound to be new.
    folds = setup.folds[-1:] if setup.time_ordered else setup.folds[:MAX_FOLDS]
    pairs = [(rows.at(fold.train), rows.at(fold.val)) for fold in folds]
    pairs = [pair for pair in pairs if min(map(len, pair)) >= MIN_ROWS]
    if not pairs:
        raise Skipped(f"fewer than {MIN_ROWS} rows on one side")
    for train, val in pairs:
        sides = Side.of(train), Side.of(val)
        if findings := find_shift(*sides, "val", setup.task.schema.sources, setup.config.seed, setup.clock):
            return findings
    return []
