"""What an export may replace: an earlier export, but no table, no input, and nothing that runs keep."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from basefit.errors import BasefitError, listing
from basefit.runs.exported import checksum, files_in, read_manifest
from basefit.runs.files import read_json
from basefit.runs.finding import find_runs
from basefit.runs.folder import RESULT, SWEEP, RunFolder
from basefit.runs.forecast import SERIES_FILE, TRACES_FILE
from basefit.runs.result import RunRecord, RunResult

RUN_FILES = (
    *(RESULT, SWEEP, "config.yaml", "splits.parquet", "oof.parquet", "test.parquet", "models.pkl"),
    *("models.json", "report.html", "importance.csv", "study.log", "run.log", ".lock"),
    *("lines.parquet", "tracking.json", SERIES_FILE, TRACES_FILE),
)
KEPT_PLACE = re.compile(r"/tables/[0-9a-f-]{16,25}\.parquet$|/ledger/[0-9a-f]{16}/|/\.[^/]+\.log\.lock$")
COMPARISON_START = ["run", "model", "label", "relation"]
HEAD_BYTES = 2**16


def check_export(
    target: Path,
    outputs: str | Path,
    runs: Iterable[RunFolder] = (),
    inputs: Iterable[str | Path] = (),
    report_of: Path | None = None,
    predicted: Iterable[str] = (),
) -> None:
    """Refuses a `target` whose writing would lose something, however its path is spelt.

    `runs` and `inputs` are what the command reads. `report_of` is the folder whose report this is.
    `predicted` are the columns that an exported model writes, which no run here may know.
    """
    real, runs = _real(target), list(runs)
    own_report = report_of and _real(report_of) / "report.html"
    homes = {_real(outputs)}
    for run in runs:
        homes.update(_real(run.path / result.outputs) for result in _results([run]))
    # A link is looked at from both ends: it is replaced itself, and it stands for what it points to.
    for place in (real, _real(target.parent) / target.name):
        if place != own_report and _is_kept(place, homes):
            raise _refusal(target, "is where basefit keeps a run, a table or the ledger")
    if not real.exists():
        return
    if not real.is_file() or os.path.abspath(target).startswith(("/dev/std", "/dev/fd/")):
        raise _refusal(target, "is no ordinary file")
    found = (run for home in homes if home.is_dir() for run in find_runs([home], home))
    results = list(_results({_real(run.path): run for run in (*runs, *found)}.values()))
    for path in {*map(_real, inputs), *(path for result in results for path in _inputs(result))}:
        if os.path.exists(path) and (real.samefile(path) or real.is_relative_to(path)):
            raise _refusal(target, "is an input, and would be overwritten")
    if contents := _foreign_contents(
        real, {*predicted, *(name for own in results for name in _predicted(own))}
    ):
        raise _refusal(target, f"holds {contents}, and is no earlier export")


def check_export_folder(target: Path, outputs: Path) -> None:
    """Refuses a `target` for an exported model, unless it is new, empty, or an export as it was written."""

    def refusal(cause: str) -> BasefitError:
        return BasefitError(f"{target} {cause}. It is left alone: choose another folder to export to.")

    real = _real(target)
    if _is_kept(real, {_real(outputs)}) or any((above / "splits.parquet").exists() for above in real.parents):
        raise refusal("is where basefit keeps a run, a table or the ledger")
    if not real.exists():
        return
    if not real.is_dir():
        raise refusal("is a file")
    if _real(Path.cwd()).is_relative_to(real):
        raise refusal("holds the working directory")
    if not any(real.iterdir()):
        return
    try:
        written = read_manifest(real).files
    except BasefitError:
        raise refusal("is not empty, and is no earlier export that this basefit can read") from None
    found = files_in(real).items()
    if own := [name for name, path in found if not path.is_file() or checksum(path) != written.get(name)]:
        raise refusal(
            f"is an earlier export, but what was added or edited since would be lost: {listing(own, 5)}"
        )


def _refusal(target: Path, cause: str) -> BasefitError:
    return BasefitError(f"{target} {cause}. It is left alone: choose another file to write to.")


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _results(runs: Iterable[RunFolder]) -> Iterator[RunRecord]:
    for run in runs:
        with suppress(BasefitError):
            yield run.record


def _is_kept(place: Path, homes: set[Path]) -> bool:
    stores = (home / name for home in homes for name in ("tables", "ledger", "studies", "links"))
    if KEPT_PLACE.search(place.as_posix()) or any(place.is_relative_to(store) for store in stores):
        return True
    name, folder = place.name.lower(), place.parent
    if name == "predictions.csv":
        return any(result.config.dataset.predict_path for result in _results([RunFolder(folder)]))
    if name not in RUN_FILES:
        return False
    for record in (RESULT, SWEEP):
        with suppress(BasefitError):
            return bool(read_json(folder / record))
    return (folder / "splits.parquet").exists() or (name in (RESULT, SWEEP) and folder in homes)


def _inputs(result: RunRecord) -> Iterator[Path]:
    """The files that a run read, seen from here and from where it was started."""
    storage = re.sub(r"^sqlite[^:]*:///|\?.*", "", result.config.tuning.storage or "")
    scored = result.scored.file if isinstance(result, RunResult) and result.scored else None
    started_in = _real(Path(result.run, result.outputs, *[".."] * len(Path(result.config.outputs).parts)))
    for name in filter(None, (*_paths(result.plain_config["dataset"]), storage, scored)):
        with suppress(ValueError):
            yield from (_real(start / os.path.expanduser(name)) for start in (Path.cwd(), started_in))


def _paths(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _paths(value)
        elif key.endswith("path") and isinstance(value, str):
            yield value


def _predicted(result: RunRecord) -> list[str]:
    """The user's own names among the columns that `predict` writes for a run."""
    if not isinstance(result, RunResult):
        return []
    dataset = result.config.dataset
    keys = [dataset.time, *dataset.series] if result.is_forecast else []
    return [*filter(None, (dataset.id, *keys)), *(head.column for head in result.heads)]


