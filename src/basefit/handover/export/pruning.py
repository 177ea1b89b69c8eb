"""Taking out of fitted models what an export need not reveal. No prediction changes."""

import secrets
from collections.abc import Mapping

import numpy as np

from basefit.data.column_type import ColumnType
from basefit.models.features.categories import Codes, ManyCodes, OneHot, TargetMeans
from basefit.models.fitted import Average
from basefit.runs.model_contents import Inventory, parts_of


def drop_unneeded(models: object) -> None:
    """Removes what changes no prediction: a blend's members with no weight, and labels that are pooled.

    So an export reports a pooled label as one that training never saw.
    """
    for part in parts_of(models):
        if isinstance(part, Average):
            pairs = [pair for pair in zip(part.members, part.weights, strict=True) if pair[1]]
            vars(part)["members"], vars(part)["weights"] = zip(*pairs, strict=True)
        elif isinstance(part, OneHot | Codes):
            levels = part.levels
            # The last code is that of a new label, which joins the pool of rare ones.
            apart = levels.code_of_seen[:-2] != levels.code_of_seen[-1]
            levels.seen, levels.rows = levels.seen[apart], levels.rows[apart]
            levels.code_of_seen = levels.code_of_seen[np.append(apart, [True, True])]


def hide_levels(models: object, types: Mapping[str, ColumnType]) -> set[str]:
    """Replaces the labels of target encodings by digests, and returns those columns.

    Such an encoding needs even the rarest label, but only to look it up.
    """
    inventory, salt = Inventory(models), secrets.token_hex(16)
    names = {name for name, column in types.items() if column.codes is not None and not column.boolean}
    encoders = [
        part for part in inventory.parts if isinstance(part, TargetMeans | ManyCodes) and part.name in names
    ]
    if inventory.reads_raw_columns:  # a column of that name may hold anything
        return set()
    for encoder in encoders:
        if not encoder.levels.salt:
            encoder.levels.hide(salt)
    return {encoder.name for encoder in encoders}
