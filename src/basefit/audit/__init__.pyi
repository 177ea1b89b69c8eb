from .result import ASSOCIATIONS as ASSOCIATIONS
from .shift import test_shift as test_shift
