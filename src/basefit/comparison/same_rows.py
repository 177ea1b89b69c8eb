"""Which runs read the same rows, whatever columns they added or left out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from basefit.runs.result import RunResult

LEFT_OUT_BY_CHOICE = ("dropped", "not in dataset.features")


def base_hash(result: RunResult) -> str:
    """The hash of the table before dataset.join, prepare and derive."""
    return result.table.base_hash or result.table.hash


def row_sets(results: Sequence[RunResult]) -> dict[str, str]:
    """For each base table's hash, a label that tables of the same rows share.

    Two tables have the same rows if their targets are equal row by row, and their features `_agree`.
    """
    labels = {base_hash(result): base_hash(result) for result in results}
    alike: dict[str, dict[str, list[RunResult]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        alike[result.table.target_hash][base_hash(result)].append(result)
    for tables in alike.values():
        evidence = {table: _distinctive_columns(runs) for table, runs in tables.items() if len(tables) > 1}
        for first, second in combinations(evidence, 2):
            kept, merged = labels[first], labels[second]
            if kept != merged and _agree(evidence[first], evidence[second]):
                labels = {table: kept if label == merged else label for table, label in labels.items()}
    return labels


def _distinctive_columns(runs: Sequence[RunResult]) -> dict[str, bool]:
    """The hashes of the columns that tell one table from another, and whether a run used each.

    Unrelated tables share row numbers, dates and constants, and sorted labels too.
    """
    is_used: dict[str, bool] = {}
    for run in runs:
        columns, used = run.table.columns or {}, run.features.used
        targets = {columns.get(head.column) for head in run.heads}
        for name, values in columns.items():
            is_feature = name in used or run.features.excluded.get(name) in LEFT_OUT_BY_CHOICE
            if is_feature and used.get(name) != "datetime" and values not in targets:
                is_used[values] = is_used.get(values, False) or name in used
    return is_used


def _agree(first: dict[str, bool], second: dict[str, bool]) -> bool:
    """Whether half of the narrower table's columns are in the other, under any name, and a run used one."""
    shared = first.keys() & second.keys()
    enough = 2 * len(shared) >= min(len(first), len(second))
    return enough and any(first[values] or second[values] for values in shared)
