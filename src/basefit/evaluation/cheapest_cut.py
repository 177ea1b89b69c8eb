"""The cut with the lowest cost."""

import numpy as np

from basefit.evaluation.costs import Costs
from basefit.evaluation.cuts import Cuts


def cheapest_cut(cuts: Cuts, costs: Costs) -> float:
    return float(cuts.at[np.argmin(costs.of_counts(*cuts.counts))])
