"""An undeclared group: an entity whose rows fall on both sides of the folds, so that a model recognises it.

What tells an entity from a category or a quantity is the shape of its rows, never its name. It has many
values of a few rows each, or one row for each year or visit, or other columns that give it away.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of, variance_within
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.dates import is_calendar_name
from basefit.audit.groupings import MIN_ENTITIES, Grouping, by_columns, by_prefixes, by_runs
from basefit.audit.probe import LENIENT_STANDARD_ERRORS, STANDARD_ERRORS, dense_ranks, probe_of, skill_drop
from basefit.audit.rescoring import Role
from basefit.audit.sample import MAX_ROWS, Sample, distinct_rows
from basefit.audit.skill import ScreeningTarget, unexplained_by_cells
from basefit.config.words import override
from basefit.evaluation.correlation import correlation
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds

# So many values, of so few rows each, are a register of things, such as patients.
MIN_REGISTER_SIZE, MAX_MEAN_ROWS = 50, 40
MAX_MEASURED = 2
MAX_COLUMNS = 30  # both of those weighed as entities, and of those read as their attributes
# Of the rows that chance would not give a nearest row of their own entity, this share must have one.
MIN_RECOGNISED = 0.3
MAX_LOOKED_UP = 300


@dataclass(frozen=True, eq=False)
class Entity:
    """A grouping that may be one by entities, such as patients, with the signs that it is."""

    grouping: Grouping
    positions: np.ndarray  # of a sample in which entities keep their repeats
    codes: np.ndarray  # the entity of each
    constant_columns: int  # how many other columns never change within one
    names: frozenset[str]  # its column, and the others that tell little but which entity it is
    evident: bool  # a register or a panel, and not only a category whose rows are alike
    recognised: bool  # by its measurements
    target_skill: float  # the skill of predicting a row's target by the entity's other rows


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.dataset.group:
        raise Skipped("dataset.group is declared")
    if context.dataset.in_time:
        raise Skipped("under a declared time, the same entities are expected later")
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    return first_that_matters(
        context, sample, chain(by_prefixes(context, sample), by_columns(context, sample))
    )


def check_runs(context: AuditContext, sample: Sample) -> list[Finding]:
    """The last resort, since days and other stretches of time are runs of rows too."""
    if context.dataset.group or context.dataset.in_time or context.setup.method == "predefined":
        return []
    return first_that_matters(context, sample, by_runs(context, sample))


def first_that_matters(context: AuditContext, sample: Sample, groupings: Iterable[Grouping]) -> list[Finding]:
    """A finding for the likeliest entity whose rows flatter the score by being on both sides."""
    likely = islice((grouping for grouping in groupings if repeats(grouping, sample)), MAX_COLUMNS)
    entities = sorted(
        filter(None, (as_entity(context, sample, grouping) for grouping in likely)),
        key=lambda e: (e.evident, e.constant_columns, e.recognised, e.target_skill),
        reverse=True,
    )
    for entity in entities[:MAX_MEASURED]:
        if (lost := skill_lost(context, sample, entity)) is not None:
            grouping = entity.grouping
            message = (
                f"Rows {grouping.description} ({len(grouping.sizes):,} values) are in both train and val."
            )
            message += f" On unseen ones, skill falls by {lost:.2f}."
            fix = (*grouping.derive, *declare(context, grouping.name))
            values = pd.Series(grouping.codes, sample.head.samples.row).where(grouping.codes >= 0)
            finding = Finding("undeclared_group", "warning", grouping.columns, message, fix)
            return context.declare(finding, Role("group", grouping.name, values), entity.names)
    return []


def declare(context: AuditContext, name: str) -> tuple[str, ...]:
    """The overrides that make this column the group."""
    fix = (override("dataset.group", name),)
    # A group is never a feature. An empty list would mean every column.
    others = [feature for feature in context.dataset.features if feature != name]
    listed = name in context.dataset.features
    return (*fix, override("dataset.features", others)) if listed and others else fix


def repeats(grouping: Grouping, sample: Sample) -> bool:
    """Whether the values repeat as an identifier's do, and not as a category's or a quantity's."""
    sizes, rows = grouping.sizes, len(grouping.codes)
    if len(sizes) < MIN_ENTITIES or sizes.max() > rows / 4 or sizes[sizes > 1].sum() < rows / 2:
        return False
    # Subjects are often numbered class by class.
    return not is_quantity(grouping, sample) or (sample.classes and grouping.in_runs)


def is_quantity(grouping: Grouping, sample: Sample) -> bool:
    """Neighbouring ages or hours have similar targets, and neighbouring serial numbers do not."""
    known = grouping.codes >= 0
    means = np.bincount(grouping.codes[known], sample.head.samples.y[known]) / grouping.sizes
    return grouping.numeric and correlation(means[1:], means[:-1]) > 0.5


