"""What the command line's overrides did to the lists and the query of a config file."""

import shlex

from basefit.config.compose import Job
from basefit.config.merging import names_in
from basefit.config.overrides import key_of
from basefit.config.words import override
from basefit.data.names import matches
from basefit.errors import listing
from basefit.findings import Finding
from basefit.runs.prepare import Prepared
from basefit.runs.stage import Contribution


def overridden_settings(job: Job, prepared: Prepared) -> Contribution:
    """Says what an override kept of the file's lists and query, and warns where it emptied the drops."""
    notes = tuple(
        f"dataset.{key} adds to the config file's list, which keeps {listing(map(repr, names), 4)}. "
        f"To replace the list, put '~dataset.{key}' before it."
        for key, names in job.kept_from_files.items()
    )
    dataset, used = prepared.table.config.dataset, prepared.setup.task.schema.used
    query, given = job.in_files.get("query"), "dataset.query" in map(key_of, job.overrides)
    if query and given and dataset.query and str(query) not in dataset.query:
        both = shlex.quote(override("dataset.query", f"({query}) and ({dataset.query})"))
        notes += (f"dataset.query replaces the config file's. To keep both, write {both}.",)
    found = (column for name in names_in(job.in_files.get("drop")) for column in matches(name, used))
    meant = (*dataset.drop, *dataset.trusted, *dataset.features)
    back = tuple(dict.fromkeys(name for name in found if name not in meant))
    if not back:
        return Contribution(notes=notes)
    message = (
        f"Overriding dataset.drop brings back {listing(map(repr, back))}, which the config file drops. "
        "If you mean to, say so with dataset.trusted."
    )
    fix = (override("dataset.drop", [*dataset.drop, *back]),)
    return Contribution(notes=notes, findings=[Finding("drop_overridden", "warning", back, message, fix)])
