"""Finding the train rows that fitted models hold, as neighbours and support vectors are."""

from collections.abc import Collection, Iterator
from types import FunctionType, ModuleType

from basefit.handover.export.disclosure import Disclosure
from basefit.runs.model_contents import module_of

# Where scikit-learn keeps rows: neighbours and KNNImputer, SVMs, Gaussian processes, kernel methods, and
# label propagation.
ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_")
# Of basefit's Gaussian process: a bounded sample of the rows, without their targets.
LANDMARKS = "landmarks_"


def disclosed_train_rows(parts: list[object], train_sizes: Collection[int]) -> list[Disclosure]:
    """The classes among `parts` that hold rows. `train_sizes` are the sizes that a fit may have had.

    Rows that a user's estimator keeps in another form than an array, a DataFrame or a list are not found.
    """
    largest: dict[tuple[str, bool], int] = {}
    for part in parts:
        if not isinstance(part, type | FunctionType | ModuleType):
            for name, rows in _row_attributes(part, train_sizes):
                key = type(part).__name__, name == LANDMARKS
                largest[key] = max(rows, largest.get(key, 0))
    return [
        Disclosure("landmarks" if landmarks else "train rows", holder, rows, needs_consent=True)
        for (holder, landmarks), rows in largest.items()
    ]


def _row_attributes(part: object, train_sizes: Collection[int]) -> Iterator[tuple[str, int]]:
    package = module_of(part).partition(".")[0]
    if package in ("numpy", "pandas", "scipy", "pyarrow"):
        return
    for name, value in getattr(part, "__dict__", {}).items():
        if package in ("sklearn", "basefit"):
            if name in (*ROW_ATTRIBUTES, LANDMARKS) and (shape := getattr(value, "shape", None)):
                yield name, shape[0]
            continue
        # Other code may call them anything, so a table with a line for each train row is taken for them.
        inner = (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        )
        for held in (value, *inner):
            is_table = isinstance(shape := getattr(held, "shape", None), tuple) and len(shape) == 2
            if is_table and shape and (name in ROW_ATTRIBUTES or shape[0] in train_sizes):
                yield name, shape[0]
            elif (
                isinstance(held, list)
                and len(held) in train_sizes
                and isinstance(held[0], list | tuple | dict)
            ):
                yield name, len(held)
