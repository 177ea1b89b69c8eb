"""The one run that a command means when it is given a sweep."""

from pathlib import Path

from basefit.config.words import command
from basefit.errors import BasefitError
from basefit.runs.folder import RunFolder, is_run, is_sweep, resolve, sweep_runs


def one_run(name: str, outputs: str, verb: str) -> RunFolder:
    path = resolve(name, outputs)
    if is_sweep(path):
        return recommended_run(path, verb)
    if not is_run(path) and not (path / "config.yaml").exists():
        raise BasefitError(f"{path} is neither a run nor a sweep. `basefit compare` lists the runs.")
    return RunFolder(path)


def recommended_run(sweep: Path, verb: str = "show") -> RunFolder:
    from basefit.runs.comparison import compare_runs

    picks = [table["recommended"] for table in compare_runs(sweep_runs(sweep))["tables"]]
    if not picks:
        raise BasefitError(f"No job of {sweep} has finished. `{command('compare', str(sweep))}` lists why.")
    if len(picks) > 1:
        choices = "\n".join(f"  {command(verb, pick)}" for pick in picks)
        raise BasefitError(f"{sweep} holds runs that cannot be compared, so name one:\n{choices}")
    return RunFolder(Path(picks[0]))
