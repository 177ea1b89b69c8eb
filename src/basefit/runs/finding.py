"""Finding runs and sweeps: those under `outputs`, and those in a folder that the user chose."""

import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path

from basefit.config.project import from_project, is_in_subfolder
from basefit.errors import BasefitError, printable
from basefit.files import whole_file
from basefit.runs.files import read_json
from basefit.runs.folder import RESULT, STAMPED, SWEEP, RunFolder, is_run, is_sweep, time_stamp
from basefit.runs.sweeps.record import read_sweep

# Under `outputs`: a file for each start in a chosen folder. It is named by the time, and holds the path.
LINKS = "links"


@contextmanager
def link_folder(path: Path, outputs: Path) -> Iterator[None]:
    """Makes `path` count among the folders under `outputs`, unless the block stores nothing in it."""
    link, before = outputs / LINKS / f"{time_stamp()}-{secrets.token_hex(2)}", _modified_times(path)
    with whole_file(link) as draft:
        draft.write_bytes(os.fsencode(os.path.relpath(path.resolve(), outputs.resolve())))
    try:
        yield
    finally:
        if _modified_times(path) == before:
            link.unlink(missing_ok=True)


def _modified_times(path: Path) -> list[int]:
    return [(path / name).stat().st_mtime_ns for name in (RESULT, SWEEP) if (path / name).exists()]


def _linked(outputs: Path) -> dict[Path, str]:
    """The chosen folders that are still there, oldest first, each with the time of its last start."""
    found = {}
    for link in sorted(outputs.glob(f"{LINKS}/*")):
        if STAMPED.match(link.name) and link.is_file():
            path = (outputs / os.fsdecode(link.read_bytes())).resolve()
            near = not outputs.is_absolute() and path.is_relative_to(Path.cwd())
            found[path.relative_to(Path.cwd()) if near else path] = link.name
    return {path: started for path, started in found.items() if is_run(path) or is_sweep(path)}


def newest_first(outputs: Path) -> list[Path]:
    """The runs and sweeps under `outputs`, or linked from there, by the time of their last start."""
    stamped = (path for path in outputs.glob("*") if STAMPED.match(path.name))
    started = {path: path.name for path in stamped if is_run(path) or is_sweep(path)} | _linked(outputs)
    for path in filter(is_sweep, started):
        # A resumed sweep is as new as its last start.
        with suppress(BasefitError):
            started[path] = max(started[path], read_sweep(path).started)
    return sorted(started, key=started.__getitem__, reverse=True)


def resolve(name: str | Path, outputs: str | Path) -> Path:
    """The folder that a command's argument names: a path, a folder under `outputs`, a `name`, or `latest`."""
    if str(name) == "latest":
        if not (folders := newest_first(Path(outputs))):
            raise BasefitError(f"There is no run under {outputs} yet. Start one with: basefit run")
        return folders[0]
    places = (Path(name), Path(outputs) / name)
    folders = [path for path in places if path.is_dir()]
    folders += [path.parent for path in places if path.name in (RESULT, SWEEP) and path.is_file()]
    # A folder that holds no run, such as `features`, does not hide a run of that name.
    if folders and (len(Path(name).parts) != 1 or _holds_runs(folders[0])):
        return folders[0]
    named = list(_named(Path(outputs)))
    if found := [path for label, path in named if label == str(name)]:
        if len(found) > 1:
            note = f"{len(found):,} runs or sweeps are named {name}. This is the newest: {found[0]}"
            print(printable(note), file=sys.stderr)
        return found[0]
    if folders:
        return folders[0]
    nearest = get_close_matches(str(name), {label for label, _ in named}, n=1)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    raise BasefitError(f"{name} is not a run, a sweep or a folder. {guess}`basefit list` lists the runs.")


def typed_run(name: str) -> str:
    """A run's argument as seen from the project. A name stays, and so does a path that starts there."""
    if not is_in_subfolder() or name in ("", "latest") or not (path := Path(from_project(name))).exists():
        return name
    is_path = len(Path(name).parts) != 1 or name == ".." or path.is_file() or (path / "export.json").exists()
    return os.path.abspath(path) if is_path or _holds_runs(path) else name


def folders_named(name: str, outputs: Path) -> list[Path]:
    """The runs and sweeps that have this `name`, newest first."""
    return [path for label, path in _named(outputs) if label == name]


def _holds_runs(folder: Path) -> bool:
    return is_sweep(folder) or any(_runs_under(folder)) or bool(_linked(folder))


def _name_of(run: Path) -> str | None:
    with suppress(BasefitError):
        return read_json(run / RESULT).get("name")
    return None


def _named(outputs: Path) -> Iterator[tuple[str, Path]]:
    """Each name with its folder, newest first. A name that all of a sweep's jobs share is the sweep's."""
    for path in newest_first(outputs):
        with suppress(BasefitError):
            runs = [run.path for run in sweep_runs(path)] if is_sweep(path) else [path]
            names = [(name, run) for run in reversed(runs) if (name := _name_of(run))]
            is_whole = len({name for name, _ in names}) == 1
            yield from [(names[0][0], path)] if is_whole else names


def short_outputs(run: RunFolder) -> Path:
    """The run's `outputs`, as short as the user would write it."""
    outputs = run.outputs.resolve()
    return outputs.relative_to(Path.cwd()) if outputs.is_relative_to(Path.cwd()) else outputs


def find_runs(paths: Iterable[str | Path], outputs: str | Path) -> list[RunFolder]:
    """Every run in, under or linked from the named folders, once; by default all under `outputs`."""
    roots = [resolve(name, outputs) for name in paths] or [Path(outputs)]
    roots += [path for root in roots for path in _linked(root)]
    found = {os.path.realpath(path): path for root in roots for path in _runs_under(root)}
    return [RunFolder(path) for path in found.values()]


def sweep_runs(sweep: Path) -> list[RunFolder]:
    """The jobs of a sweep's last start that have begun."""
    record = read_sweep(sweep)
    places = (record.folder_of(sweep, number) for number in record.jobs)
    return [RunFolder(place) for place in places if is_run(place)]


def _runs_under(root: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(root):
        children.sort(key=lambda name: name.zfill(12))
        if RESULT in files or (SWEEP not in files and {"oof.parquet", "splits.parquet"} & set(files)):
            children.clear()
            yield Path(folder)
