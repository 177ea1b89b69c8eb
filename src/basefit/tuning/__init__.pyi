from .result import TUNING as TUNING
