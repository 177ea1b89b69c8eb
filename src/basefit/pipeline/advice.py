"""Advice is given only if the run that it leads to would be accepted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from basefit.config.compose import Job, plan
from basefit.config.words import merge_overrides
from basefit.data.names import with_resolved_names
from basefit.data.reshape import with_melt_group
from basefit.data.table import Table
from basefit.errors import BasefitError
from basefit.findings import LEVELS, Finding
from basefit.pipeline.checks import checked
from basefit.pipeline.prepare import table_key
from basefit.pipeline.session import Session, digest


@dataclass(frozen=True)
class DryRun:
    """Puts a job with some overrides changed through the checks that every run passes before its fits."""

    job: Job
    table: Table
    session: Session

    def refusal(self, changes: Sequence[str]) -> str | None:
        words = tuple(merge_overrides(self.job.overrides, changes))
        return self.session.remember("refusal", digest(self.job.flags, words), lambda: self._refusal(words))

    def accepts(self, changes: Sequence[str]) -> bool:
        return self.refusal(changes) is None

    def vetted(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """The findings, gravest first. A fix that would be refused gives way to the reason."""
        ordered = sorted(findings, key=lambda finding: LEVELS.index(finding.level))
        # The next command applies the fixes of all errors and warnings at once.
        together = [word for finding in ordered if finding.level != "info" for word in finding.fix]
        agree = not together or self.accepts(together)
        taken: tuple[str, ...] = ()
        for finding in ordered:
            joins, refusal = finding.level != "info", None
            # A dry run types the table again, so a part of an accepted list of drops is spared one.
            if finding.fix and not (agree and joins and all(map(_is_drop, finding.fix))):
                refusal = self.refusal(finding.fix)
                if joins and not agree:
                    refusal = refusal or self.refusal((*taken, *finding.fix))
            if refusal:
                cause = refusal.partition(". ")[0].removesuffix(".")
                message = f"{finding.message} The usual fix would be refused: {cause}."
                agree = agree and not joins
                finding = replace(finding, message=message, fix=(), score_if_fixed=None)
            elif joins:
                taken += finding.fix
            yield finding

    def _refusal(self, overrides: tuple[str, ...]) -> str | None:
        request = replace(self.job.base, overrides=(*self.job.base.overrides, *overrides))
        # A copy, so that nothing that the next job needs is pushed out.
        values = defaultdict(dict, {kind: dict(kept) for kind, kept in self.session.values.items()})
        session, columns = Session(self.session.data, values=values), self.table.frame.columns
        try:
            config = plan(request, lambda _, features=False: columns).jobs[0].config
            # Advice changes the roles of columns, which is no reason to read the file again.
            spelt = replace(config, dataset=replace(config.dataset, target=self.table.config.dataset.target))
            spelt = with_resolved_names(with_melt_group(spelt, columns), columns)
            session.remember("table", table_key(config), lambda: replace(self.table, config=spelt))
            checked(config, session)
        except BasefitError as refusal:
            return str(refusal)
        return None


def _is_drop(override: str) -> bool:
    return override.startswith("dataset.drop=")
