"""Conformal intervals around predictions, from out-of-fold errors."""

from dataclasses import dataclass

import numpy as np

from basefit.data.samples import Inputs


@dataclass(frozen=True)
class Bands:
    """One head's intervals. It holds no train row, so that it can be exported."""

    def around(self, inputs: Inputs, values: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError
