"""`basefit compare`: rank runs by their validation score."""

from argparse import ArgumentParser, Namespace
from os.path import realpath
from pathlib import Path

from basefit.cli.flags import add_force, add_pick
from basefit.comparison.result import FORMAT
from basefit.errors import BasefitError
from basefit.runs.files import json_line
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import RunFolder


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "runs",
        nargs="*",
        metavar="RUN|SWEEP|FOLDER",
        help="a `name` or `latest` too; by default all under outputs",
    )
    add("--metric", help="rank by another metric, from the stored predictions")
    add(
        "--where",
        "--filter",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="keep the runs whose config matches; also KEY=A,B, !=, <, <=, > and >=",
    )
    add("--sort", metavar="KEY", help="order the lines by a config key, or train, gap, time or created")
    add("--reverse", action="store_true", help="turn that order round")
    add(
        "--average", action="append", default=[], metavar="KEY", help="average over a swept key, such as seed"
    )
    add("--top", type=int, default=50, metavar="N", help="lines to print a table (default 50; 0: all)")
    add_pick(parser)
    add("--diff", nargs=2, metavar=("A", "B"), help="two runs' config, features and scores side by side")
    add("--baseline", metavar="RUN", help="also judge each run against this one")
    add(
        "--fail-if-worse", action="store_true", help="exit 3 if a run is worse than the baseline beyond noise"
    )
    add("--csv", type=Path, metavar="FILE", help="write the runs as CSV")
    add("--markdown", type=Path, metavar="FILE", help="write the tables as Markdown")
    add_force(parser)


def execute(arguments: Namespace) -> int:
    _check(arguments)
    if arguments.diff:
        return _diff(arguments)
    from basefit.cli.comparison_view import print_comparison
    from basefit.cli.terminal import console
    from basefit.comparison.baseline import enforce_baseline
    from basefit.comparison.compare import compare_runs
    from basefit.comparison.views.exports import comparison_csv, comparison_json, comparison_markdown
    from basefit.runs.overwriting import OutputFile

    named = [resolve(name, arguments.outputs) for name in arguments.runs]
    folders = find_runs(named, arguments.outputs)
    if not folders:
        place = ", ".join(arguments.runs) or arguments.outputs
        raise BasefitError(f"There is no run under {place} yet. Start one with: basefit run")
    baseline = _one_run(arguments.baseline, arguments.outputs) if arguments.baseline else None
    read = [*folders, baseline] if baseline else folders
    files = [
        (OutputFile(path, arguments.force, arguments.outputs, read), text_of)
        for path, text_of in ((arguments.csv, comparison_csv), (arguments.markdown, comparison_markdown))
        if path
    ]
    comparison = compare_runs(
        folders,
        metric=arguments.metric,
        where=arguments.where,
        sort=arguments.sort,
        reverse=arguments.reverse,
        average=arguments.average,
        baseline=baseline,
        pick=arguments.pick,
    )
    if not comparison.tables and {run.status for run in comparison.unfinished} == {"unreadable"}:
        raise BasefitError(comparison.unfinished[0].error)
    for file, text_of in files:
        file.write_text(text_of(comparison))
    if arguments.json:
        print(json_line(comparison_json(comparison)))
    else:
        print_comparison(comparison, console(), arguments.top)
    if arguments.fail_if_worse:
        enforce_baseline(comparison, named)
    return 0


def _check(arguments: Namespace) -> None:
    if arguments.fail_if_worse and not arguments.baseline:
        raise BasefitError("--fail-if-worse needs a run to be worse than. Add --baseline RUN.")
    if arguments.csv and arguments.markdown and realpath(arguments.csv) == realpath(arguments.markdown):
        raise BasefitError(f"--csv and --markdown both name {arguments.csv}. Give each a file of its own.")
    if arguments.top < 0:
        raise BasefitError(f"--top {arguments.top} must be 0 (all lines) or more.")
    others = ("runs", "where", "sort", "reverse", "average", "baseline", "csv", "markdown")
    given = [name for name in others if getattr(arguments, name)] + ["pick"] * (arguments.pick == "best")
    if arguments.diff and given:
        extra = "other runs" if given[0] == "runs" else f"--{given[0]}"
        raise BasefitError(
            f"--diff shows two runs alone, and takes only --metric and --json. Leave out {extra}."
        )


def _diff(arguments: Namespace) -> int:
    from basefit.cli.comparison_view import print_diff
    from basefit.cli.terminal import console
    from basefit.comparison.side_by_side import diff_runs

    first, second = (_one_run(name, arguments.outputs) for name in arguments.diff)
    diff = diff_runs(first, second, arguments.metric)
    if arguments.json:
        print(json_line({"format": FORMAT, "diff": diff}))
    else:
        print_diff(diff, console())
    return 0


def _one_run(name: str, outputs: str) -> RunFolder:
    folders = find_runs([name], outputs)
    if len(folders) != 1:
        example = f", such as {folders[0].path}" if folders else ""
        raise BasefitError(f"{name} holds {len(folders):,} runs where one is needed. Name a run{example}.")
    return folders[0]
