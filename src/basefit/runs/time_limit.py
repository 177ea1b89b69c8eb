"""`model.time_limit` in a run: the blend is sized for it, and later fits stop when it is near."""

from contextlib import AbstractContextManager
from dataclasses import replace

from basefit.config.schema import Config
from basefit.errors import BasefitError
from basefit.evaluation.sizing import sized_blend
from basefit.models.interrupt import fits_stop_after
from basefit.runs.log import RunLog
from basefit.runs.prepare import Prepared

# The fits that references and advice ask for end at this share of the limit, which leaves time to report.
FITS_END_AT = 0.9


def check_time_limit(config: Config) -> None:
    """Refuses a limit that nothing could keep."""
    if config.model.time_limit is None:
        return
    if not config.model.members:
        raise BasefitError(
            f"model.time_limit sizes a blend, and {config.model.name} is none. Add model=blend."
        )
    if config.tuning.method != "none":
        raise BasefitError("model.time_limit does not bound a search. Leave it out, and set tuning.timeout.")


def within_time_limit(prepared: Prepared, log: RunLog) -> Prepared:
    """With the blend's members sized for the limit. A stored config is sized already, and so repeats."""
    config, model = prepared.setup.config, prepared.setup.config.model
    if model.time_limit is None or model.sized_for == model.time_limit:
        return prepared
    with log.stage("sizing"):
        config = replace(config, model=sized_blend(prepared.setup, model.time_limit - log.timings["total"]))
    table = replace(prepared.table, config=replace(prepared.table.config, model=config.model))
    return replace(prepared, table=table, setup=replace(prepared.setup, config=config))


def until_time_limit(config: Config, log: RunLog) -> AbstractContextManager[None]:
    """For the stages after the model's own fits, which a run can do without."""
    limit = config.model.time_limit
    return fits_stop_after(limit and FITS_END_AT * limit - log.timings["total"])
