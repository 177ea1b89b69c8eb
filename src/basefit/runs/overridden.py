"""What the command line's overrides did to the lists and the query of a config file."""

import shlex
from collections.abc import Collection

from basefit.config.compose import Job
from basefit.config.merging import names_in
from basefit.config.overrides import key_of
from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.names import matches
from basefit.errors import listing
from basefit.findings import Finding
from basefit.runs.prepare import Prepared
from basefit.runs.stage import Contribution


def overridden_settings(job: Job, prepared: Prepared) -> Contribution:
    """Notes on what an override kept or replaced, and a warning if it brought back a dropped column."""
    dataset, features = prepared.table.config.dataset, prepared.setup.task.schema.used
    return Contribution(
        notes=[*_kept_lists(job), *_replaced_query(job, dataset)],
        findings=_undone_drops(job, dataset, features),
    )


def _kept_lists(job: Job) -> list[str]:
    return [
        f"dataset.{key} adds to the config file's list, which keeps {listing(map(repr, names), 4)}. "
        f"To replace the list, put '~dataset.{key}' before it."
        for key, names in job.kept_from_files.items()
    ]


def _replaced_query(job: Job, dataset: Dataset) -> list[str]:
    in_file, is_overridden = job.in_files.get("query"), "dataset.query" in map(key_of, job.overrides)
    if not (in_file and is_overridden and dataset.query) or str(in_file) in dataset.query:
        return []
    both = shlex.quote(override("dataset.query", f"({in_file}) and ({dataset.query})"))
    return [f"dataset.query replaces the config file's. To keep both, write {both}."]


def _undone_drops(job: Job, dataset: Dataset, features: Collection[str]) -> list[Finding]:
    """A config file often drops a leak, which must not come back unnoticed."""
    in_file = (column for name in names_in(job.in_files.get("drop")) for column in matches(name, features))
    named = (*dataset.drop, *dataset.trusted, *dataset.features)
    back = tuple(dict.fromkeys(name for name in in_file if name not in named))
    if not back:
        return []
    message = (
        f"Overriding dataset.drop brings back {listing(map(repr, back))}, which the config file drops. "
        "If you mean to, say so with dataset.trusted."
    )
    fix = (override("dataset.drop", [*dataset.drop, *back]),)
    return [Finding("drop_overridden", "warning", back, message, fix)]
