"""The one run that a command means when it is given a sweep."""

from contextlib import suppress
from pathlib import Path

from basefit.comparison.result import Pick
from basefit.comparison.same_rows import base_hash
from basefit.config.words import command
from basefit.errors import BasefitError
from basefit.handover.export.manifest import refuse_export
from basefit.runs.finding import find_runs, resolve, sweep_runs
from basefit.runs.folder import RunFolder, is_run, is_sweep


def one_run(name: str, outputs: str, verb: str, pick: Pick = "simplest") -> RunFolder:
    path = resolve(name, outputs)
    if is_sweep(path):
        return recommended_run(path, verb, pick)
    refuse_export(path, f"basefit {verb}")
    if not is_run(path) and not (path / "config.yaml").exists():
        raise BasefitError(f"{path} is neither a run nor a sweep. `basefit compare` lists the runs.")
    return RunFolder(path)


def standing_runs(sweep: Path) -> list[RunFolder]:
    """The jobs of a sweep's last start, and those that earlier starts finished on the same data."""
    current = {run.path: run for run in sweep_runs(sweep)}
    now = {pair for run in current.values() for pair in _inputs(run).items()}
    known = {source for source, _ in now}

    def stands(run: RunFolder) -> bool:
        inputs = _inputs(run)
        unchanged = all(pair in now for pair in inputs.items() if pair[0] in known)
        return ("table", inputs.get("table")) in now and unchanged

    found = (current.get(run.path, run) for run in find_runs([sweep], sweep.parent))
    return [run for run in found if run.path in current or stands(run)]


def _inputs(run: RunFolder) -> dict[str, str | None]:
    """What a finished run's table was made from, each with its hash."""
    with suppress(BasefitError):
        result, dataset = run.finished, run.config.dataset
        hashes = result.table.joined or {}
        joined = {repr(dataset.join.get(name)): table_hash for name, table_hash in hashes.items()}
        return {"table": base_hash(result), f"prepare {dataset.prepare}": result.user_code.prepare, **joined}
    return {}


def recommended_run(sweep: Path, verb: str = "show", pick: Pick = "simplest") -> RunFolder:
    from basefit.comparison.compare import compare_runs

    tables = compare_runs(standing_runs(sweep), pick=pick).tables
    picks = [table.recommended for table in tables if table.recommended]
    if not picks:
        raise BasefitError(f"No job of {sweep} has a score. `{command('compare', str(sweep))}` lists why.")
    if len(picks) > 1:
        choices = "\n".join(f"  {command(verb, run)}" for run in picks)
        raise BasefitError(f"{sweep} holds runs that cannot be compared, so name one:\n{choices}")
    return RunFolder(Path(picks[0]))