def as_entity(context: AuditContext, sample: Sample, grouping: Grouping) -> Entity | None:
    """The grouping as an entity; None if it looks like a plain category, or like a code for the target."""
    rows, sizes, numeric = sample.head.samples, grouping.sizes, grouping.numeric
    positions, codes = whole_entities(context, sample, grouping.codes)
    random = np.random.default_rng(0)
    target = ScreeningTarget.build(rows.y[positions], sample.classes, np.ones(len(codes)), positions, random)
    target_skill = 1 - unexplained_by_cells(codes, target, shrink=1)
    # A study records its subjects in turn, or equally often. Its speakers all say every word, so they tell
    # nothing of the target alone. The months of a series look the same, and are left to the check of time.
    recorded = (grouping.in_runs or sizes.std() < sizes.mean() / 3) and not is_calendar_name(grouping.name)
    if target_skill < 0.05 and not recorded:
        return None
    leaks = context.dropped("error")
    others = list(islice((c for c in sample.skills if c.name != grouping.name and c.levels > 1), MAX_COLUMNS))
    values = {
        c: np.nan_to_num(dense_ranks(numbers_of(rows.X[c.raw.name].take(positions))), nan=-1) for c in others
    }
    within = {c: variance_within(v, codes) / v.var() if v.var() else 1 for c, v in values.items()}
    names = {
        c.name
        for c in others
        if within[c] < 0.01 and c.levels >= MIN_ENTITIES and not (c.ordered and c.name in leaks)
    }
    # A copy of the column, such as its square, describes nothing.
    traits = [c for c in others if c.name not in leaks and abs(correlation(values[c], codes)) < 0.999]
    constant_columns = sum(within[c] < 0.01 for c in traits)
    register = (
        len(sizes) > MIN_REGISTER_SIZE
        and sizes.mean() <= MAX_MEAN_ROWS
        and (constant_columns or not numeric or is_even(sizes))
    )
    evident = bool(register) or any(is_panel(codes, values[c]) for c in traits)
    alike = any(within[c] < 0.3 and c.ordered and c.levels > 4 for c in traits)
    alike = alike and bool(constant_columns or not numeric)
    if grouping.name in leaks:  # a code for the target has many values of a few rows too
        evident = evident and sample.classes and bool(constant_columns or grouping.in_runs)
    if target_skill < 0.05 or is_quantity(grouping, sample):
        evident = alike = False
    dropped = context.dropped()
    varying = (c for c in traits if within[c] >= 0.01 and c.name not in dropped)
    measurements = [values[c] for c in varying if c.kind == "numeric" and c.levels > 10]
    recognised = (recorded or target_skill > 0.5) and is_recognised(codes, measurements)
    if not (evident or alike or recognised):
        return None
    own = frozenset({grouping.name, *names})
    return Entity(grouping, positions, codes, constant_columns, own, evident, bool(recognised), target_skill)


def is_recognised(codes: np.ndarray, measurements: list[np.ndarray]) -> bool:
    """Whether the row that is nearest to another in its measurements is often of the same entity."""
    from scipy.spatial.distance import cdist

    if len(measurements) < 3:
        return False
    X = np.column_stack([column / column.std() for column in measurements])
    asked = np.arange(0, len(X), 1 + len(X) // MAX_LOOKED_UP)
    distances = cdist(X[asked], X, "sqeuclidean")
    distances[np.arange(len(asked)), asked] = np.inf
    chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    return bool(
        np.mean(codes[distances.argmin(axis=1)] == codes[asked]) > chance + MIN_RECOGNISED * (1 - chance)
    )


def is_even(sizes: np.ndarray) -> bool:
    """Whether all values repeat about as often. Those of a quantity thin out towards its ends."""
    return bool(sizes.mean() > 3 and sizes.var() < 1.5 * sizes.mean())


def is_panel(codes: np.ndarray, occasions: np.ndarray) -> bool:
    """Whether each entity has one row for most occasions, such as years or visits, and never two."""
    cells = (codes.max() + 1) * len(np.unique(occasions))
    return bool(cells < 2 * len(codes)) and not pd.MultiIndex.from_arrays([codes, occasions]).has_duplicates


def whole_entities(
    context: AuditContext, sample: Sample, all_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of a sample in which entities keep their repeats, and the entity of each."""
    random = np.random.default_rng(context.setup.config.seed)
    kept = random.permutation(distinct_rows(sample.head.samples))
    kept = kept[all_codes[kept] >= 0]
    codes = random.permutation(all_codes.max() + 1)[all_codes[kept]]
    max_rows_each = max(20, MAX_ROWS // (codes.max() + 1))
    usable = np.flatnonzero(pd.Series(codes).groupby(codes).cumcount().to_numpy() < max_rows_each)
    positions = np.sort(kept[usable[np.argsort(codes[usable], kind="stable")][:MAX_ROWS]])
    return positions, np.unique(all_codes[positions], return_inverse=True)[1]


def skill_lost(context: AuditContext, sample: Sample, entity: Entity) -> float | None:
    """The skill that the probe loses from shuffled to grouped folds, if that is material.

    Any useful category costs skill when its values are held out. So unless the entity is evident, its
    own column is left out of both, and the drop shows that the model recognises it by other columns.
    """
    rows, codes = sample.head.samples.take(entity.positions), entity.codes
    leaks, seed = context.dropped() - entity.names, context.setup.config.seed
    without_entity = probe_of(sample, rows, leaks | {entity.grouping.name})
    shuffled_probe = probe_of(sample, rows, leaks) if entity.evident else without_entity
    if shuffled_probe is None:
        return None
    # A number that fixes no other column may be a quantity, whose unseen values lie between those seen.
    grouped_probe = (
        shuffled_probe
        if without_entity is None or (entity.grouping.numeric and not entity.constant_columns)
        else without_entity
    )
    errors = np.full((2, len(rows)), np.nan)
    for row_errors, probe, group in zip(errors, (shuffled_probe, grouped_probe), (None, codes), strict=True):
        for fold in inner_folds(replace(rows, group=group), 3, seed, classes=sample.classes):
            val = rows.positions(fold.val)
            row_errors[val] = probe.errors(rows.positions(fold.train), val)
    both = np.isfinite(errors).all(axis=0)
    standard_errors = (
        LENIENT_STANDARD_ERRORS if entity.evident and entity.target_skill > 0.2 else STANDARD_ERRORS
    )
    return skill_drop(errors[0, both], errors[1, both], codes[both], standard_errors) if both.any() else None
