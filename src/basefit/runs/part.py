"""What the parts of `result.json` are made of."""

from msgspec import Struct

Score = float | None
Bounds = tuple[Score, Score]


class Part(Struct, omit_defaults=True):
    pass
