"""Dry runs: a run's command with more overrides, taken up to its fits, so that advice runs as printed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from basefit.config.compose import Job
from basefit.config.options import GROUP_KEYS, conf_folders, is_shipped
from basefit.config.overrides import key_of
from basefit.config.schema import Config, Model
from basefit.config.words import merge_overrides
from basefit.data.names import with_resolved_names
from basefit.data.reshape import with_melt_group
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup
from basefit.findings import LEVELS, Finding
from basefit.runs.checks import prepare_and_check
from basefit.runs.prepare import Prepared, table_key
from basefit.runs.session import Session, digest


@dataclass(frozen=True)
class DryRun:
    """What a job would do with `changes`, which are overrides to add to its command."""

    job: Job
    prepared: Prepared
    session: Session
    _configs: dict[tuple[str, ...], Config] = field(default_factory=dict, init=False)
    _models: dict[str, Model] = field(default_factory=dict, init=False)

    def config(self, changes: Sequence[str]) -> Config | None:
        """The changed command's config, or None if it is refused."""
        try:
            return self._config(changes)
        except BasefitError:
            return None

    def setup(self, changes: Sequence[str]) -> Setup | None:
        """What the changed command would fit. None if it is refused, or holds a row that is sealed here."""
        try:
            changed, current = self._prepared(changes).setup, self.prepared.setup
        except BasefitError:
            return None
        self.session.remember("refusal", self._key(changes), lambda: None)
        # Another time may join other rows, and the table is not read again.
        if changed.config.dataset.time != current.config.dataset.time:
            return None
        if np.isin(changed.task.rows, self.prepared.split.test).any():
            return None
        return replace(changed, workers=current.workers, progress=current.progress)

    def score(self, changes: Sequence[str]) -> float | None:
        """The val score of the changed run. None where that takes a search, or rows that are sealed here."""
        searches = self.job.config.tuning.method != "none" or self.job.config.model.time_limit
        if searches or not (changed := self.setup(self.as_overrides(changes))):
            return None
        try:
            score = mean_defined(cross_validate(changed, train=False, stage="fix").val_scores(changed.metric))
        except BasefitError:
            return None
        return float(score) if np.isfinite(score) else None

    def model_option(self, name: str) -> Model:
        """The model of `model=NAME`, from the config folders that this command reads."""
        if name not in self._models:
            self._models[name] = self.job.model_option(name, self._columns)
        return self._models[name]

    def as_overrides(self, changes: Sequence[str]) -> tuple[str, ...]:
        """The changes, so written that they take effect and undo nothing else that the user set."""
        return tuple(map(self._spelt, changes))

    def refusal(self, changes: Sequence[str]) -> str | None:
        """Why the changed command would be refused before its fits, or None."""
        return self.session.remember("refusal", self._key(changes), lambda: self._refusal(changes))

    def accepts(self, changes: Sequence[str]) -> bool:
        """Whether the changed command would pass every check."""
        return self.refusal(changes) is None

    def with_runnable_fixes(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """The findings, gravest first. A fix that would be refused is replaced by the reason."""
        rewritten = (replace(finding, fix=self.as_overrides(finding.fix)) for finding in findings)
        ordered = sorted(rewritten, key=lambda finding: LEVELS.index(finding.level))
        # The next command applies the fixes of all errors and warnings at once.
        together = [word for finding in ordered if finding.level != "info" for word in finding.fix]
        accepted_together = not together or self.accepts(together)
        taken: tuple[str, ...] = ()
        for finding in ordered:
            is_applied, refusal = finding.level != "info", None
            # A dry run types the table again, so a part of an accepted list of drops is spared one.
            is_covered = accepted_together and is_applied and all(map(_is_drop, finding.fix))
            if finding.fix and not is_covered:
                refusal = self.refusal(finding.fix)
                if is_applied and not accepted_together:
                    refusal = refusal or self.refusal((*taken, *finding.fix))
            if refusal:
                cause = refusal.partition(". ")[0].removesuffix(".")
                message = f"{finding.message} The usual fix would be refused: {cause}."
                accepted_together = accepted_together and not is_applied
                finding = replace(finding, message=message, fix=(), score_if_fixed=None)
            elif is_applied:
                taken += finding.fix
            yield finding

    vetted = with_runnable_fixes

    def _spelt(self, change: str) -> str:
        """`group=option`, or the key that it sets where the option would not do that.

        An option replaces a file of the user's own, and loses to a key that the user has set.
        """
        job, (group, _, option) = self.job, change.partition("=")
        if group == "model" or not (key := GROUP_KEYS.get(group)):
            return change
        folder = job.base.config_dir
        if not all(is_shipped(group, name, folder) for name in (job.options.get(group), option)):
            return f"{key}={option}"
        roots = sum((place / "basefit.yaml").exists() for place in conf_folders(folder))
        if roots == 1 and not (
            job.flags or job.options.get("experiment") or key in map(key_of, job.overrides)
        ):
            return change  # nothing else can have set the key, which spares composing
        changed = self.config([change])
        return change if changed and attrgetter(key)(changed) == option else f"{key}={option}"

    def _key(self, changes: Sequence[str]) -> str:
        return digest(self.job.flags, merge_overrides(self.job.overrides, changes))

    def _columns(self, config: Config, /, features: bool = False) -> list[str]:
        return list(self.prepared.table.frame.columns)

    def _config(self, changes: Sequence[str]) -> Config:
        if (words := tuple(changes)) not in self._configs:
            self._configs[words] = self.job.config_with(words, self._columns)
        return self._configs[words]

    def _refusal(self, changes: Sequence[str]) -> str | None:
        try:
            if changes and self._config(changes) == self._config(()):
                return "it changes nothing"
            self._prepared(changes)
        except BasefitError as refusal:
            return str(refusal)
        return None

    def _prepared(self, changes: Sequence[str]) -> Prepared:
        config, table = self._config(changes), self.prepared.table
        # A copy, so that nothing that the next job needs is pushed out.
        values = defaultdict(dict, {kind: dict(kept) for kind, kept in self.session.values.items()})
        session, columns = Session(self.session.data, values=values), table.frame.columns
        asked, given = config.dataset, self.job.config.dataset
        if (asked.derive, asked.time_of_day) != (given.derive, given.time_of_day):
            return prepare_and_check(config, session)
        # Other advice changes only the roles of columns, which is no reason to read the file again.
        resolved = replace(config, dataset=replace(config.dataset, target=table.config.dataset.target))
        resolved = with_resolved_names(with_melt_group(resolved, columns), columns)
        session.remember("table", table_key(config), lambda: replace(table, config=resolved))
        return prepare_and_check(config, session)


def _is_drop(override: str) -> bool:
    return override.startswith("dataset.drop=")
