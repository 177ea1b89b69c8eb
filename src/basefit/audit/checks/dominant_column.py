"""A column far stronger than all others. It may be honest, so this is never an error."""

import numpy as np

from basefit.audit.columns import Feature, are_equivalent
from basefit.audit.context import AuditContext, as_skill, quoted
from basefit.audit.sample import Sample
from basefit.audit.strength import strength_of, strong_columns
from basefit.errors import count
from basefit.findings import Finding

MAX_UNEXPLAINED = 0.25
MAX_UNEXPLAINED_AMOUNT = 0.1  # one amount often grows with another, as a price does with a size
MIN_LEAD = 3  # the next best column leaves this many times as much
FEW_ROWS = 50


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    # What a formula's fix keeps is expected to be strong.
    excluded = {*context.dataset.trusted, *(name for finding in context.drops for name in finding.columns)}
    strong = [
        strength for strength in strong_columns(context, sample) if strength.column.name not in excluded
    ]
    if not strong:
        return []
    best = strong[0]
    leaders = [
        strength.column
        for strength in strong
        if strength is best or are_equivalent(strength.column, best.column)
    ]
    dropped = context.dropped()
    others = [column for column in sample.skills if column not in leaders and column.name not in dropped][:3]
    if not others:
        return []
    unexplained, rival = best.unexplained, min(strength_of(sample, column).unexplained for column in others)
    names = [column.name for column in leaders]
    message = (
        f"{quoted(names)} alone has skill {as_skill(unexplained)}; no other column passes {as_skill(rival)}."
    )
    limit = MAX_UNEXPLAINED if sample.classes or best.column.discrete else MAX_UNEXPLAINED_AMOUNT
    if (
        unexplained < limit
        and rival > max(MIN_LEAD * unexplained, 0.1)
        and sample.is_significant(unexplained, 1)
    ):
        return context.leak(names, message, "warning")
    rows = sample.target.units
    if (
        rows < FEW_ROWS
        and unexplained < 0.5
        and rival > 1.5 * unexplained
        and passes_f_test(sample, best.column)
    ):
        message = f"{quoted(names)} stands out, but {count(rows, 'row')} prove little."
        return context.leak(names, message, "info")
    return []


def passes_f_test(sample: Sample, column: Feature) -> bool:
    """An F test of the column's cells at 5%, allowing for the number of columns."""
    from scipy.special import fdtrc

    cells = np.unique(column.cells, return_inverse=True)[1]
    rows, levels, values = len(cells), cells.max() + 1, sample.target.values
    means = np.array([values[cells == cell].mean(axis=0) for cell in range(levels)])
    within = max(((values - means[cells]) ** 2).sum(), 1e-12)
    between = ((means[cells] - values.mean(axis=0)) ** 2).sum()
    if not 1 < levels < rows:
        return False
    p_value = fdtrc(levels - 1, rows - levels, between / (levels - 1) / (within / (rows - levels)))
    return bool(p_value * len(sample.columns) < 0.05)
