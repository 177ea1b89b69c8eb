"""What a check is handed, and how it words a fix."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from basefit.audit.columns import Feature
from basefit.audit.rescoring import Role
from basefit.audit.sample import Sample, sample_of
from basefit.audit.timeline import Timeline, timeline_of
from basefit.config.schema import Dataset
from basefit.config.words import escape, override, parse_words
from basefit.errors import listing
from basefit.evaluation.setup import Setup
from basefit.findings import Finding, Level


class Skipped(Exception):
    """A check cannot run here. The message says why."""


@dataclass
class AuditContext:
    """What every check gets: the run's setup, samples of its rows, and the findings so far."""

    setup: Setup
    new_rows: pd.DataFrame | None = None
    findings: list[Finding] = field(default_factory=list)  # of the checks that ran before
    drops: dict[Finding, tuple[str, ...]] = field(default_factory=dict)  # what each fix leaves out
    roles: dict[Finding, Role] = field(default_factory=dict)  # the group or time that a fix declares
    late_dates: set[str] = field(default_factory=set)  # set by the outcome, and so no time to split by
    timelines: dict[Sample, Timeline] = field(default_factory=dict)

    @property
    def dataset(self) -> Dataset:
        return self.setup.config.dataset

    @property
    def forecast(self) -> bool:
        return self.setup.task.kind.needs_history

    @cached_property
    def samples(self) -> tuple[Sample, ...]:
        """The audit's sample for each output. A forecast's steps share their columns, so it has one."""
        task = self.setup.task
        heads = task.heads[:1] if self.forecast else task.heads
        return tuple(sample_of(head, task.schema.sources, self.setup.config.seed) for head in heads)

    def timeline(self, sample: Sample) -> Timeline:
        if sample not in self.timelines:
            self.timelines[sample] = timeline_of(self.setup.task, sample.head)
        return self.timelines[sample]

    def refold(self, setup: Setup) -> None:
        """Go on with this setup, whose rows are related in another way."""
        self.setup, self.timelines = setup, {}
        vars(self).pop("samples", None)

    def withdraw(self, finding: Finding) -> None:
        """Take back a finding that a later one explains better."""
        self.findings.remove(finding)
        self.drops.pop(finding, None)
        self.roles.pop(finding, None)

    def declare(self, finding: Finding, role: Role, columns: Collection[str]) -> list[Finding]:
        """A finding whose fix declares a role. That is why its `columns` looked like leaks, if they did."""
        for earlier in [earlier for earlier, names in self.drops.items() if set(names) & set(columns)]:
            if earlier.check in ("target_leak", "suspicious_feature"):
                self.withdraw(earlier)
        self.roles[finding] = role
        return [finding]

    def dropped(self, level: Level | None = None) -> set[str]:
        """The columns that the fixes of the leaks found so far leave out."""
        return {
            name for finding, names in self.drops.items() if level in (None, finding.level) for name in names
        }

    def candidates(self, sample: Sample) -> Iterator[Feature]:
        """The columns that could leak and are not yet dropped, strongest first, trusted or not."""
        dropped = self.dropped()
        for column in sample.skills:
            # A forecast builds every other feature from the past alone.
            given = not self.forecast or column.name in self.dataset.known_ahead
            if given and column.name not in dropped:
                yield column

    def leak(
        self,
        names: Iterable[str],
        message: str,
        level: Level = "error",
        carriers: Collection[str] = (),
        check: str = "target_leak",
    ) -> list[Finding]:
        """A finding on these columns, unless the user trusts them all.

        Its fix drops the `carriers` (the columns that hold the target), if those are known and not trusted,
        and else every column. Below the level of an error, a column in `dataset.known_ahead` counts as
        trusted.
        """
        uncertain = level != "error"
        trusted = (*self.dataset.trusted, *(self.dataset.known_ahead if uncertain else ()))
        columns = tuple(dict.fromkeys(name for name in names if name not in trusted))
        if not columns:
            return []
        dropped = tuple(name for name in columns if name in carriers) or columns
        if uncertain:
            check = "suspicious_feature"
            message += f" {'Are they' if columns[1:] else 'Is it'} known at prediction time?"
        if dropped != columns:
            message += f" The fix drops only {quoted(dropped)}."
        if check == "target_leak" and columns[1:]:
            message += " Keep any that is known beforehand with dataset.trusted."
        finding = Finding(check, level, columns, message, self.leave_out(dropped))
        self.drops[finding] = dropped
        return [finding]

    def leave_out(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """The overrides that drop these columns; none if no feature would be left."""
        dataset = self.dataset
        if not columns:
            return ()
        if self.forecast and set(columns) <= set(dataset.known_ahead):
            # Its past values stay in use, which is honest.
            return (override("dataset.known_ahead", [c for c in dataset.known_ahead if c not in columns]),)
        if not self.forecast and not set(self.setup.task.schema.used) - set(columns):
            return ()
        return (override("dataset.drop", list(dict.fromkeys((*dataset.drop, *columns)))),)

    def left_out_by(self, fix: Iterable[str]) -> tuple[str, ...]:
        """The columns that these overrides drop, as `leave_out` writes them."""
        columns: list[str] = []
        for key, _, text in (word.partition("=") for word in fix):
            if key in ("dataset.drop", "dataset.known_ahead"):
                listed = parse_words(text) or ()
                for name in self.setup.task.schema.used:
                    if key == "dataset.drop" and escape(name) in listed:
                        columns.append(name)
                    elif key != "dataset.drop" and escape(name) not in listed:
                        columns += [name] * (name in self.dataset.known_ahead)
        return tuple(columns)


def quoted(names: Iterable[str], limit: int = 4) -> str:
    return listing(map(repr, names), limit)


def same_goes_for(names: Sequence[str]) -> str:
    return f" The same goes for {quoted(names)}." if names else ""


def as_skill(unexplained: float) -> str:
    """What is explained, as a percentage that reads 100% only when exact."""
    digits = 1 if unexplained < 0.05 else 0
    return "100%" if unexplained < 1e-9 else f"{min(1 - unexplained, 0.999):.{digits}%}"
