from .result import DECISION as DECISION
