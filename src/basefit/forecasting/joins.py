"""The refusal of a join that would show a forecast what came after it was made."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.config.words import override
from basefit.data.names import matches
from basefit.errors import BasefitError


def check_known_ahead(config: Config, name: str, added: Collection[str], times: np.ndarray) -> None:
    """A timed join shows a row all that came before it, which is more than is known when it is forecast."""
    dataset, target, key = config.dataset, config.target, f"dataset.join.{name}"
    ahead = [column for column in dataset.known_ahead if matches(column, added)]
    if not ahead or dataset.join[name].known_ahead:
        return
    if target.horizon + target.steps == 2 and not dataset.aggregate.period and _begin_their_steps(times):
        return
    rest = [column for column in dataset.known_ahead if column not in ahead]
    raise BasefitError(
        f"{ahead[0]!r} is in dataset.known_ahead, but {key} takes it from rows up to the time predicted, "
        "which come after the forecast is made. To use it as it stood then, set "
        f"'{override('dataset.known_ahead', rest)}'. If those rows are plans that are known in advance, set "
        f"{override(f'{key}.known_ahead', True)}."
    )


def _begin_their_steps(times: np.ndarray) -> bool:
    """Whether a row's time is when the step before it ends. A month's last day is not."""
    distinct = np.unique(times[~np.isnan(times)])
    if times.dtype.kind != "M" or len(distinct) < 2:
        return True
    days = pd.DatetimeIndex(distinct)
    is_short = np.median(np.diff(distinct)) <= np.timedelta64(1, "D")
    return bool(is_short or days.is_month_start.all() or (days.day_of_week == 0).all())
