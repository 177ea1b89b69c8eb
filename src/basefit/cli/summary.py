"""A run on one 80-column screen, ending with the next command to type."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from basefit.cli.terminal import console
from basefit.config.words import command
from basefit.errors import count, printable
from basefit.runs.files import json_line
from basefit.runs.folder import RunFolder
from basefit.views import summary as lines
from basefit.views.next_step import next_step

SCREEN_LINES, LABEL_WIDTH = 24, 9
STYLES = {"ERROR": "bold red", "Warning": "bold yellow"}
# What gives way first when the screen is full. Scores, errors and the verdict never do.
OPTIONAL_LABELS = ("Strata", "Info", "Top", "Metrics", "Note")
# A line break anywhere else comes from a name, and could pass for a line of the summary.
LAID_OUT = ("Strata", "Error")


def print_run(folder: RunFolder, as_json: bool, full: bool = False) -> None:
    result, out = folder.result, console()
    if as_json:
        print(json_line(result), flush=True)
    elif result["status"] != "ok":
        _print(
            [("Run", str(folder.path)), ("Status", result["status"]), ("Error", result.get("error", ""))], out
        )
    else:
        _print_finished(folder, out, full)


def print_shared_findings(runs: Sequence[RunFolder], out: Console) -> None:
    """Above a sweep's ranking: how its table was understood, and the findings that all jobs share."""
    results = [run.result for run in runs if run.result["status"] == "ok"]
    blocks = [lines.data(result, full=False) + lines.notes(result) for result in results]
    shared = [line for line in blocks[0] if all(line in block for block in blocks)]
    messages = [{finding["message"] for finding in result["findings"]} for result in results]
    findings = [
        f | {"score_if_fixed": None}
        for f in results[0]["findings"]
        if all(f["message"] in m for m in messages)
    ]
    _print(shared + lines.findings(results[0] | {"findings": findings}, ("error", "warning")), out)


def _print_finished(folder: RunFolder, out: Console, full: bool) -> None:
    result = folder.result
    body = [
        *lines.data(result, full),
        *lines.notes(result),
        *lines.strata(result, full),
        *lines.findings(result, ("error", "warning", "info")),
        *lines.scores(result, full),
        *lines.breakdowns(result, full),
        *lines.verdict(result, full),
    ]
    why, words = next_step(result)
    room = SCREEN_LINES - 2 - -(-len(command(*words)) // out.width)
    kept = body if full else _fitted(body, room, out)
    where = str(folder.file("report.html") if folder.file("report.html").exists() else folder.path)
    _print(kept, out)
    out.print(Text.assemble((f"{'Saved':<{LABEL_WIDTH}}", "bold"), printable(where)), soft_wrap=True)
    more = (
        f" ({count(len(body) - len(kept), 'more line')}: basefit show --full)"
        if len(kept) < len(body)
        else ""
    )
    _print([("Next", f"{why}{more}:")], out)
    out.print(printable(command(*words)), style="bold cyan", soft_wrap=True)


def _fitted(body: list[lines.Line], room: int, out: Console) -> list[lines.Line]:
    kept = list(body)
    for label in OPTIONAL_LABELS:
        for line in [line for line in reversed(kept) if line[0] == label]:
            if sum(len(_wrapped(text, out)) for _, text in kept) > room:
                kept.remove(line)
    return kept


def _wrapped(text: str, out: Console) -> list[Text]:
    return list(Text(printable(text)).wrap(out, max(20, min(out.width, 100) - LABEL_WIDTH)))


def _print(body: Sequence[lines.Line], out: Console) -> None:
    previous = None
    for label, text in body:
        text = text if label in LAID_OUT else text.replace("\n", "\\n")
        for number, piece in enumerate(_wrapped(text, out) if text else []):
            shown = label if number == 0 and (label != previous or label in STYLES) else ""
            piece.rstrip()
            out.print(
                Text.assemble((f"{shown:<{LABEL_WIDTH}}", STYLES.get(label, "bold")), piece), soft_wrap=True
            )
        previous = label
