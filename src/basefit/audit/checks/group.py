"""An undeclared group: an entity whose rows fall on both sides of the folds, so that a model recognises it.

What tells an entity from a category or a quantity is the shape of its rows, never its name. It has many
values of a few rows each, or one row for each year or visit, or other columns that give it away.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of, variance_within
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.probe import LENIENT_STANDARD_ERRORS, STANDARD_ERRORS, dense_ranks, probe_of, skill_drop
from basefit.audit.sample import MAX_ROWS, Sample, distinct_rows
from basefit.audit.skill import ScreeningTarget, unexplained_by_cells
from basefit.config.words import override
from basefit.data.samples import kind_of
from basefit.evaluation.correlation import correlation
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds

MIN_ENTITIES = 10
# So many values, of so few rows each, are a register of things, such as patients.
MIN_REGISTER_SIZE, MAX_MEAN_ROWS = 50, 40
MAX_MEASURED = 2
MAX_COLUMNS = 30  # both of those weighed as entities, and of those read as their attributes


@dataclass(frozen=True, eq=False)
class Entity:
    """A column that may identify a group, such as a patient, with the signs that it does."""

    name: str
    values: int
    numeric: bool
    positions: np.ndarray  # of a sample in which entities keep their repeats
    codes: np.ndarray  # the entity of each
    constant_columns: int  # how many other columns never change within one
    evident: bool  # a register or a panel, and not only a category whose rows are alike
    target_skill: float  # the skill of predicting a row's target by the entity's other rows


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.dataset.group:
        raise Skipped("dataset.group is declared")
    if context.dataset.time:
        raise Skipped("under dataset.time, the same entities are expected later")
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    entities = sorted(
        find_entities(context, sample),
        key=lambda e: (e.evident, e.constant_columns, e.target_skill),
        reverse=True,
    )
    for entity in entities[:MAX_MEASURED]:
        if (lost := skill_lost(context, sample, entity)) is not None:
            message = f"Rows of one {entity.name!r} ({entity.values:,} values) are in both train and val."
            message += f" On unseen ones, skill falls by {lost:.2f}."
            fix = declare(context, entity.name)
            return [Finding("undeclared_group", "warning", (entity.name,), message, fix)]
    return []


def declare(context: AuditContext, name: str) -> tuple[str, ...]:
    """The overrides that make this column the group."""
    fix = (override("dataset.group", name),)
    # A group is never a feature. An empty list would mean every column.
    others = [feature for feature in context.dataset.features if feature != name]
    listed = name in context.dataset.features
    return (*fix, override("dataset.features", others)) if listed and others else fix


def find_entities(context: AuditContext, sample: Sample) -> list[Entity]:
    """Columns of names or whole numbers whose values each stand for several rows."""
    rows, excluded = sample.head.samples, context.dropped("error") | set(context.dataset.trusted)
    columns = {
        column.name: rows.X[column.raw.name]
        for column in sample.skills
        if column.kind != "datetime"
        and column.levels >= MIN_ENTITIES
        and (column.kind != "numeric" or not np.nansum(column.values % 1))
    }
    columns |= dict(context.setup.task.spare.loc[rows.row].items())
    # Words are likelier to name an entity than numbers are.
    names = sorted(
        (name for name in columns if name not in excluded), key=lambda name: columns[name].dtype.kind == "f"
    )
    coded = (
        (name, columns[name].factorize(sort=True)[0], kind_of(columns[name]) == "numeric") for name in names
    )
    likely = (
        (name, all_codes, numeric)
        for name, all_codes, numeric in coded
        if repeats(all_codes, numeric, rows.y)
    )
    entities = (as_entity(context, sample, *candidate) for candidate in islice(likely, MAX_COLUMNS))
    return [entity for entity in entities if entity]


def repeats(all_codes: np.ndarray, numeric: bool, y: np.ndarray) -> bool:
    """Whether the values repeat as an identifier's do, and not as a category's or a quantity's."""
    sizes = np.bincount(all_codes[all_codes >= 0])
    if (
        len(sizes) < MIN_ENTITIES
        or sizes.max() > len(all_codes) / 4
        or sizes[sizes > 1].sum() < len(all_codes) / 2
    ):
        return False
    # Neighbouring ages or hours have similar targets, and neighbouring serial numbers do not.
    means = np.bincount(all_codes[all_codes >= 0], y[all_codes >= 0]) / sizes
    return not (numeric and correlation(means[1:], means[:-1]) > 0.5)


def as_entity(
    context: AuditContext, sample: Sample, name: str, all_codes: np.ndarray, numeric: bool
) -> Entity | None:
    """The column as an entity; None if it tells nothing of the target, or looks like a plain category."""
    rows, sizes = sample.head.samples, np.bincount(all_codes[all_codes >= 0])
    positions, codes = whole_entities(context, sample, all_codes)
    random = np.random.default_rng(0)
    target = ScreeningTarget.build(rows.y[positions], sample.classes, np.ones(len(codes)), positions, random)
    target_skill = 1 - unexplained_by_cells(codes, target, shrink=1)
    if target_skill < 0.05:
        return None
    excluded = context.dropped("error") | {name}
    others = list(islice((c for c in sample.skills if c.name not in excluded and c.levels > 1), MAX_COLUMNS))
    values = [
        np.nan_to_num(dense_ranks(numbers_of(rows.X[c.raw.name].take(positions))), nan=-1) for c in others
    ]
    # A copy of the column, such as its square, describes nothing.
    within = [
        variance_within(column, codes) / column.var() if abs(correlation(column, codes)) < 0.999 else 1
        for column in values
    ]
    constant_columns = sum(share < 0.01 for share in within)
    register = (
        len(sizes) > MIN_REGISTER_SIZE
        and sizes.mean() <= MAX_MEAN_ROWS
        and (constant_columns or not numeric or is_even(sizes))
    )
    evident = bool(register) or any(is_panel(codes, column) for column in values)
    alike = any(share < 0.3 and c.ordered and c.levels > 4 for share, c in zip(within, others, strict=True))
    if not evident and not (alike and (constant_columns or not numeric)):
        return None
    return Entity(name, len(sizes), numeric, positions, codes, constant_columns, evident, target_skill)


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
    leaks, seed = context.dropped("error"), context.setup.config.seed
    without_entity = probe_of(sample, rows, leaks | {entity.name})
    shuffled_probe = probe_of(sample, rows, leaks) if entity.evident else without_entity
    if shuffled_probe is None:
        return None
    # A number that fixes no other column may be a quantity, whose unseen values lie between those seen.
    grouped_probe = (
        shuffled_probe
        if without_entity is None or (entity.numeric and not entity.constant_columns)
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
