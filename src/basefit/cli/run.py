"""`basefit run`: fit and validate one run, or a sweep with -m."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.errors import BasefitError, RunFailed, count, printable
from basefit.runs.files import json_line
from basefit.runs.folder import RunFolder

if TYPE_CHECKING:
    from basefit.config.compose import Plan
    from basefit.config.schema import Config

INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="OVERRIDE", help="GROUP=OPTION or KEY=VALUE")
    add("-m", "--multirun", action="store_true", help="sweep over values given as a,b or range(1,9)")
    add("--resume", action="store_true", help="go on with an earlier sweep, and skip its finished jobs")
    add("--against", metavar="RUN", help="also fit this champion's settings on the same folds, and compare")
    add("--fail-if-worse", action="store_true", help="with --against: exit 3 if worse beyond noise")
    add("--markdown", action="store_true", help="with --against: print the summary for a pull request")
    add("-c", "--cfg", choices=("job", "hydra", "all"), help="print the config instead of running")
    add("-p", "--package", help="with --cfg: print this part alone")
    add(
        "--resolve",
        action="store_true",
        help="with --cfg: accepted, since the job's config is always resolved",
    )
    add("-i", "--info", nargs="?", const="all", metavar="TOPIC", help=f"Hydra's own: {', '.join(INFO)}")
    add(
        "-cd",
        "--config-dir",
        "-cp",
        "--config-path",
        metavar="FOLDER",
        help="one more folder of config files",
    )
    add("-sc", "--shell-completion", action="store_true", help="tab completion: install=bash, zsh or fish")
    add("-cn", "--config-name", default="basefit", metavar="NAME", help="the root config")


def execute(arguments: argparse.Namespace) -> int:
    from basefit.config.as_yaml import describe
    from basefit.config.compose import Request, plan
    from basefit.config.words import override

    overrides = [
        *arguments.overrides,
        *([override("outputs", arguments.outputs)] if arguments.outputs else []),
    ]
    if arguments.info and arguments.info not in INFO:
        # `--info model=linear`: the word after the flag is an override, not a topic.
        overrides, arguments.info = [arguments.info, *overrides], "all"
    multirun = arguments.multirun or arguments.resume
    request = Request(tuple(overrides), multirun, arguments.config_dir, arguments.config_name)
    if arguments.cfg or arguments.info:
        print(describe(request, arguments.cfg, arguments.package, arguments.info, columns_of), end="")
        return 0
    planned = plan(request, columns_of)
    champion = _champion(planned, arguments)
    runs = _sweep(planned, arguments) if planned.sweep else [_one(planned, champion, arguments)]
    if failed := [run for run in runs if run.record.status != "ok"]:
        causes = "".join(
            f"\n  {run.path} ({' '.join(run.record.overrides)}): {run.record.error}" for run in failed
        )
        lone = f"The run {failed[0].path} failed: {failed[0].record.error}"
        raise RunFailed(
            f"{len(failed)} of {count(len(runs), 'job')} failed:{causes}" if planned.sweep else lone
        )
    from basefit.runs.gates import require_no_errors

    require_no_errors(runs)
    if arguments.fail_if_worse:
        from basefit.champion.judge import require_not_worse

        require_not_worse(runs[0].finished)
    return 0


def columns_of(config: "Config", features: bool = False) -> list[str]:
    """The columns of the config's table, for an override that sweeps over them."""
    from basefit.runs.session import Session

    return Session().columns(config, features)


def _champion(planned: "Plan", arguments: argparse.Namespace) -> Path | None:
    from basefit.pipeline.gate import champion_of

    if arguments.markdown and arguments.json:
        raise BasefitError("--markdown and --json both ask for standard output. Keep one.")
    needed_by = "--fail-if-worse" if arguments.fail_if_worse else "--markdown" if arguments.markdown else None
    return champion_of(planned, arguments.against, needed_by)


def _one(planned: "Plan", champion: Path | None, arguments: argparse.Namespace) -> RunFolder:
    from basefit.champion.wording import markdown_summary
    from basefit.cli.summary import print_run
    from basefit.cli.terminal import working
    from basefit.pipeline.start import run_alone
    from basefit.runs.session import Session

    with working() as progress:
        folder = run_alone(planned.jobs[0], Session(progress=progress, champion=champion))
    if arguments.markdown and folder.record.status == "ok":
        print(markdown_summary(folder.finished), end="")
    elif arguments.json or folder.record.status == "ok":
        print_run(folder, arguments.json)
    return folder


def _sweep(planned: "Plan", arguments: argparse.Namespace) -> list[RunFolder]:
    from basefit.cli.summary import print_sweep
    from basefit.cli.terminal import working
    from basefit.pipeline.sweep import run_sweep
    from basefit.runs.session import Session

    out, ended = sys.stdout, []

    def finished(run: RunFolder) -> None:
        ended.append(run)
        if arguments.json:
            print(json_line(run.result), file=out, flush=True)
        if not sys.stderr.isatty():
            print(
                printable(f"[{len(ended)}/{len(planned.jobs)}] {run.path} {run.record.status}"),
                file=sys.stderr,
            )

    with working() as progress:
        sweep = run_sweep(planned, Session(progress=progress), arguments.resume, finished)
    if arguments.resume:
        print(printable(f"{sweep.path}: {count(sweep.skipped, 'finished job')} skipped."), file=sys.stderr)
    if (report := sweep.path / "report.html").exists():
        print(printable(f"Wrote {report}"), file=sys.stderr)
    if not arguments.json and any(run.record.status == "ok" for run in sweep.runs):
        print_sweep(sweep.runs)
    return list(sweep.runs)
