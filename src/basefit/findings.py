"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning", "info"]
LEVELS: tuple[Level, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    columns: tuple[str, ...]
    message: str
    fix: tuple[str, ...] = ()
    score_if_fixed: float | None = None
    estimated: bool = False  # a run with the fix will score about that, and not exactly
