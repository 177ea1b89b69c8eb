"""An entity whose rows fall on both sides of the folds, so that the model can recognise it.

What tells an entity from a category or a quantity is the shape of its rows, never its name.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of, variance_within
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.probe import STANDARD_ERRORS, WITH_A_CAUSE, dense, probe_of, skill_drop
from basefit.audit.sample import MAX_ROWS, Sample, distinct_rows
from basefit.audit.skill import ScreeningTarget, unexplained_by_cells
from basefit.config.words import override
from basefit.data.samples import kind_of
from basefit.evaluation.correlation import correlation
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds

FEWEST = 10
MANY, FEW_EACH = 50, 40  # so many values, of so few rows each, are a register of things
MAX_MEASURED = 2
MAX_COLUMNS = 30  # both of those weighed as entities, and of those read as their traits


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    values: int
    number: bool
    positions: np.ndarray  # of a sample in which entities keep their repeats
    codes: np.ndarray  # the entity of each
    traits: int  # how many other columns never change within one
    evident: bool  # a register or a panel, and not only a category whose rows are alike
    shared: float  # the skill of predicting a row's target by the entity's other rows


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.dataset.group:
        raise Skipped("dataset.group is declared")
    if context.dataset.time:
        raise Skipped("under dataset.time, the same entities are expected later")
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    entities = sorted(repeating(context, sample), key=lambda e: (e.evident, e.traits, e.shared), reverse=True)
    for entity in entities[:MAX_MEASURED]:
        if (lost := skill_lost(context, sample, entity)) is not None:
            message = f"Rows of one {entity.name!r} ({entity.values:,} values) are in both train and val."
            message += f" On unseen ones, skill falls by {lost:.2f}."
            fix = declare(context, entity.name)
            return [Finding("undeclared_group", "warning", (entity.name,), message, fix)]
    return []


def declare(context: AuditContext, name: str) -> tuple[str, ...]:
    fix = (override("dataset.group", name),)
    # A group is never a feature. An empty list would mean every column.
    others = [feature for feature in context.dataset.features if feature != name]
    listed = name in context.dataset.features
    return (*fix, override("dataset.features", others)) if listed and others else fix


def repeating(context: AuditContext, sample: Sample) -> list[Entity]:
    """Columns of names or whole numbers whose values each stand for several rows."""
    rows, passed = sample.head.samples, context.dropped("error") | set(context.dataset.trusted)
    found = {
        column.name: rows.X[column.raw.name]
        for column in sample.skills
        if column.kind != "datetime"
        and column.levels >= FEWEST
        and (column.kind != "numeric" or not np.nansum(column.values % 1))
    }
    found |= dict(context.setup.task.spare.loc[rows.row].items())
    # Words are likelier to name an entity than numbers are.
    names = sorted(
        (name for name in found if name not in passed), key=lambda name: found[name].dtype.kind == "f"
    )
    coded = ((name, found[name].factorize(sort=True)[0], kind_of(found[name]) == "numeric") for name in names)
    likely = ((name, every, number) for name, every, number in coded if repeats(every, number, rows.y))
    entities = (entity_of(context, sample, *one) for one in islice(likely, MAX_COLUMNS))
    return [entity for entity in entities if entity]


def repeats(every: np.ndarray, number: bool, y: np.ndarray) -> bool:
    sizes = np.bincount(every[every >= 0])
    if len(sizes) < FEWEST or sizes.max() > len(every) / 4 or sizes[sizes > 1].sum() < len(every) / 2:
        return False
    # Neighbouring ages or hours have similar targets, and neighbouring serial numbers do not.
    means = np.bincount(every[every >= 0], y[every >= 0]) / sizes
    return not (number and correlation(means[1:], means[:-1]) > 0.5)


def entity_of(
    context: AuditContext, sample: Sample, name: str, every: np.ndarray, number: bool
) -> Entity | None:
    rows, sizes = sample.head.samples, np.bincount(every[every >= 0])
    positions, codes = whole_entities(context, sample, every)
    random = np.random.default_rng(0)
    target = ScreeningTarget.build(rows.y[positions], sample.classes, np.ones(len(codes)), positions, random)
    shared = 1 - unexplained_by_cells(codes, target, shrink=1)
    if shared < 0.05:
        return None
    passed = context.dropped("error") | {name}
    others = list(islice((c for c in sample.skills if c.name not in passed and c.levels > 1), MAX_COLUMNS))
    values = [np.nan_to_num(dense(numbers_of(rows.X[c.raw.name].take(positions))), nan=-1) for c in others]
    # A copy of the column, such as its square, describes nothing.
    within = [
        variance_within(own, codes) / own.var() if abs(correlation(own, codes)) < 0.999 else 1
        for own in values
    ]
    traits = sum(share < 0.01 for share in within)
    register = len(sizes) > MANY and sizes.mean() <= FEW_EACH and (traits or not number or is_even(sizes))
    evident = bool(register) or any(is_panel(codes, own) for own in values)
    alike = any(share < 0.3 and c.ordered and c.levels > 4 for share, c in zip(within, others, strict=True))
    if not evident and not (alike and (traits or not number)):
        return None
    return Entity(name, len(sizes), number, positions, codes, traits, evident, shared)


def is_even(sizes: np.ndarray) -> bool:
    """Whether all values repeat about as often. Those of a quantity thin out towards its ends."""
    return bool(sizes.mean() > 3 and sizes.var() < 1.5 * sizes.mean())


def is_panel(codes: np.ndarray, occasions: np.ndarray) -> bool:
    """Whether each entity has one row for most occasions, such as years or visits, and never two."""
    cells = (codes.max() + 1) * len(np.unique(occasions))
    return bool(cells < 2 * len(codes)) and not pd.MultiIndex.from_arrays([codes, occasions]).has_duplicates


def whole_entities(context: AuditContext, sample: Sample, every: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions of a sample in which entities keep their repeats, and the entity of each."""
    random = np.random.default_rng(context.setup.config.seed)
    kept = random.permutation(distinct_rows(sample.head.samples))
    kept = kept[every[kept] >= 0]
    codes = random.permutation(every.max() + 1)[every[kept]]
    most_each = max(20, MAX_ROWS // (codes.max() + 1))
    usable = np.flatnonzero(pd.Series(codes).groupby(codes).cumcount().to_numpy() < most_each)
    positions = np.sort(kept[usable[np.argsort(codes[usable], kind="stable")][:MAX_ROWS]])
    return positions, np.unique(every[positions], return_inverse=True)[1]


def skill_lost(context: AuditContext, sample: Sample, entity: Entity) -> float | None:
    """Shuffled against grouped folds.

    Any useful category costs skill when its values are held out. So unless the entity is evident, its
    own column is left out of both, and the drop shows that the model recognises it by other columns.
    """
    rows, codes = sample.head.samples.take(entity.positions), entity.codes
    leaks, seed = context.dropped("error"), context.setup.config.seed
    blind = probe_of(sample, rows, leaks | {entity.name})
    seeing = probe_of(sample, rows, leaks) if entity.evident else blind
    if seeing is None:
        return None
    # A number with no traits may still be a quantity, whose unseen values lie between those seen.
    unseen = seeing if blind is None or (entity.number and not entity.traits) else blind
    errors = np.full((2, len(rows)), np.nan)
    for found, probe, group in zip(errors, (seeing, unseen), (None, codes), strict=True):
        for fold in inner_folds(replace(rows, group=group), 3, seed, classes=sample.classes):
            val = rows.positions(fold.val)
            found[val] = probe.errors(rows.positions(fold.train), val)
    both = np.isfinite(errors).all(axis=0)
    proof = WITH_A_CAUSE if entity.evident and entity.shared > 0.2 else STANDARD_ERRORS
    return skill_drop(errors[0, both], errors[1, both], codes[both], proof) if both.any() else None
