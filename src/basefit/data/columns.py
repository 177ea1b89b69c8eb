"""What the rest of basefit asks about a single column."""

from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type, likely_type
from basefit.data.missing_codes import missing_labels
from basefit.data.types.identifiers import exclusion_by_values as exclusion
from basefit.data.values.labels import label_key

__all__ = [
    "ColumnType",
    "apply_type",
    "exclusion",
    "infer_type",
    "label_key",
    "likely_type",
    "missing_labels",
]
