"""`basefit export`: a run's model as a folder that needs neither the run nor its rows."""

import json
import pickle
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from basefit.config.user_code import import_object
from basefit.config.words import command
from basefit.data.snapshot import content_hash, read_snapshot, save_snapshot
from basefit.data.steps.joined import joined_snapshot
from basefit.data.values.labels import key_of
from basefit.errors import BasefitError, printable
from basefit.evaluation.setup import Progress, silent
from basefit.handover.export import manifest as exported
from basefit.handover.export.destination import ExportFolder
from basefit.handover.export.inputs import (
    expressions,
    input_schema,
    made_up_sample,
    needed_query,
    portable_config,
    with_hidden_labels,
    with_known_labels,
)
from basefit.handover.export.kept import kept_in_settings, kept_lookups, kept_of_columns, kept_passwords
from basefit.handover.export.kept_wording import consent_refusal, consent_warnings
from basefit.handover.export.lookups import needed_joins
from basefit.handover.export.manifest import Kept
from basefit.handover.export.model_card import SHOWN_LEVEL, Contents, cautions, model_card
from basefit.handover.export.pruning import drop_unneeded, hide_levels
from basefit.handover.export.train_rows import disclosed_train_rows
from basefit.runs.files import json_text, write_json, write_text
from basefit.runs.folder import RunFolder, snapshot_path
from basefit.runs.model_contents import Inventory, module_of
from basefit.runs.model_file import save_models
from basefit.runs.predictor import Predictor, load_predictor, notes_on_edits
from basefit.runs.record import versions
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun
from basefit.runs.user_code.copies import SAMPLE, with_run_code
from basefit.runs.user_code.imports import needed_code
from basefit.uncertainty import PredictionIntervals
from basefit.views.summary import as_of_now

# What `params` may hold in MLflow's `predict`, with each one's type and default.
MLFLOW_PARAMS = (("proba", "boolean", False), ("interval", "double", 0.0), ("reasons", "long", 0))


@dataclass(frozen=True)
class WrittenExport:
    folder: Path
    files: list[str]
    holds_rows: bool
    kept: list[Kept]
    warnings: list[str]


def export(folder: RunFolder, target: Path, allow_rows: bool = False, force: bool = False) -> Path:
    written = write_export(folder, target, allow_rows, force)
    for warning in written.warnings:
        warnings.warn(printable(warning), stacklevel=3)
    return written.folder


