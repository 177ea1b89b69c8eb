"""Why a column is no feature."""

from enum import StrEnum


class Exclusion(StrEnum):
    """The reasons, as `features.excluded` in `result.json` holds them and the summary prints them."""

    # By its role.
    ID = "id"
    GROUP = "group"
    WEIGHT = "weight"
    SPLIT = "split"
    # By the user's choice.
    DROPPED = "dropped"
    NOT_CHOSEN = "not in dataset.features"
    # By a step.
    NOT_PREPARED = "not kept by dataset.prepare"
    TARGET_SOURCE = "source of the target"
    REPLACED = "replaced"
    # By its values.
    EMPTY = "empty"
    CONSTANT = "constant"
    IDENTIFIER = "identifier"
