"""An exported folder's files, and `export.json` as a type."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from basefit.errors import BasefitError
from basefit.runs.files import read_json
from basefit.runs.folder import is_run
from basefit.runs.part import Part

MANIFEST, MODELS, INTERVALS = "export.json", "models.pkl", "bands.pkl"
CARD, INPUTS, REQUIREMENTS = "model_card.md", "input_schema.json", "requirements.txt"
LOOKUP = "lookup"  # the folder in which the user may put a newer file for a join


class Manifest(Part):
    """`export.json`, without its format number."""

    versions: dict[str, str]
    config: dict[str, Any]  # only the keys that predicting reads
    schema: dict[str, Any]
    thresholds: tuple[float | None, ...]
    joined: dict[str, str]  # the hash of each table in dataset.join
    bytecode: bool  # a notebook's code is in the pickle, so only this Python can run it
    warnings: tuple[str, ...]  # for whoever predicts
    files: dict[str, str]  # every other file, with its checksum
    hidden: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)  # by step and column, its labels
    gets_receipt: bool = True  # if so, a folder without one is a copy: see runs/receipts.py


def is_export(path: Path) -> bool:
    """Whether a folder is an export. A damaged one counts, so that it is refused as what it is."""
    return (path / MANIFEST).is_file() or ((path / CARD).is_file() and (path / MODELS).is_file())


def refuse_export(path: Path, asker: str) -> None:
    """Refuses an export where the command `asker` needs a run."""
    if is_export(path) and not is_run(path):
        raise BasefitError(
            f"{path} is an export, which holds the model alone and can only predict. `{asker}` needs "
            "the run that it was made from. `basefit compare` lists the runs."
        )


def read_manifest(folder: Path) -> Manifest:
    try:
        return msgspec.convert(read_json(folder / MANIFEST, remedy="Export the run again"), Manifest)
    except msgspec.ValidationError as error:
        raise BasefitError(f"{folder / MANIFEST} is damaged ({error}). Export the run again.") from None


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_in(folder: Path) -> dict[str, Path]:
    """An export's files by relative name, without the manifest and what Python or a file manager leaves."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path
        for name, path in found.items()
        if (path.is_symlink() or not path.is_dir())
        and name != MANIFEST
        and not {"__pycache__", ".DS_Store"} & set(name.split("/"))
    }
