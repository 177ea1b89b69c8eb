"""Removing runs, and the snapshots that no other run needs. The ledger is never touched."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from basefit.errors import BasefitError
from basefit.runs.activity import AT_WORK, JOB_LOCKS, is_in_use
from basefit.runs.finding import find_runs, folders_named, newest_first, resolve
from basefit.runs.folder import RESULT, STAMPED, SWEEP, RunFolder, is_sweep
from basefit.runs.listing import listed_run
from basefit.runs.outputs import snapshot_path
from basefit.runs.overwriting import RUN_FILES

SNAPSHOT = re.compile(r"([0-9a-f]{16})(-[0-9a-f]{8})?\.parquet")
HASH = re.compile(rb'["/\\]([0-9a-f]{16})\b')
RUN_FOLDERS, SWEEP_FOLDERS = ("code", ".hydra"), (JOB_LOCKS, ".launcher", ".shared-????????")


@dataclass
class Cleaning:
    """What `clean` removed, or would remove."""

    runs: list[Path] = field(default_factory=list)
    sweeps: list[Path] = field(default_factory=list)
    snapshots: list[Path] = field(default_factory=list)
    size: int = 0  # in bytes
    notes: list[str] = field(default_factory=list)  # on what is kept, and why
    thinned: list[Path] = field(default_factory=list)  # the sweeps that keep some of their jobs


def clean(names: Sequence[str], outputs: Path, dry_run: bool = False) -> Cleaning:
    """Removes the named runs and sweeps, or else the failed runs. If one is refused, nothing is removed."""
    runs = {run.path.resolve(): run.path for run in find_runs([], outputs) if _is_ours(run.path)}
    sweeps = {
        path.resolve(): path for path in newest_first(outputs) if is_sweep(path) and not path.is_symlink()
    }
    homes = {run: next((sweep for sweep in run.parents if sweep in sweeps), None) for run in runs}
    done = Cleaning()

    def is_busy(path: Path) -> bool:
        sweep = homes.get(path)
        is_running = path in runs and listed_run(path).status == "running"
        return is_running or is_in_use(path) or bool(sweep and is_in_use(sweep))

    if names:
        named = {_one_folder(name, outputs, {*runs, *sweeps}) for name in names}
        chosen = [run for run in runs if run in named or homes[run] in named]
        if busy := next(filter(is_busy, (*named, *chosen)), None):
            raise BasefitError(
                f"{(runs | sweeps)[busy]} is still running, for all that basefit can tell, so nothing is "
                "removed. Wait for it, or stop it first. If it ended long ago, delete its folder yourself."
            )
    else:
        named, failed = set(), [run for run in runs if _has_failed(run, outputs)]
        chosen = [run for run in failed if not is_busy(run)]
        done.notes += [
            f"Kept {runs[run]}, whose command is still running." for run in failed if run not in chosen
        ]
    left = runs.keys() - set(chosen)
    touched, inhabited = named | {homes[run] for run in chosen}, {homes[run] for run in left}
    for sweep in (sweep for sweep in sweeps if sweep in touched):
        (done.thinned if sweep in inhabited else done.sweeps).append(sweeps[sweep])
    done.runs = [runs[run] for run in chosen]

    for folder in (*done.runs, *done.sweeps):
        _remove(list(_own_files(folder)), done, dry_run)
        if not dry_run:
            _remove_if_empty(folder, homes.get(folder.resolve()), done)
    # Listed anew, since a run may have begun meanwhile. One that was moved away and linked back counts too.
    links = [path for path in outputs.glob("*") if path.is_symlink() and path.is_dir()]
    now = {run.path.resolve(): run.path for run in find_runs([], outputs) + find_runs(links, outputs)}
    remaining = [path for real, path in now.items() if real not in chosen]
    done.snapshots = _unused_snapshots(outputs, remaining, sweeps, done)
    _remove(done.snapshots, done, dry_run)
    return done


def _one_folder(name: str, outputs: Path, known: set[Path]) -> Path:
    if len(found := folders_named(name, outputs)) > 1 and not (outputs / name).is_dir():
        choices = "".join(f"\n  {path}" for path in found)
        raise BasefitError(
            f"{len(found):,} runs or sweeps are named {name}. Name the folders to remove:{choices}"
        )
    if not name or (path := resolve(name, outputs).resolve()) not in known:
        raise BasefitError(
            f"{name!r} is no run or sweep of {outputs}, so nothing is removed. See basefit list."
        )
    return path


def _is_ours(run: Path) -> bool:
    """Other tools write a `result.json` too."""
    return (
        bool(STAMPED.match(run.name))
        or (run / "splits.parquet").exists()
        or listed_run(run).status != "unreadable"
    )


def _has_failed(run: Path, outputs: Path) -> bool:
    """Not if it belongs to another outputs folder within this one."""
    with suppress(BasefitError):
        if listed_run(run).status == "failed":
            return (run / RunFolder(run).record.outputs).resolve() == outputs.resolve()
    return False


def _own_files(folder: Path) -> Iterator[Path]:
    """What basefit wrote there. The record comes last, so that a removal which was cut short can go on."""
    if is_sweep(folder):
        names = ["report.html", ".lock", *SWEEP_FOLDERS, SWEEP]
    else:
        names = [*(name for name in RUN_FILES if name != RESULT), AT_WORK, *RUN_FOLDERS]
        with suppress(BasefitError):
            names += ["predictions.csv"] * bool(RunFolder(folder).config.dataset.predict_path)
        names.append(RESULT)
    for name in names:
        yield from folder.glob(name)


def _remove(paths: Iterable[Path], done: Cleaning, dry_run: bool) -> None:
    for path in paths:
        is_folder = path.is_dir() and not path.is_symlink()
        done.size += sum(file.lstat().st_size for file in (path.rglob("*") if is_folder else [path]))
        if dry_run:
            continue
        if is_folder:
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _remove_if_empty(folder: Path, sweep: Path | None, done: Cleaning) -> None:
    if others := sorted(path.name for path in folder.iterdir()):
        done.notes.append(f"Kept what is not basefit's in {folder}: {', '.join(others)}")
        return
    real = folder.resolve()
    with suppress(OSError):
        # hydra.sweep.subdir may have put folders between a job and its sweep.
        for path in (real, *(above for above in real.parents if sweep and sweep in above.parents)):
            path.rmdir()


def _unused_snapshots(
    outputs: Path, runs: Iterable[Path], sweeps: Iterable[Path], done: Cleaning
) -> list[Path]:
    """Those whose hash stands in no run's record: as its table, a joined one, or a path in its config."""
    folder, used = snapshot_path(outputs, "any").parent, set[str]()
    found = {path: name[1] for path in sorted(folder.glob("*")) if (name := SNAPSHOT.fullmatch(path.name))}
    if not found:
        return []
    doubts = [f"{folder} is a link, and may serve other runs"] * folder.is_symlink()
    doubts += [f"{sweep} is still running" for sweep in sweeps if is_in_use(sweep)]
    for run in runs:
        if (status := listed_run(run).status) in ("running", "unreadable"):
            doubts.append(f"{run} is {'still running' if status == 'running' else status}")
        else:
            used.update(map(bytes.decode, HASH.findall((run / RESULT).read_bytes())))
    unused = [path for path, name in found.items() if name not in used and path.is_file()]
    if unused and doubts:
        done.notes.append(f"Kept every snapshot, since {doubts[0]}.")
        return []
    return unused
