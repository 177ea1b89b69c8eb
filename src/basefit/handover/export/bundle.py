"""All that an export will hold, reduced to what predicting needs, before anything is written."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from basefit.config.schema import Config
from basefit.config.user_code import import_object
from basefit.data.schema import Schema
from basefit.data.snapshot import read_snapshot
from basefit.data.values.labels import key_of
from basefit.errors import BasefitError
from basefit.handover.export.disclosure import (
    Disclosure,
    disclosed_literals,
    disclosed_lookups,
    disclosed_passwords,
    disclosed_values,
)
from basefit.handover.export.inputs import (
    expressions,
    needed_query,
    portable_config,
    with_hidden_labels,
    with_known_labels,
)
from basefit.handover.export.lookups import needed_joins
from basefit.handover.export.manifest import (
    MODELS,
)
from basefit.handover.export.pruning import drop_unneeded, hide_levels
from basefit.handover.export.train_rows import disclosed_train_rows
from basefit.runs.folder import RunFolder
from basefit.runs.model_contents import Inventory, module_of
from basefit.runs.outputs import snapshot_path
from basefit.runs.predictor import Predictor, load_predictor
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun
from basefit.runs.user_code.imports import NeededCode, needed_code
from basefit.uncertainty import PredictionIntervals, stored_intervals


@dataclass(frozen=True)
class Bundle:
    predictor: Predictor  # its models are pruned
    intervals: tuple[PredictionIntervals, ...] | None  # one a head
    config: Config  # like the schema, without the query and the joins that predicting does not read
    schema: Schema
    hidden: dict[str, dict[str, Any]]  # by step and column, the labels that are kept as digests
    lookups: dict[str, pd.DataFrame]  # by join
    lookup_files: dict[str, str]  # the name of each one's file
    code: NeededCode
    has_bytecode: bool  # of a notebook or a script
    texts: set[str]  # the keys of all the labels and words that it holds
    disclosures: list[Disclosure]
    notes: list[str]


def bundle_of(run: StoredRun) -> Bundle:
    """A run's model as it would be exported, and what that would disclose."""
    predictor, notes = load_predictor(run)
    with predictor.code_in_place():  # refuses a dataset.prepare that gives other values by now
        intervals = _intervals(run, predictor, notes)
    with storable():
        drop_unneeded(predictor.models)
        digested = hide_levels(predictor.models, predictor.schema.types)
        stored = Inventory((predictor.models, intervals))
    modules = set(map(module_of, stored.parts))
    code = needed_code({*modules, _prepare_module(predictor)})
    tables, changed = predictor.joined.found
    config, schema, tables = needed_joins(*needed_query(predictor.config, predictor.schema), tables)
    joins = portable_config(config)["dataset"]["join"]
    files = {name: joins[name]["path"] for name in tables}
    table, disclosures = _table(run.folder)
    if not stored.reads_raw_columns:
        schema = with_known_labels(schema, _keys(stored.texts))
    schema, hidden = with_hidden_labels(config, schema, table, code.sources.values())
    texts = _keys(stored.texts | Inventory(schema).texts)
    hidden_columns = dict.fromkeys(name for step in hidden.values() for name in step)
    disclosures += [
        *disclosed_train_rows(stored.parts, _train_sizes(run.folder.finished)),
        *disclosed_lookups(config, schema, table, tables, files),
        *disclosed_values(config, schema, table, texts, stored.reads_raw_columns, digested),
        *disclosed_literals(expressions(config, schema), config, table),
        *(Disclosure("digests", name) for name in hidden_columns),
        *disclosed_passwords(MODELS, [*stored.texts, *stored.settings]),
    ]
    for name, source in code.sources.items():
        disclosures += disclosed_passwords(name, [source.decode("latin-1")])
    if has_bytecode := "__main__" in modules:
        disclosures.append(Disclosure("script", "a notebook or a script"))
    return Bundle(
        predictor=predictor,
        intervals=intervals,
        config=config,
        schema=schema,
        hidden=hidden,
        lookups=tables,
        lookup_files=files,
        code=code,
        has_bytecode=has_bytecode,
        texts=texts,
        disclosures=disclosures,
        notes=[*notes, *changed],
    )


def _keys(texts: set[str]) -> set[str]:
    return set(filter(None, map(key_of, texts)))


def _table(folder: RunFolder) -> tuple[pd.DataFrame, list[Disclosure]]:
    """The run's table, which tells an id from an ordinary label. Its loss is itself a disclosure."""
    path = snapshot_path(folder.outputs, folder.finished.table.hash)
    if snapshot := read_snapshot(path):
        return snapshot.frame, []
    return pd.DataFrame(), [Disclosure("unchecked", f"tables/{path.name}", needs_consent=True)]


def _intervals(
    run: StoredRun, predictor: Predictor, notes: list[str]
) -> tuple[PredictionIntervals, ...] | None:
    if predictor.schema.outcomes[0].has_classes:
        return None
    try:
        return stored_intervals(run)
    except BasefitError as refusal:
        notes.append(f"The export gives no intervals. {refusal}")
        return None


def _train_sizes(result: RunResult) -> set[int]:
    return {result.fitted_rows, *(fold.train_rows for fold in result.folds)}


def _prepare_module(predictor: Predictor) -> str:
    if not (path := predictor.config.dataset.prepare):
        return ""
    import_object(path, "dataset.prepare:")
    # The longest start of the path that names a module: what follows may be a class and its method.
    names = path.partition(":")[0].split(".")
    module = next(m for end in range(len(names), 0, -1) if (m := ".".join(names[:end])) in sys.modules)
    if module == "__main__":
        raise BasefitError(
            f"dataset.prepare={path} is defined in a notebook or a script, so an export cannot import it. "
            "Move it to a module of its own, such as features.py, and run again."
        )
    return module


@contextmanager
def storable() -> Iterator[None]:
    """Turns a failure to pickle the models into a refusal."""
    try:
        yield
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise BasefitError(
            f"The models cannot be stored ({error}), and an export has no rows to refit them from. Make them "
            "smaller, or keep lambdas, open files and connections out of them, and run again."
        ) from None
