"""The champion's settings as a config for today's table.

Today's config says what the task is: the source, the rows, the target, the roles and the metric. The
champion says how to predict: its features and their steps, its model and its threshold.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

from basefit.config.schema import Config, Dataset, Join, Model, Tuning
from basefit.config.validate import plain
from basefit.data.expression import TOKENS, names_in
from basefit.data.join.plan import key_pairs
from basefit.data.names import matches

# The keys of `dataset` that list columns for the model's sake.
FEATURE_LISTS = ("features", "drop", "categorical", "numeric", "text", "known_ahead", "trusted")
# The keys of a join that say which of its rows and columns are added. The others say where its table is.
JOIN_SETTINGS = ("by", "columns", "functions", "time", "period", "known_ahead", "window")
NAME = re.compile(rf"{TOKENS.pattern}|(?<![\w.])(?P<word>[^\W\d]\w*)\b(?!\s*\()", re.DOTALL)


def champion_config(
    today: Config, then: Config, model: Model, renamed: Mapping[str, str], gone: Collection[str]
) -> Config:
    """`renamed` gives today's name of a column by the champion's, and `gone` are those that have none."""

    def names(listed: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(renamed.get(name, name) for name in listed if name not in gone)

    old = replace(then.dataset, drop=then.dataset.drop + then.dataset.without)
    lists: dict[str, Any] = {key: names(getattr(old, key)) for key in FEATURE_LISTS}
    derive = {renamed.get(name, name): _renamed_in(formula, renamed) for name, formula in old.derive.items()}
    of_task = _derived_for_task(today)
    dataset = replace(
        today.dataset,
        **lists,
        without=(),
        segment=next(iter(names((old.segment,) if old.segment else ())), None),
        join={name: _join(join, today.dataset.join.get(name), renamed) for name, join in old.join.items()},
        prepare=old.prepare,
        derive={name: formula for name, formula in of_task.items() if name not in derive} | derive | of_task,
    )
    # A setting such as monotone constraints is a mapping by column.
    params = {
        key: {renamed.get(name, name): item for name, item in value.items()}
        if isinstance(value, dict)
        else value
        for key, value in model.params.items()
    }
    return replace(
        today,
        seed=then.seed,
        dataset=dataset,
        target=replace(today.target, transform=then.target.transform, floor=then.target.floor),
        splitter=replace(today.splitter, max_train=then.splitter.max_train, stratify=True, bins={}),
        model=replace(model, params=params),
        evaluation=replace(
            today.evaluation, threshold=then.evaluation.threshold, predictor=then.evaluation.predictor
        ),
        tuning=Tuning(),
    )


def steps_of(dataset: Dataset) -> object:
    """What two configs must share for one table to serve both."""
    typing = (dataset.categorical, dataset.numeric, dataset.text)
    has_steps = dataset.join or dataset.prepare or dataset.derive
    return dataset.join, dataset.prepare, list(dataset.derive.items()), typing if has_steps else None


def _derived_for_task(config: Config) -> dict[str, str]:
    """The derived columns that today's rows, target and roles rest on."""
    dataset = config.dataset
    roles = (*dataset.id_columns, dataset.group, dataset.time, dataset.weight, config.splitter.column)
    needed = {role for role in roles if role}
    needed |= {*config.target_columns, *dataset.series, *dataset.time_parts, *names_in(dataset.query or "")}
    needed |= {*dataset.melt.columns, *dataset.aggregate.by, *dataset.aggregate.functions}
    for name in reversed(dataset.derive):
        needed |= names_in(dataset.derive[name]) if matches(name, needed) else set()
    return {name: formula for name, formula in dataset.derive.items() if matches(name, needed)}


def _join(old: Join, new: Join | None, renamed: Mapping[str, str]) -> Join:
    """The champion's join, on the table that today's join of that name reads."""
    if any(ours in renamed for ours, _ in key_pairs(old)):
        old = replace(old, by=tuple(f"{renamed.get(ours, ours)}={theirs}" for ours, theirs in key_pairs(old)))
    kept = {key.name: getattr(old, key.name) for key in fields(old) if key.name in JOIN_SETTINGS}
    return replace(new or old, **kept)


def _renamed_in(formula: str, renamed: Mapping[str, str]) -> str:
    def spelt(token: re.Match[str]) -> str:
        name = renamed.get((token["word"] or token["name"] or "").replace("``", "`"))
        return token[0] if name is None else name if name.isidentifier() else f"`{name.replace('`', '``')}`"

    return NAME.sub(spelt, formula)


def how_it_predicts(config: Config) -> dict[str, Any]:
    """The settings that the champion keeps as its own, as plain values."""
    dataset = plain(config.dataset)
    return {
        "seed": config.seed,
        "dataset": {key: dataset[key] for key in (*FEATURE_LISTS, "without", "join", "prepare", "derive")},
        "target": {"transform": config.target.transform, "floor": config.target.floor},
        "splitter": {"max_train": config.splitter.max_train},
        "evaluation": {"threshold": config.evaluation.threshold},
    }
