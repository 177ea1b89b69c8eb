"""What `result.json` says of the audit, beside its findings."""

from basefit.runs.part import Part, ResultField, Score


class Association(Part):
    feature: str
    r: Score
    skill: Score


ASSOCIATIONS = ResultField("associations", tuple[Association, ...])  # absent if not audited
AUDIT_SKIPPED = ResultField("audit_skipped", dict[str, str])  # why each skipped check could not run
FIELDS = (ASSOCIATIONS, AUDIT_SKIPPED)
