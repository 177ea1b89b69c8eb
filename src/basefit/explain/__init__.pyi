from .reasons import reason_columns as reason_columns
from .reasons import scale_note as scale_note
from .result import SEGMENTS as SEGMENTS
from .result import WORST_SLICES as WORST_SLICES