@with_run_code
def write_export(
    folder: RunFolder,
    target: Path,
    allow_rows: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> WrittenExport:
    result, target = as_of_now(folder), target.expanduser()
    output = ExportFolder(target, force, folder.outputs, [folder])
    predictor, notes = load_predictor(StoredRun(folder, progress))
    with predictor.code_in_place():  # refuses a dataset.prepare that gives other values by now
        bands = _bands(predictor, notes)
    with _storable():
        drop_unneeded(predictor.models)
        digested = hide_levels(predictor.models, predictor.schema.types)
        stored = Inventory((predictor.models, bands))
    modules = set(map(module_of, stored.parts))
    code = needed_code({*modules, _prepare_module(predictor)})
    tables, changed = predictor.joined.found
    full, schema, tables = needed_joins(*needed_query(predictor.config, predictor.schema), tables)
    config = portable_config(full)
    lookups = {name: config["dataset"]["join"][name]["path"] for name in tables}
    table, kept = _table(folder)
    if not stored.reads_raw_columns:
        schema = with_known_labels(schema, _keys(stored.texts))
    schema, hidden = with_hidden_labels(full, schema, table, code.sources.values())
    texts = _keys(stored.texts | Inventory(schema).texts)
    kept += [
        *disclosed_train_rows(stored.parts, _train_sizes(result)),
        *kept_lookups(full, schema, table, tables, lookups),
        *kept_of_columns(full, schema, table, texts, stored.reads_raw_columns, digested),
        *kept_in_settings(expressions(full, schema), full, table),
        *(Kept("digests", name) for name in dict.fromkeys(name for step in hidden.values() for name in step)),
        *kept_passwords(exported.MODELS, [*stored.texts, *stored.settings]),
        *(item for n, text in code.sources.items() for item in kept_passwords(n, [text.decode("latin-1")])),
        *[Kept("script", "a notebook or a script")] * ("__main__" in modules),
    ]
    if not allow_rows and any(item.needs_consent for item in kept):
        again = command("export", str(folder.path), "-o", str(target), *["--force"] * force, "--allow-rows")
        raise BasefitError(consent_refusal(kept, again))
    inputs = input_schema(full, schema)
    contents = Contents(
        columns={column["name"]: column["type"] for column in inputs["columns"]},
        kept=kept,
        scope=full.dataset.query or schema.steps.scope,
        lookups=list(lookups.values()),
        code=list(code.sources),
        intervals=bands is not None and all(own.reaches(SHOWN_LEVEL) for own in bands),
        history=schema.forecast.windows[-1] if schema.forecast else 0,
        whole_history=bool(schema.forecast and schema.forecast.scaled),
        edits=notes_on_edits(result),
    )
    hashes = {name: content_hash(frame) for name, frame in tables.items()}
    with output.draft() as draft:
        with _storable():
            save_models(predictor.models, draft / exported.MODELS)
            if bands is not None:
                save_models(bands, draft / exported.BANDS)
        for name, frame in tables.items():
            save_snapshot(joined_snapshot(frame), snapshot_path(draft, hashes[name]))
        for name, source in code.sources.items():
            (path := draft / exported.OWN_CODE / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        if (sample := made_up_sample(full, folder.file(SAMPLE), texts)) is not None:
            sample.to_parquet(draft / SAMPLE)
        write_text(draft / exported.INPUTS, json_text(inputs))
        write_text(draft / exported.CARD, model_card(result, contents))
        write_text(draft / exported.REQUIREMENTS, "\n".join(code.requirements) + "\n")
        _write_for_mlflow(draft)
        manifest = exported.Manifest(
            versions=versions(),
            config=config,
            schema=schema.to_json(),
            thresholds=predictor.thresholds,
            joined=hashes,
            bytecode="__main__" in modules,
            warnings=tuple(cautions(result, contents)),
            files={name: exported.checksum(path) for name, path in exported.files_in(draft).items()},
            hidden=hidden,
        )
        write_json(draft / exported.MANIFEST, manifest)
    said = list(dict.fromkeys([*consent_warnings(kept), *manifest.warnings, *notes, *changed]))
    holds_rows = any(item.needs_consent for item in kept)
    return WrittenExport(target, sorted([exported.MANIFEST, *manifest.files]), holds_rows, kept, said)


def _keys(texts: set[str]) -> set[str]:
    return set(filter(None, map(key_of, texts)))


def _table(folder: RunFolder) -> tuple[pd.DataFrame, list[Kept]]:
    """The rows that tell an id from an ordinary label."""
    path = snapshot_path(folder.outputs, folder.finished.table.hash)
    if snapshot := read_snapshot(path):
        return snapshot.frame, []
    return pd.DataFrame(), [Kept("unchecked", f"tables/{path.name}", needs_consent=True)]


def _bands(predictor: Predictor, notes: list[str]) -> tuple[PredictionIntervals, ...] | None:
    if predictor.bands is None or predictor.schema.outcomes[0].has_classes:
        return None
    try:
        return predictor.bands()
    except BasefitError as refusal:
        notes.append(f"The export gives no intervals. {refusal}")
        return None


def _train_sizes(result: RunResult) -> set[int]:
    rows = result.rows
    whole = result.final.rows if result.final else rows.total - rows.test
    return {whole, *(fold.train_rows for fold in result.folds)}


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
def _storable() -> Iterator[None]:
    try:
        yield
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise BasefitError(
            f"The models cannot be stored ({error}), and an export has no rows to refit them from. Make them "
            "smaller, or keep lambdas, open files and connections out of them, and run again."
        ) from None


def _write_for_mlflow(draft: Path) -> None:
    """The signature names no inputs, since MLflow would cast or refuse cells that basefit reads itself."""
    python = versions()["python"]
    params = [
        {"name": name, "type": kind, "default": value, "shape": None} for name, kind, value in MLFLOW_PARAMS
    ]
    flavor = {
        "loader_module": "basefit.api.pyfunc",
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml"},
    }
    files: dict[str, Any] = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "signature": {"inputs": None, "outputs": None, "params": json.dumps(params)},
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": [f"-r {exported.REQUIREMENTS}"],
        },
    }
    for name, content in files.items():
        write_text(draft / name, yaml.safe_dump(content))
