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

import yaml

from basefit.config.user_code import import_object
from basefit.config.words import command
from basefit.data.snapshot import Snapshot, content_hash, save_snapshot
from basefit.errors import BasefitError, count, listing, printable
from basefit.evaluation.bands import Bands
from basefit.evaluation.setup import Progress, silent
from basefit.pipeline.export_code import needed_code
from basefit.pipeline.export_inputs import input_schema, labelled_columns, portable_config, without_ids
from basefit.pipeline.export_parts import KeptRows, drop_unweighted, kept_rows, module_of, parts_of
from basefit.pipeline.predictor import Predictor, load_predictor, notes_on_edits
from basefit.pipeline.record import versions
from basefit.pipeline.stored import StoredRun
from basefit.runs import exported
from basefit.runs.files import write_json, write_text
from basefit.runs.folder import RunFolder, snapshot_path
from basefit.runs.model_file import save_models
from basefit.runs.overwriting import ExportFolder
from basefit.runs.result import RunResult
from basefit.views.model_card import SHOWN_LEVEL, Contents, cautions, data_held, model_card
from basefit.views.summary import as_of_now

# What `params` may hold in MLflow's `predict`, with each one's type and default.
MLFLOW_PARAMS = (("proba", "boolean", False), ("interval", "double", 0.0), ("reasons", "long", 0))


@dataclass(frozen=True)
class WrittenExport:
    folder: Path
    files: list[str]
    holds_rows: bool
    warnings: list[str]


def export(folder: RunFolder, target: Path, allow_rows: bool = False, force: bool = False) -> Path:
    written = write_export(folder, target, allow_rows, force)
    for warning in written.warnings:
        warnings.warn(printable(warning), stacklevel=3)
    return written.folder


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
    bands = _bands(predictor, notes)
    with _storable():
        drop_unweighted(predictor.models)
        parts = parts_of((predictor.models, bands))
    kept = kept_rows(parts, _train_sizes(result))
    if not allow_rows:
        _refuse_rows([own for own in kept if not own.landmarks], folder, target)
    modules = set(map(module_of, parts))
    code = needed_code({*modules, _prepare_module(predictor)})
    schema = without_ids(predictor.schema, code.sources.values())
    config, inputs = portable_config(predictor.config), input_schema(predictor.config, schema)
    tables, changed = predictor.joined.found
    contents = Contents(
        columns={column["name"]: column["type"] for column in inputs["columns"]},
        train_rows={own.holder: own.rows for own in kept if not own.landmarks},
        landmarks=max((own.rows for own in kept if own.landmarks), default=0),
        lookups={config["dataset"]["join"][name]["path"]: len(frame) for name, frame in tables.items()},
        labels=labelled_columns(schema),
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
            save_snapshot(Snapshot(frame, 0, None), snapshot_path(draft, hashes[name]))
        for name, source in code.sources.items():
            (path := draft / exported.OWN_CODE / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        write_json(draft / exported.INPUTS, inputs)
        write_text(draft / exported.CARD, model_card(result, contents))
        write_text(draft / exported.REQUIREMENTS, "\n".join(code.requirements) + "\n")
        _write_for_mlflow(draft)
        manifest = exported.Manifest(
            format=exported.EXPORT_FORMAT,
            versions=versions(),
            config=config,
            schema=schema.to_json(),
            thresholds=predictor.thresholds,
            joined=hashes,
            bytecode="__main__" in modules,
            warnings=tuple(cautions(result, contents)),
            files={name: exported.checksum(path) for name, path in exported.files_in(draft).items()},
        )
        write_json(draft / exported.MANIFEST, manifest)
    said = list(dict.fromkeys([*data_held(contents), *manifest.warnings, *notes, *changed]))
    return WrittenExport(target, sorted([exported.MANIFEST, *manifest.files]), bool(kept), said)


def _bands(predictor: Predictor, notes: list[str]) -> tuple[Bands, ...] | None:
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


def _refuse_rows(kept: list[KeptRows], folder: RunFolder, target: Path) -> None:
    if kept:
        holders = listing(f"{own.holder} keeps {count(own.rows, 'row')}" for own in kept)
        again = command("export", str(folder.path), "-o", str(target), "--allow-rows")
        raise BasefitError(
            f"This model predicts from its train rows ({holders}), so anyone with the export could read "
            "them. Export a run of another model, such as model=lightgbm. Or, if the rows may be handed "
            f"over, pass allow_rows=True in Python, or run: {again}"
        )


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
