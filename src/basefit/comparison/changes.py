"""What differs between the runs of one table although no config key shows it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from basefit.comparison.entries import Entry, differing_traits
from basefit.comparison.same_rows import base_hash
from basefit.comparison.settings import COLUMNS, VERSION, Settings, fingerprint

# The settings that have a say in which rows are sealed.
TEST_SPLIT_KEYS = (
    *("splitter.test.", "splitter.stratify", "splitter.bins", "splitter.copies", "splitter.column"),
    *("splitter.gap", "dataset.group", "dataset.time", "dataset.ordered", "dataset.id", "dataset.test_path"),
)


def with_changes(entries: Sequence[Entry]) -> list[Entry]:
    """Adds to each run's settings how its columns, code and joined files differ from the oldest run's."""
    oldest_first = sorted(entries, key=lambda entry: (entry.result.created, entry.run))
    changes = {entry: _column_changes(oldest_first[0], entry) for entry in entries}
    versions: dict[tuple[str, str], list[object]] = defaultdict(list)
    outcomes: dict[str, list[object]] = defaultdict(list)
    for entry in oldest_first:
        for part, source, content in _sources(entry, outcomes):
            if (version := _number_of(content, versions[part, source])) > 1:
                changes[entry][VERSION + part] = version
    return [replace(entry, settings=entry.settings | changes[entry]) for entry in entries]


def columns_moved_test_rows(entry: Entry, other: Entry) -> bool:
    """Whether nothing but the tables' columns can be why the two runs sealed other rows."""
    split_keys = [
        {k: v for k, v in run.settings.items() if k.startswith(TEST_SPLIT_KEYS)} for run in (entry, other)
    ]
    return (
        base_hash(entry.result) != base_hash(other.result)
        and differing_traits(entry, other) == ["test rows"]
        and split_keys[0] == split_keys[1]
    )


def _column_changes(oldest: Entry, entry: Entry) -> Settings:
    before, now = oldest.columns, entry.columns
    changes = {
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
        "changed": [name for name in now if before.get(name, now[name]) != now[name]],
    }
    return {COLUMNS + how: names for how, names in changes.items() if names}


def _sources(entry: Entry, outcomes: dict[str, list[object]]) -> Iterator[tuple[str, str, object]]:
    """Each function and joined file of a run: its part, where it is, and what it held."""
    settings, table, code = entry.settings, entry.result.table, entry.result.user_code
    for name, content in (table.joined or {}).items():
        join = {key: value for key, value in settings.items() if key.startswith(f"dataset.join.{name}.")}
        yield f"join.{name}", fingerprint(join), content
    if transformer := settings.get("model.transformer"):
        yield "transformer", transformer, code.transformer
    if prepare := settings.get("dataset.prepare"):
        # An edit in a notebook, or in a module that the function calls, shows only in what it returns.
        dataset = {key: value for key, value in settings.items() if key.startswith("dataset.")}
        inputs = fingerprint(dataset | {"from": [table.base_hash, table.joined, code.prepare]})
        yield "prepare", prepare, (code.prepare, _number_of(table.hash, outcomes[inputs]))


def _number_of(content: object, seen: list[object]) -> int:
    """The content's version, counted from 1 in the order seen. New content is added to `seen`."""
    if content not in seen:
        seen.append(content)
    return seen.index(content) + 1
