"""`basefit evaluate`: score a run on newly labelled rows, and show what has moved."""

import argparse
import sys
from typing import Any

from basefit.cli.flags import add_pick
from basefit.cli.new_rows import add_new_rows, new_rows
from basefit.config.words import parse_words
from basefit.errors import BasefitError, GateFailed, printable
from basefit.runs.files import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run, `latest`, or a sweep for its recommended run")
    add_new_rows(parser, "the new rows. Without labels, only the drift is given")
    add("--fail-if-worse", action="store_true", help="exit 3 if the score is worse than val beyond noise")
    add("--metric", metavar="NAME", help="score both val and the new rows by this metric")
    add("--costs", metavar="COSTS", help="score both by these costs, such as '{fp:1,fn:5}'")
    add("--goal", type=float, metavar="SCORE", help="the score that is needed; by default evaluation.goal")
    add("--fail-below-goal", action="store_true", help="exit 3 if the score misses the goal")
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from rich.table import Table

    from basefit.cli.terminal import console, working
    from basefit.monitoring.evaluate import evaluate_stored
    from basefit.monitoring.wording import evaluation_lines, goal_in_words, verdict, why_unjudged
    from basefit.pipeline.choose import one_run

    folder = one_run(arguments.run, arguments.outputs, "evaluate", arguments.pick)
    source = new_rows(arguments, folder.finished.config.dataset.url)
    with working() as progress:
        found = evaluate_stored(
            folder, source, progress, arguments.metric, _costs(arguments.costs), arguments.goal
        )
    for warning in found.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    if arguments.json:
        print(json_line(found))
    else:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for heading, line in evaluation_lines(found, folder.finished):
            grid.add_row(heading, line.replace("\n", "\\n"))
        console().print(grid)
    if arguments.fail_below_goal and found.goal is None:
        raise BasefitError(f"--fail-below-goal needs a goal for {found.metric}. Give one with --goal.")
    if arguments.fail_below_goal and found.meets_goal is None:
        cause = why_unjudged(found, folder.finished)
        raise BasefitError(f"--fail-below-goal has no score, since {cause}. Give more newly labelled rows.")
    if arguments.fail_below_goal and not found.meets_goal:
        raise GateFailed(f"{folder.path}: {goal_in_words(found)}")
    if arguments.fail_if_worse and found.relation is None:
        cause = why_unjudged(found, folder.finished)
        raise BasefitError(f"--fail-if-worse has no verdict, since {cause}. Give more newly labelled rows.")
    if arguments.fail_if_worse and found.relation == "worse":
        why = verdict(found, folder.finished).removeprefix("worse. ")
        raise GateFailed(f"{folder.path} has got worse beyond noise. {why}")
    return 0


def _costs(text: str | None) -> dict[str, Any] | None:
    costs = None if text is None else parse_words(text)
    if text is not None and not (costs and isinstance(costs, dict)):
        raise BasefitError(f"--costs {text} names no outcomes. Write it as in --costs '{{fp:1,fn:5}}'.")
    return costs
