"""A column that repeats whichever other column the class picks, such as the price of the option taken."""

from itertools import islice

import numpy as np

from basefit.audit.context import AuditContext, quoted
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.findings import Finding

MAX_COLUMNS = 40
MIN_MATCH_SHARE = 0.98


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    numbers = (c for c in context.candidates(sample) if c.kind == "numeric" and c.levels > 2)
    columns = list(islice(numbers, MAX_COLUMNS))
    if not sample.classes or len(columns) < 3 or not sample.is_significant(0, 3):
        return []
    X, findings = np.column_stack([column.values for column in columns]), []
    for at, column in enumerate(columns):
        equal, y = (column.values[:, None] == X)[column.present], sample.y[column.present]
        equal[:, at] = False
        if equal.any(axis=1).mean() < MIN_MATCH_SHARE or equal.mean(axis=0).max() > MIN_MATCH_SHARE:
            continue
        shares = np.array([equal[y == label].mean(axis=0) for label in np.unique(y)])
        picked = np.unique(shares.argmax(axis=1))
        matches = np.unique(X[:, picked] == column.values[:, None], axis=0, return_inverse=True)[1]
        if shares.max(axis=1).min() > MIN_MATCH_SHARE and unexplained_by_cells(matches, sample.target) < 0.5:
            options = quoted(columns[index].name for index in picked)
            message = f"{column.name!r} repeats whichever of {options} {sample.outcome.column!r} picks."
            findings += context.leak([column.name], message)
    return findings
