"""The joined tables of an export, without what the model never reads."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from basefit.config.schema import Config
from basefit.data.join.plan import plan_of
from basefit.data.schema import Schema
from basefit.handover.export.inputs import columns_read

Tables = dict[str, pd.DataFrame]


def needed_joins(
    config: Config, schema: Schema, tables: Mapping[str, pd.DataFrame]
) -> tuple[Config, Schema, Tables]:
    """The config, schema and tables without the joins that nothing reads, and with unread columns blank."""
    needed: Tables = {}
    for name in reversed(list(tables)):  # a later join may read an earlier one's column
        step, frame = f"dataset.join.{name}", tables[name]
        read = {*config.dataset.id_columns, *(column for column, _, _ in columns_read(config, schema))}
        plan, made = plan_of(name, config.dataset.join[name], frame.columns), schema.steps.made[step]
        sources = [*plan.columns, *(column for column, _, _ in plan.summaries)]
        used = {source for source, new in zip(sources, made, strict=True) if new in read}
        steps = schema.steps
        if used:
            unused = [column for column in frame if column not in {*used, *plan.keys, plan.time}]
            needed[name] = frame.assign(**{c: frame[c][:0].reindex(frame.index) for c in unused})
            if record := steps.joins.get(name):  # a type may list labels
                record = replace(record, types=_without(record.types, *unused))
                steps = replace(steps, joins=steps.joins | {name: record})
        else:
            config = replace(
                config, dataset=replace(config.dataset, join=_without(config.dataset.join, name))
            )
            steps = replace(steps, types=_without(steps.types, step), joins=_without(steps.joins, name))
        schema = replace(schema, steps=steps)
    return config, schema, dict(reversed(needed.items()))


def _without(entries: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if name not in names}