def _foreign_contents(path: Path, predicted: set[str]) -> str | None:
    """What the file holds, if it is data that no export would. It may be the input of runs kept elsewhere."""
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if head.lstrip().startswith(b"{"):
        return "a study or other JSON"
    try:
        names = _header(path, head)
    except Exception:  # whatever a reader makes of bytes that are not its own
        return "data of another kind"
    if not names or names[: len(COMPARISON_START)] == COMPARISON_START:
        return None
    of_output = "|".join(re.escape(f"_{name}") for name in predicted)
    added = re.compile(rf"(?s)proba_.*|(step|lower|upper|base_value|(reason|effect)_\d+)({of_output})?")
    if all(
        name in predicted or name.removeprefix("'") in predicted or added.fullmatch(name) for name in names
    ):
        return None
    return f"a table ({listing(names, 5)})"


def _header(path: Path, head: bytes) -> list[str]:
    if head.startswith(b"PAR1"):
        from pyarrow import parquet

        with path.open("rb") as stream:
            return list(parquet.read_schema(stream).names)
    if head.startswith(b"PK\x03\x04"):
        import pandas as pd

        with path.open("rb") as stream:
            sheets = pd.read_excel(stream, sheet_name=None, nrows=0, engine="calamine")
        return [str(name) for sheet in sheets.values() for name in sheet]
    if b"\0" in head:
        raise ValueError("not text")
    if path.suffix.lower() in (".md", ".markdown", ".html", ".htm", ".yaml") or head.startswith(b"## "):
        return []
    lines = head.decode(errors="replace").splitlines(keepends=True)
    if len(lines) < 2:
        return []
    marks = "\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|"
    return next(csv.reader(lines, delimiter=next((mark for mark in marks if mark in lines[0]), ",")))
