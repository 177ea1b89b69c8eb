"""The checks that refuse a job before anything is fitted."""

from collections.abc import Callable

from basefit.config.schema import Config
from basefit.config.validate import plain
from basefit.errors import BasefitError, count
from basefit.evaluation.crossval import check_setup
from basefit.evaluation.metric import is_dotted_path
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.extensions import ExtensionPoint
from basefit.memory import require_memory
from basefit.runs.prepare import Prepared, prepare
from basefit.runs.record import require_storable
from basefit.runs.rehearsal import rehearsal_rows
from basefit.runs.scores import all_metrics
from basefit.runs.session import Session
from basefit.runs.time_limit import check_time_limit
from basefit.splitting.seal import how_to_seal

# The checks that features add. Advice is put through them too, so that it runs as printed.
PRECHECKS = ExtensionPoint[Callable[[Prepared, Session], object]]("stages", "PRECHECKS")


def prepare_and_check(config: Config, session: Session) -> Prepared:
    """The prepared job, once it has passed every check that needs no fit."""
    require_storable(plain(config))
    check_time_limit(config)
    prepared = prepare(config, session=session)
    check_setup(prepared.setup)
    _check_memory(prepared.setup)
    _check_metrics(prepared.setup)
    _try_metrics(prepared.setup)
    if config.evaluation.level == "final" and not len(prepared.split.test):
        raise BasefitError(f"evaluation=final opens the test set, and there is none. {how_to_seal(config)}")
    rehearsal_rows(prepared, session)
    for check in PRECHECKS.entries:
        check(prepared, session)
    return prepared


def _check_memory(setup: Setup) -> None:
    """Each fold keeps a prediction of every row and class, and scoring them takes about five more."""
    values = sum(len(head.samples) * (len(head.outcome.classes) or 1) for head in setup.task.heads)
    fitted = sum(len(fold.train) + len(fold.val) for fold in setup.folds) / len(setup.task.rows)
    require_memory(
        8 * values * (fitted + 5),
        f"{values:,} predictions in each of {count(len(setup.folds), 'fold')}",
        "Set splitter=holdout, keep fewer rows or classes with dataset.query",
    )


def _check_metrics(setup: Setup) -> None:
    """Refuses a metric that this target can never have."""
    for head in setup.task.heads:
        all_metrics(setup.config, setup.metric, head.outcome)
        if setup.metric.name == "mape" and (zeros := int((head.samples.y == 0).sum())):
            raise BasefitError(
                f"evaluation.metric=mape divides by the target, and {head.outcome.column!r} is 0 in "
                f"{zeros:,} rows. Use evaluation.metric=mae."
            )


def _try_metrics(setup: Setup) -> None:
    """Scores the truth against itself, so that a metric can refuse these targets or weights."""
    asked = setup.config.evaluation
    for head in setup.task.heads:
        outcome, rows = head.outcome, head.samples
        metrics = [
            find_metric(name, outcome, costs=asked.costs) for name in (asked.metric, *asked.metrics) if name
        ]
        for metric in metrics:
            if not is_dotted_path(metric.name):
                metric.score(
                    Predictions(outcome, rows.row, rows.y, rows.y, rows.weight, scale=rows.scale).flawless()
                )
