"""What the outputs show of the audit, beside its findings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from basefit.audit.result import ASSOCIATIONS, AUDIT_SKIPPED
from basefit.runs.part import ResultField
from basefit.runs.result import RunResult
from basefit.views.section import Line, Section, Slot
from basefit.views.shared import IN_FOLDER


class AuditSection(Section):
    """The checks that could not run, and what each feature predicts by itself."""

    template = Path(__file__).with_name("section.html")

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if full:
            for check, why in (result[AUDIT_SKIPPED] or {}).items():
                yield Line("Skipped", f"{check}: {why}", Slot.DETAIL)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"associations": result[ASSOCIATIONS], "skipped": result[AUDIT_SKIPPED] or {}}

    def vouches_for_score(self, result: RunResult) -> bool:
        return result[ASSOCIATIONS] is not None

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        skipped = result[AUDIT_SKIPPED]
        return {
            ASSOCIATIONS: result[ASSOCIATIONS],
            AUDIT_SKIPPED: skipped and dict.fromkeys(skipped, IN_FOLDER),
        }


SECTIONS = (AuditSection(),)
