"""A run on one 80-column screen, ending with the next command to type."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from basefit.cli.subfolder import as_shown, as_typed
from basefit.cli.terminal import console
from basefit.config.words import command
from basefit.errors import count, printable
from basefit.runs.files import json_line
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.views.next_step import next_step
from basefit.views.section import Line
from basefit.views.summary import as_of_now, finding_lines, setting, summary_lines
from basefit.views.wording import commit

SCREEN_LINES, LABEL_WIDTH = 24, 9
STYLES = {"ERROR": "bold red", "Warning": "bold yellow"}
# What gives way first when the screen is full. Scores, errors and the verdict never do.
OPTIONAL_LABELS = ("Strata", "Info", "Top", "Note")
# A line break anywhere else comes from a name, and could pass for a line of the summary.
LAID_OUT = ("Strata", "Error")


def print_run(folder: RunFolder, as_json: bool, full: bool = False) -> None:
    """Prints a run's summary, its JSON, or why it did not finish."""
    folder = as_shown(folder)
    if as_json:
        print(json_line(folder.result), flush=True)
    elif isinstance(record := folder.record, RunResult):
        _print_finished(folder, console(), full)
    else:
        _print(
            [Line("Run", record.run), Line("Status", record.status), Line("Error", record.error or "")],
            console(),
        )


def print_sweep(runs: Sequence[RunFolder]) -> None:
    """How a sweep's table was understood and the findings that all jobs share, then its ranking."""
    from basefit.cli.comparison_view import print_comparison
    from basefit.comparison.compare import compare_runs

    results = [run.record for run in runs if isinstance(run.record, RunResult)]
    blocks = [setting(job) + finding_lines(f for f in job.findings if f.level != "info") for job in results]
    _print([line for line in blocks[0] if all(line in block for block in blocks)], console())
    print_comparison(compare_runs(list(map(as_shown, runs))), console())


def _print_finished(folder: RunFolder, out: Console, full: bool) -> None:
    result = as_of_now(folder)
    body = summary_lines(result, full)
    if full and result.git:
        body.append(Line("Commit", commit(result.git, 40)))
    why, words = next_step(result)
    room = SCREEN_LINES - 2 - -(-len(command(*words)) // out.width)
    kept = body if full else _fitted(body, room, out)
    where = str(folder.file("report.html") if folder.file("report.html").exists() else folder.path)
    _print(kept, out)
    out.print(Text.assemble((f"{'Saved':<{LABEL_WIDTH}}", "bold"), printable(where)), soft_wrap=True)
    hidden = len(body) - len(kept)
    more = f" ({count(hidden, 'more line')}: basefit show --full)" if hidden else ""
    _print([Line("Next", f"{why}{more}:")], out)
    out.print(printable(as_typed(command(*words))), style="bold cyan", soft_wrap=True)


def _fitted(body: list[Line], room: int, out: Console) -> list[Line]:
    kept = list(body)
    for label in OPTIONAL_LABELS:
        for line in [line for line in reversed(kept) if line.label == label]:
            if sum(len(_wrapped(line.text, out)) for line in kept) > room:
                kept.remove(line)
    return kept


def _wrapped(text: str, out: Console) -> list[Text]:
    return list(Text(printable(text)).wrap(out, max(20, min(out.width, 100) - LABEL_WIDTH)))


def _print(body: Sequence[Line], out: Console) -> None:
    previous = None
    for label, text, _ in body:
        text = text if label in LAID_OUT else text.replace("\n", "\\n")
        for number, piece in enumerate(_wrapped(text, out) if text else []):
            shown = label if number == 0 and (label != previous or label in STYLES) else ""
            piece.rstrip()
            out.print(
                Text.assemble((f"{shown:<{LABEL_WIDTH}}", STYLES.get(label, "bold")), piece), soft_wrap=True
            )
        previous = label
