"""`basefit export`: a run's model as a folder that needs neither the run nor its rows."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from basefit.config.words import command
from basefit.data.snapshot import content_hash, save_snapshot
from basefit.data.steps.joined import joined_snapshot
from basefit.errors import BasefitError, printable
from basefit.evaluation.setup import Progress, silent
from basefit.handover.export.bundle import Bundle, bundle_of, storable
from basefit.handover.export.destination import ExportFolder
from basefit.handover.export.disclosure import (
    Disclosure,
)
from basefit.handover.export.inputs import (
    input_schema,
    made_up_sample,
    portable_config,
)
from basefit.handover.export.kept_wording import consent_refusal, consent_warnings
from basefit.handover.export.manifest import (
    CARD,
    INPUTS,
    INTERVALS,
    MANIFEST,
    MODELS,
    REQUIREMENTS,
    Manifest,
    checksum,
    files_in,
)
from basefit.handover.export.mlflow_files import write_mlflow_files
from basefit.handover.export.model_card import SHOWN_LEVEL, ExportContents, cautions, model_card
from basefit.runs.files import json_text, write_json, write_text
from basefit.runs.folder import RunFolder
from basefit.runs.model_file import save_models
from basefit.runs.outputs import snapshot_path
from basefit.runs.predictor import notes_on_edits
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun
from basefit.runs.user_code.copies import CODE, SAMPLE, with_run_code
from basefit.runs.versions import versions
from basefit.views.summary import as_of_now


@dataclass(frozen=True)
class WrittenExport:
    """What was  `export --json` prints these fields."""

    folder: Path
    files: list[str]
    holds_rows: bool
    kept: list[Disclosure]
    warnings: list[str]


def export(folder: RunFolder, target: Path, allow_rows: bool = False, force: bool = False) -> Path:
    """`write_export` for Python: its warnings are issued, and its folder is returned."""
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
    """Writes a run's model to `target`, whole or not at all.

    An export that would disclose rows, ids or passwords is refused unless `allow_rows` is set.
    """
    result, target = as_of_now(folder), target.expanduser()
    output = ExportFolder(target, force, folder.outputs, [folder])
    bundle = bundle_of(StoredRun(folder, progress))
    holds_rows = any(item.needs_consent for item in bundle.disclosures)
    if holds_rows and not allow_rows:
        again = command("export", str(folder.path), "-o", str(target), *["--force"] * force, "--allow-rows")
        raise BasefitError(consent_refusal(bundle.disclosures, again))
    with output.draft() as draft:
        _write_model(bundle, folder, draft)
        manifest = _write_descriptions(bundle, result, draft)
    said = dict.fromkeys([*consent_warnings(bundle.disclosures), *manifest.warnings, *bundle.notes])
    files = sorted([MANIFEST, *manifest.files])
    return WrittenExport(target, files, holds_rows, bundle.disclosures, list(said))


def _write_model(bundle: Bundle, run: RunFolder, draft: Path) -> None:
    """The files that predicting reads, apart from the manifest."""
    with storable():
        save_models(bundle.predictor.models, draft / MODELS)
        if bundle.intervals is not None:
            save_models(bundle.intervals, draft / INTERVALS)
    for frame in bundle.lookups.values():
        save_snapshot(joined_snapshot(frame), snapshot_path(draft, content_hash(frame)))
    for name, source in bundle.code.sources.items():
        (path := draft / CODE / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
    if (sample := made_up_sample(bundle.config, run.file(SAMPLE), bundle.texts)) is not None:
        sample.to_parquet(draft / SAMPLE)


def _write_descriptions(bundle: Bundle, result: RunResult, draft: Path) -> Manifest:
    """The files that describe the model. The manifest comes last, since it has the others' checksums."""
    config, schema, intervals = bundle.config, bundle.schema, bundle.intervals
    inputs = input_schema(config, schema)
    contents = ExportContents(
        columns={column["name"]: column["type"] for column in inputs["columns"]},
        disclosures=bundle.disclosures,
        scope=config.dataset.query or schema.steps.scope,
        lookups=list(bundle.lookup_files.values()),
        code=list(bundle.code.sources),
        intervals=intervals is not None and all(head.reaches(SHOWN_LEVEL) for head in intervals),
        history=schema.history_plan.lookback if schema.history_plan else 0,
        whole_history=bool(schema.history_plan and schema.history_plan.reads_whole_history),
        edits=notes_on_edits(result),
    )
    write_text(draft / INPUTS, json_text(inputs))
    write_text(draft / CARD, model_card(result, contents))
    write_text(draft / REQUIREMENTS, "\n".join(bundle.code.requirements) + "\n")
    write_mlflow_files(draft)
    manifest = Manifest(
        versions=versions(),
        config=portable_config(config),
        schema=schema.to_json(),
        thresholds=bundle.predictor.thresholds,
        joined={name: content_hash(frame) for name, frame in bundle.lookups.items()},
        bytecode=bundle.has_bytecode,
        warnings=tuple(cautions(result, contents)),
        files={name: checksum(path) for name, path in files_in(draft).items()},
        hidden=bundle.hidden,
    )
    write_json(draft / MANIFEST, manifest)
    return manifest
