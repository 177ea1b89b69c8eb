"""An identifier, or the order of the rows, that predicts the target."""

import pandas as pd

from basefit.audit.columns import Feature, column_of
from basefit.audit.context import AuditContext, as_skill
from basefit.audit.sample import Sample
from basefit.evaluation.correlation import correlation, ranks
from basefit.findings import Finding

MAX_UNEXPLAINED = 0.5


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    rows, target = sample.head.samples, sample.outcome.column
    table_rows = rows.row[sample.positions]

    def unexplained_by(column: Feature) -> float | None:
        # Whatever counts along with a declared time follows the trend, as time itself does.
        if (
            rows.time is not None
            and abs(correlation(ranks(column.values), rows.time[sample.positions])) > 0.9
        ):
            return None
        unexplained = sample.unexplained_by(column)
        return (
            unexplained if unexplained < MAX_UNEXPLAINED and sample.is_significant(unexplained, 3) else None
        )

    findings = []
    for name, series in context.setup.task.spare.loc[table_rows].items():
        if unexplained := unexplained_by(column_of(name, series, "numeric")):
            message = f"The identifier {name!r} predicts {target!r} (skill {as_skill(unexplained)})."
            message += " It is no feature, but check that no other column shows how the rows were gathered."
            findings.append(Finding("suspicious_feature", "warning", (name,), message))
    if findings or rows.time is not None:
        return [finding for finding in findings if finding.columns[0] not in context.dataset.trusted]
    # Many honest tables are sorted by their target, and no model is shown the order.
    if unexplained := unexplained_by(column_of("row", pd.Series(table_rows), "numeric")):
        message = f"The order of the rows predicts {target!r} (skill {as_skill(unexplained)})."
        return [Finding("suspicious_feature", "info", (), f"{message} No model sees it.")]
    return []
