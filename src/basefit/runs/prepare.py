"""From a config to a sealed test set and folds, with nothing fitted yet."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.loading import load_table
from basefit.data.names import resolve
from basefit.data.steps.runner import has_steps
from basefit.data.table import Table
from basefit.data.task import make_task
from basefit.errors import BasefitError
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.runs.session import Session, digest
from basefit.runs.setup import make_setup
from basefit.runs.test_set.extension import with_earlier_seal
from basefit.runs.user_code.copies import refuse_stale_code
from basefit.splitting.seal import Seal, seal_test_set
from basefit.splitting.split import Split, make_split


@dataclass(frozen=True)
class Prepared:
    """A job whose table is read, sealed and split into folds."""

    table: Table
    seal: Seal
    split: Split
    setup: Setup
    key: str  # equal for runs with the same features, folds and metric


def prepare(config: Config, data: pd.DataFrame | None = None, session: Session | None = None) -> Prepared:
    """Reads the config's table, or `data`. A step that the session has taken before is not taken again."""
    session = session or Session(data)
    table = read_table(config, session)
    # How the folds are made has no say in the seal or the types, so runs that differ in that share them.
    method = "predefined" if config.splitter.method == "predefined" else "auto"
    splitter = replace(config.splitter, test=table.config.splitter.test)  # with the run that it extends
    without_folds = replace(splitter, method=method, folds=1, repeats=None, val_size=0.0)
    task_key = digest(table.hash, config.dataset, config.target, without_folds)
    folds_key = digest(table.hash, config.dataset, config.target, splitter)
    seal = session.remember("seal", task_key, lambda: seal_test_set(table))
    task = session.remember("task", task_key, lambda: make_task(table, seal.rows, seal.roles))
    split_key = digest(folds_key, config.seed)
    split = session.remember("split", split_key, lambda: make_split(table, seal, task))
    setup = make_setup(table.config, task, split.folds, split.method, session.progress)
    setup = replace(setup, workers=session.workers or setup.workers)
    _check_scorable(setup)
    refuse_stale_code(config)
    asked = config.evaluation
    # A run without costs keeps the key that its stored study is named by.
    scoring = (setup.metric.name, asked.threshold, asked.greater_is_better, *filter(None, [asked.costs]))
    return Prepared(table, seal, split, setup, digest(split_key, scoring))


def read_table(config: Config, session: Session) -> Table:
    """The table, with this job's config under its column names, and with the seal that it extends."""
    whole = replace(config, dataset=replace(config.dataset, without=()))
    table = session.remember(
        "table",
        table_key(config),
        lambda: load_table(
            whole, session.data, lambda base: seal_test_set(with_earlier_seal(base, session)).test
        ),
    )
    without = tuple(resolve(name, table.frame.columns, "dataset.without") for name in config.dataset.without)
    dataset = replace(table.config.dataset, without=without)
    splitter = replace(config.splitter, **_named_columns(table.config))
    resolved = replace(config, dataset=dataset, target=table.config.target, splitter=splitter)
    return with_earlier_seal(replace(table, config=resolved), session)


def table_key(config: Config) -> str:
    """A key that is equal for the jobs that can share one table, as those of an ablation do.

    Steps such as `dataset.prepare` keep the test rows apart, so with them the splitter counts too.
    """
    splitter = config.splitter if has_steps(config.dataset) else _named_columns(config)
    return digest(replace(config.dataset, without=()), config.target, splitter)


def feature_names(config: Config, session: Session) -> list[str]:
    """The columns that the model would use, and so those that an ablation can leave out."""
    whole = replace(config, dataset=replace(config.dataset, without=()))
    return list(prepare(whole, session=session).setup.task.schema.used)


def _named_columns(config: Config) -> dict[str, Any]:
    return {name: getattr(config.splitter, name) for name in ("stratify", "bins", "column")}


def _check_scorable(setup: Setup) -> None:
    """Refuses folds in which even the true values would get no score, since then no model can."""
    metric = setup.metric
    # MAPE's zeros have a refusal of their own, and the user's own metric may not expect such predictions.
    if metric.name == "mape" or not metric.builtin:
        return
    for fold, head in product(setup.folds, setup.task.heads):
        outcome, samples = head.outcome, head.samples
        val = samples.positions(fold.val)
        y, weight = samples.y[val], None if samples.weight is None else samples.weight[val]
        truth = np.eye(len(outcome.classes))[y] if outcome.has_classes else y
        scale = None if samples.scale is None else samples.scale[val]
        flawless = Predictions(outcome, samples.row[val], y, truth, weight, scale=scale)
        if len(y) and np.isfinite(metric.score(flawless)):
            return
    other = "log_loss" if outcome.has_classes else "rmse"
    way_out = "" if metric.name == other else f", or set evaluation.metric={other}"
    raise BasefitError(
        f"{metric.name} would be undefined in every fold: the val rows hold too few different values of "
        f"{outcome.column!r}. Choose a splitter that puts more rows in val{way_out}."
    )
