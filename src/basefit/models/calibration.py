"""Probabilities mapped so that they mean what they say."""

from dataclasses import dataclass

from basefit.models.fitted import Fitted


@dataclass(frozen=True)
class Calibrated(Fitted):
    inner: Fitted
