from .result import SEGMENTS as SEGMENTS
from .result import WORST_SLICES as WORST_SLICES
