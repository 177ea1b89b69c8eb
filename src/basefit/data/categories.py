"""Columns that their source stores as categories, though their labels look like numbers."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from basefit.config.schema import Config
from basefit.data.steps.record import Steps

# The aggregate functions whose result is still a label.
KEEP_LABELS = ("first", "last")


def with_categories(config: Config, stored: Collection[str]) -> Config:
    """The config with these columns in `dataset.categorical`, unless it makes something else of them."""
    dataset = config.dataset
    summed = (name for name, function in dataset.aggregate.functions.items() if function not in KEEP_LABELS)
    numbers = config.target_columns if config.target.transform else ()
    other = {*dataset.numeric, *dataset.text, *dataset.derive, dataset.time, *summed, *numbers}
    categorical = (*dataset.categorical, *sorted(set(stored) - other))
    return replace(config, dataset=replace(dataset, categorical=categorical))


def joined_categories(tables: Mapping[str, pd.DataFrame], steps: Steps) -> set[str]:
    """The stored categories that joins have added, by their names in the main table."""
    return {
        made
        for name, table in tables.items()
        for column in table.attrs.get("categories", ())
        for made in steps.made.get(f"dataset.join.{name}", ())
        if made in (column, f"{name}_{column}")
    }
