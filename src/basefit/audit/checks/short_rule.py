"""A target that a short rule over a few columns spells out: a lookup table or a shallow tree."""

from itertools import combinations, islice

import numpy as np

from basefit.audit.binning import dense_at_threshold
from basefit.audit.columns import Feature, are_equivalent
from basefit.audit.context import AuditContext, as_skill, quoted
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import unexplained_by_persistence
from basefit.evaluation.correlation import ranks
from basefit.findings import Finding

MAX_RULES = 3
MAX_COLUMNS = 4
MAX_LEVELS = 30
MAX_SEARCHED = 30
MAX_PAIRED = 12

Rule = tuple[list[Feature], float]  # its columns, and the share of the variance that it leaves


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    findings: list[Finding] = []
    columns = [column for column in context.candidates(sample) if column.name != context.dataset.time]
    for _ in range(MAX_RULES):
        # A column that does it alone has been judged alone.
        columns = [column for column in columns if sample.skills[column] < 0.97]
        if not (rule := lookup_rule(sample, columns) or tree_rule(sample, columns)):
            break
        parts, unexplained = rule
        if context.dataset.in_time and unexplained > 1e-9:
            before = context.timeline(sample).target_at(sample.positions, 1)
            if unexplained > 0.2 * unexplained_by_persistence(sample, before):
                break
        same = [
            other
            for other in columns[:200]
            if any(other is part or are_equivalent(other, part) for part in parts)
        ]
        columns = [column for column in columns if column not in same + parts]
        names = [column.name for column in sample.columns if column in parts]
        message = f"{quoted(names)} together determine {sample.outcome.column!r}"
        message += f" (skill {as_skill(unexplained)})."
        if copies := [column.name for column in same if column not in parts]:
            message += f" The same is in {quoted(copies)}."
        findings += context.leak(names + copies, message)
    return findings


def max_unexplained(sample: Sample) -> float:
    return 0.02 if sample.classes else 1e-4


def joint_cells(columns: list[Feature]) -> np.ndarray:
    """One code for each combination of the columns' cells."""
    cells = np.zeros(len(columns[0].cells), dtype=np.int64)
    for column in columns:
        cells = cells * (column.cells.max() + 1) + column.cells
    return cells if cells.max() < 1000 else np.unique(cells, return_inverse=True)[1]


def lookup_rule(sample: Sample, columns: list[Feature]) -> Rule | None:
    """A lookup table on few-valued columns: the best pair (for an exclusive or), then the best additions."""
    few = list(islice((c for c in columns if c.discrete and c.levels <= MAX_LEVELS), MAX_SEARCHED))
    if len(few) < 2:
        return None

    def unexplained(parts: list[Feature]) -> float:
        return unexplained_by_cells(joint_cells(parts), sample.ranked)

    # Pairs of weak columns are many, so past the strongest only two-valued ones are tried.
    paired = few[:MAX_PAIRED] + [column for column in few[MAX_PAIRED:] if column.levels <= 2]
    parts = min(map(list, combinations(paired, 2)), key=unexplained)
    while unexplained(parts) > max_unexplained(sample) and len(parts) < min(MAX_COLUMNS, len(few)):
        parts = min(([*parts, column] for column in few if column not in parts), key=unexplained)
    for column in list(parts):
        rest = [part for part in parts if part is not column]
        if len(rest) > 1 and unexplained(rest) <= max_unexplained(sample):
            parts = rest
    cells = len(np.unique(joint_cells(parts)))
    if unexplained(parts) > max_unexplained(sample) or cells * 5 > sample.target.units:
        return None
    significant = sample.is_significant(unexplained(parts), len(parts) + cells / 4)
    return (parts, unexplained(parts)) if significant else None


def tree_rule(sample: Sample, columns: list[Feature]) -> Rule | None:
    """A tree of a few leaves that is right on nearly every row, with splits that leave no margin."""
    from sklearn.tree import DecisionTreeRegressor

    columns = [column for column in columns if column.ordered or column.levels <= MAX_LEVELS][:MAX_PAIRED]
    if len(columns) < 2 or len(np.unique(sample.y)) > 12:
        return None
    target = sample.ranked
    X = np.column_stack([sortable(sample, column) for column in columns])
    leaves = 4 + 2 * len(np.unique(sample.y))
    min_decrease = 0.004 * target.spread / target.values.size
    model = DecisionTreeRegressor(max_leaf_nodes=leaves, min_impurity_decrease=min_decrease, random_state=0)
    model.fit(X, target.values, target.weight)
    unexplained, nodes = target.unexplained(model.predict(X).reshape(len(X), -1)), model.tree_
    splits = np.flatnonzero(nodes.feature >= 0)
    parts = [columns[index] for index in np.unique(nodes.feature[splits])]
    if (
        unexplained > max_unexplained(sample) / 4
        or not 1 < len(parts) <= MAX_COLUMNS
        or not sample.is_significant(unexplained, 3 * len(splits))
    ):
        return None
    paths = model.decision_path(X).toarray().astype(bool)
    for node in splits:
        column = columns[nodes.feature[node]]
        rows = paths[:, node] & column.present
        below = paths[rows, nodes.children_left[node]]
        values = column.values[rows]
        if not column.discrete and below.any() and not dense_at_threshold(values[below], values[~below]):
            return None
    return parts, unexplained


def sortable(sample: Sample, column: Feature) -> np.ndarray:
    """Ranks for numbers; for a category, the mean target of each level, so that one split parts them."""
    if column.ordered:
        return np.nan_to_num(ranks(column.values))
    sizes = np.maximum(np.bincount(column.cells), 1)
    return (np.bincount(column.cells, sample.y) / sizes)[column.cells]
