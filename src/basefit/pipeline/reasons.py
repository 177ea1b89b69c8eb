"""The columns that moved each prediction most."""

import numpy as np

from basefit.data.samples import Inputs
from basefit.pipeline.predictor import Predictor


def reason_columns(predictor: Predictor, head: int, inputs: Inputs, wanted: int) -> dict[str, np.ndarray]:
    """`reason_1`, `effect_1` and so on."""
    raise NotImplementedError


def scale_note(predictor: Predictor) -> str:
    """What the effects are measured in."""
    raise NotImplementedError
