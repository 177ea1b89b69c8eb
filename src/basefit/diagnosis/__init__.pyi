from .result import DIAGNOSIS as DIAGNOSIS
