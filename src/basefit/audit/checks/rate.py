"""A column that is the target times a rate that a category sets, as a tax is."""

from itertools import islice, product

import numpy as np

from basefit.audit.columns import Feature, variance_within
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.findings import Finding

MAX_AMOUNTS = 10
MAX_CATEGORIES = 20
MAX_UNEXPLAINED = 1e-4
MIN_ROWS_PER_LEVEL = 10


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if sample.classes:
        return []
    columns = list(context.candidates(sample))
    amounts = islice((c for c in columns if c.kind == "numeric" and not c.discrete), MAX_AMOUNTS)
    categories = islice((c for c in columns if c.discrete and c.levels > 1), MAX_CATEGORIES)
    findings = {}
    for amount, category in product(amounts, categories):
        if amount.name not in findings and sets_the_rate(sample, amount, category):
            message = (
                f"{amount.name!r} is {sample.outcome.column!r} times a rate that {category.name!r} sets."
            )
            findings[amount.name] = context.leak([amount.name], message)
    return [finding for leaks in findings.values() for finding in leaks]


def sets_the_rate(sample: Sample, amount: Feature, category: Feature) -> bool:
    """Whether the ratio of the amount to the target is constant within each level of the category."""
    rows = amount.present & (amount.values != 0) & (sample.y != 0)
    if rows.sum() < max(len(rows) / 2, MIN_ROWS_PER_LEVEL * category.levels):
        return False
    y, x = np.log(np.abs(sample.y[rows].astype(float))), np.log(np.abs(amount.values[rows]))
    # Within the levels, so that a category that fixes the target alone proves nothing here.
    before, after = (variance_within(values, category.cells[rows]) for values in (y, y - x))
    explained = before > 1e-12 and after < MAX_UNEXPLAINED * before
    return explained and sample.is_significant(after / before, 2 + category.levels)
