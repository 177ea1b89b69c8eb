"""An entity whose rows fall on both sides of the folds, so that the model can recognise it."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from basefit.audit.columns import correlation, numbers_of
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.names import names_a_category, names_an_entity
from basefit.audit.probe import probe_of, skill_drop
from basefit.audit.sample import MOST_ROWS, Sample, distinct_rows
from basefit.audit.skill import ScreeningTarget, unexplained_by_cells
from basefit.config.words import override
from basefit.data.samples import kind_of
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds

FEWEST_NAMED = 8
FEWEST_UNNAMED = 15
MANY, FEW_EACH = 100, 30  # so many values, of so few rows each, are a register of things
MOST_MEASURED = 2
MOST_WEIGHED = 12


@dataclass(frozen=True)
class Entity:
    name: str
    codes: np.ndarray  # for each row of the head; -1 where blank
    evident: bool  # an entity by its name or its many values, not only by its rows being alike


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.dataset.group:
        raise Skipped("dataset.group is declared")
    if context.dataset.time:
        raise Skipped("under dataset.time, the same entities are expected later")
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    entities = sorted(repeating(context, sample), key=lambda e: (not names_an_entity(e.name), -e.codes.max()))
    likely = (entity for entity in entities[:MOST_WEIGHED] if shares_its_target(context, sample, entity))
    for entity in islice(likely, MOST_MEASURED):
        if (lost := skill_lost(context, sample, entity)) is not None:
            message = (
                f"Rows of one {entity.name!r} ({entity.codes.max() + 1:,} values) are in both train and val."
            )
            message += f" On unseen ones, skill falls by {lost:.2f}."
            return [
                Finding("undeclared_group", "warning", (entity.name,), message, declare(context, entity.name))
            ]
    return []


def declare(context: AuditContext, name: str) -> tuple[str, ...]:
    fix = (override("dataset.group", name),)
    # A group is never a feature. An empty list would mean every column.
    others = [feature for feature in context.dataset.features if feature != name]
    listed = name in context.dataset.features
    return (*fix, override("dataset.features", others)) if listed and others else fix


def repeating(context: AuditContext, sample: Sample) -> list[Entity]:
    """Columns of names or whole numbers whose values each stand for several rows."""
    rows, passed = sample.head.samples, context.named("error") | set(context.dataset.trusted)
    found = {
        column.name: rows.X[column.raw.name]
        for column in sample.skills
        if column.kind != "datetime"
        and column.levels >= FEWEST_NAMED
        and (column.kind != "numeric" or not np.nansum(column.values % 1))
    }
    found |= dict(context.setup.task.spare.loc[rows.row].items())
    entities = [entity_of(name, series, sample) for name, series in found.items() if name not in passed]
    return [entity for entity in entities if entity]


def entity_of(name: str, series: pd.Series, sample: Sample) -> Entity | None:
    if names_a_category(name):
        return None
    codes = series.factorize(sort=True)[0]
    sizes, named = np.bincount(codes[codes >= 0]), names_an_entity(name)
    if len(sizes) < (FEWEST_NAMED if named else FEWEST_UNNAMED) or sizes.max() > len(codes) / 4:
        return None
    if sizes[sizes > 1].sum() < len(codes) / 2:
        return None
    number = kind_of(series) == "numeric"
    if number and not named and is_quantity(codes, sample):
        return None
    return Entity(name, codes, named or (len(sizes) > MANY and sizes.mean() <= FEW_EACH and not number))


def is_quantity(codes: np.ndarray, sample: Sample) -> bool:
    """Whether neighbouring values have similar targets, as ages and hours do and serial numbers do not."""
    known = codes >= 0
    sizes = np.bincount(codes[known])
    means = np.bincount(codes[known], sample.head.samples.y[known]) / sizes
    return correlation(means[1:], means[:-1]) > 0.5


def whole_entities(context: AuditContext, sample: Sample, entity: Entity) -> tuple[np.ndarray, np.ndarray]:
    """Positions of a sample in which entities keep their repeats, and the entity of each."""
    random = np.random.default_rng(context.setup.config.seed)
    kept = random.permutation(distinct_rows(sample.head.samples))
    kept = kept[entity.codes[kept] >= 0]
    codes = random.permutation(entity.codes.max() + 1)[entity.codes[kept]]
    most_each = max(20, MOST_ROWS // (codes.max() + 1))
    usable = np.flatnonzero(pd.Series(codes).groupby(codes).cumcount().to_numpy() < most_each)
    positions = np.sort(kept[usable[np.argsort(codes[usable], kind="stable")][:MOST_ROWS]])
    return positions, np.unique(entity.codes[positions], return_inverse=True)[1]


def shares_its_target(context: AuditContext, sample: Sample, entity: Entity) -> bool:
    """Whether an entity's rows have like targets and, unless it is evident, like features too."""
    positions, codes = whole_entities(context, sample, entity)
    rows, random = sample.head.samples, np.random.default_rng(0)
    target = ScreeningTarget.build(rows.y[positions], sample.classes, np.ones(len(codes)), positions, random)
    if unexplained_by_cells(codes, target, shrink=1) > 0.93:
        return False
    if entity.evident:
        return True
    others = [c for c in islice(sample.skills, 30) if c.name != entity.name and c.ordered and c.levels > 4]
    features = (pd.Series(numbers_of(rows.X[c.raw.name].take(positions))).rank().fillna(0) for c in others)
    targets = (target.of(values.to_numpy()) for values in features)
    return any(unexplained_by_cells(codes, own, shrink=0.1) < 0.3 for own in targets)


def skill_lost(context: AuditContext, sample: Sample, entity: Entity) -> float | None:
    """Shuffled against grouped folds.

    Any useful category costs skill when its values are held out. So unless the entity is evident, its
    own column is left out of both, and the drop shows that the model recognises it by other columns.
    """
    positions, codes = whole_entities(context, sample, entity)
    rows, leaks = sample.head.samples.take(positions), context.named("error")
    blind = probe_of(sample, rows, leaks | {entity.name})
    seeing = probe_of(sample, rows, leaks) if entity.evident else blind
    if seeing is None:
        return None
    blind = blind or replace(seeing, X=np.zeros((len(rows), 1)), categorical=[])
    errors = []
    for probe, group in ((seeing, None), (blind, codes)):
        found = np.full(len(rows), np.nan)
        for fold in inner_folds(
            replace(rows, group=group), 3, context.setup.config.seed, classes=sample.classes
        ):
            val = rows.positions(fold.val)
            found[val] = probe.errors(rows.positions(fold.train), val)
        errors.append(found)
    both = np.isfinite(errors[0] + errors[1])
    return skill_drop(errors[0][both], errors[1][both], codes[both]) if both.any() else None
