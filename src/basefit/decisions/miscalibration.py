"""How far a run's probabilities are off. `import basefit` loads this, so it must not need NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Miscalibration:
    """The class that is furthest off, and its rows on the side that is: given too much, or too little."""

    output: str | None  # the target's column, where there are several
    label: str
    misplaced: float  # the probability that is off beyond chance, as a share of the class's rows
    rows: int
    of_rows: int
    said: float  # their mean probability
    observed: float  # the share of them that are of the class
