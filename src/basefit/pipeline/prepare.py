"""From a config to a sealed test set and folds, with nothing fitted yet."""

from dataclasses import dataclass

import joblib
import pandas as pd

from basefit.config.schema import Config
from basefit.data.table import Table, load_table
from basefit.data.task import make_task
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.setup import Setup
from basefit.splitting.seal import Seal, carve
from basefit.splitting.split import Split, make_split


@dataclass(frozen=True)
class Prepared:
    table: Table
    seal: Seal
    split: Split
    setup: Setup


def prepare(config: Config, data: pd.DataFrame | None = None) -> Prepared:
    table = load_table(config, data)
    seal = carve(table)
    task = make_task(table, seal.rows, seal.copies)
    split = make_split(table, seal, task)
    metric = find_metric(config.evaluation.metric, task.heads[0].outcome, config.evaluation.greater_is_better)
    workers = config.workers or joblib.cpu_count()
    return Prepared(table, seal, split, Setup(table.config, task, split.folds, split.method, metric, workers))
