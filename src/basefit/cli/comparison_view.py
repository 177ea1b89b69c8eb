"""A comparison, printed for a terminal of 80 columns or more."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from basefit.cli.curve import print_validation_curve
from basefit.comparison.settings import short_key
from basefit.config.words import command, spell
from basefit.errors import count, duration, figure, listing, printable
from basefit.views.comparison import selection_sentence, title

Document = dict[str, Any]
STYLES = {"best": "green", "tie": "", "worse": "dim", "better": "green", "unknown": "yellow"}
MOST_UNFINISHED = 20


def print_document(document: Document, console: Console, top: int) -> None:
    for table in document["tables"]:
        _print_table(table, console, top)
        console.print()
    if ranks := document["mean_ranks"]:
        say(console, f"Mean rank over {count(ranks[0]['tables'], 'table')}", "bold")
        for entry in ranks[: top or None]:
            say(console, f"  {entry['mean_rank']:5.2f}  {entry['model']}")
        console.print()
    if document["baseline"]:
        _print_baseline(document["baseline"], console, top)
    if document["unfinished"]:
        _print_unfinished(document["unfinished"], console, top and MOST_UNFINISHED)
    say(console, f"Next: {_next_command(document)}", "bold", whole=True)


def flat(text: str) -> str:
    return printable(text.replace("\n", " "))


def say(console: Console, text: str, style: str = "", whole: bool = False) -> None:
    """`whole`: a path or a command, which must not be broken if it is to be copied."""
    console.print(Text(flat(text), style), soft_wrap=whole)


def give_or_take(value: float | None, interval: Sequence[float | None], console: Console) -> str:
    low, high = interval
    if value is None or low is None or high is None:
        return brief(value)
    half = max(value - low, high - value)
    return f"{brief(value)}{'+-' if console.options.ascii_only else '±'}{brief(half)}"


def brief(value: float | None) -> str:
    if value is None:
        return "-"
    if 0 < abs(value) < 0.01:
        return f"{value:.3f}" if abs(value) >= 0.0005 else f"{value:.0e}"
    return figure(value)


def _print_table(table: Document, console: Console, top: int) -> None:
    runs = table["runs"]
    shown = [run for i, run in enumerate(runs) if not top or i < top or run["run"] == table["recommended"]]
    say(console, title(table), "bold")
    if table["apart"]:
        say(console, f"Set apart from the first table: other {listing(table['apart'])}.", "dim")
    _print_runs(table, shown, console)
    if len(shown) < len(runs):
        say(console, f"  and {count(len(runs) - len(shown), 'more run')}: --top 0 lists all", "dim")
    _print_legend(shown, console)
    _print_opened(runs, console)
    if table.get("validation_curve"):
        console.print()
        print_validation_curve(table["validation_curve"], console)
    console.print()
    for note in filter(None, [*table["notes"], selection_sentence(table)]):
        say(console, note)
    if chosen := _recommended(table):
        say(console, f"Recommended: {chosen['label']}. {table['reason']}", "bold")
        say(console, f"  {chosen['run']}", whole=True)
    else:
        say(console, table["reason"], "bold")


def _print_runs(table: Document, runs: Sequence[Document], console: Console) -> None:
    """A line a run where the names fit beside the figures, and two lines otherwise."""
    header = ("train", "val", "gap", "behind", "", "verdict", "time")
    cells = [_cells(run, console) for run in runs]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    heading, labels = _labels(table, runs)
    parents = {Path(run["run"]).parent for run in runs}
    jobs = [Path(run["run"]).name for run in runs]
    job_width = max(3, *map(len, jobs))
    label_width = max(map(cell_len, [heading, *labels]))
    spare = console.width - (2 + job_width + 1 + label_width + sum(widths) + len(widths))
    one_line = len(parents) == 1 and all(job.isdigit() for job in jobs) and spare >= 0
    gap = "  " if not one_line or spare >= len(widths) else " "

    def figures(texts: Sequence[str]) -> str:
        sides = zip(texts, ">>>><<>", widths, strict=True)
        return "".join(f"{gap}{text:{side}{width}}" for text, side, width in sides)

    def lead(job: str, label: str) -> str:
        return f"{job:>{job_width}} {set_cell_size(label, label_width)}" if one_line else ""

    say(console, f"  {lead('job', heading)}{figures(header)}", "dim", whole=True)
    for run, job, label, texts in zip(runs, jobs, labels, cells, strict=True):
        chosen = run["run"] == table["recommended"]
        mark = (">" if chosen else " ") + ("!" if run["errors"] else " ")
        style = ("red" if run["errors"] else STYLES[run["relation"]]) + (" bold" if chosen else "")
        if not one_line:
            place = f"job {job}" if len(parents) == 1 and job.isdigit() else run["run"]
            console.print(Text.assemble((flat(mark + run["label"]), style), (f"  {flat(place)}", "dim")))
        say(console, f"{mark if one_line else '  '}{lead(job, label)}{figures(texts)}", style, whole=True)


def _labels(table: Document, runs: Sequence[Document]) -> tuple[str, list[str]]:
    """The heading of the column of names, and the names with no word that all of them share."""
    keys = table["differs"]
    if len(keys) == 1 and keys[0] != "model.name" and all(keys[0] in run["differs"] for run in runs):
        return short_key(keys[0]), [flat(spell(run["differs"][keys[0]])) for run in runs]
    labels = [flat(run["label"]) for run in runs]
    model = runs[0]["model"]
    if all(label.startswith(f"{model} ") for label in labels):
        return model, [label.removeprefix(f"{model} ") for label in labels]
    return "run", labels


def _cells(run: Document, console: Console) -> tuple[str, ...]:
    val = give_or_take(run["val"], run["interval"], console)
    if run["val_corrected"] is not None:
        shift = run["val_corrected"] - run["val"]
        ends = [None if end is None else end + shift for end in run["interval"]]
        val = "*" + give_or_take(run["val_corrected"], ends, console)
    behind = give_or_take(run["difference"], run["difference_interval"], console)
    return (
        brief(run["train"]),
        val,
        brief(run["gap"]),
        "" if run["relation"] == "best" else behind if run["paired"] else f"~{behind}",
        run["relation"],
        run["verdict"] + "?" * run["provisional"] if run["verdict"] else "-",
        duration(run["seconds"]),
    )


def _print_legend(runs: Sequence[Document], console: Console) -> None:
    errors = dict.fromkeys(check for run in runs for check in run["errors"])
    legend = {
        "Intervals are 95%. Ties allow for the number of runs.": len(runs) > 1,
        f"! has a fault ({listing(errors)}): do not trust its score.": errors,
        "~ ran on other folds than the best, and is compared unpaired.": not all(r["paired"] for r in runs),
        "? is provisional: evaluation=quick fits no reference models.": any(
            run["verdict"] and run["provisional"] for run in runs
        ),
        "* was tuned: val allows for the search.": any(r["val_corrected"] is not None for r in runs),
        f"Lines are averages of up to {max(len(r['averaged']) for r in runs)} runs, named by the first.": any(
            run["averaged"] for run in runs
        ),
    }
    for text, applies in legend.items():
        if applies:
            say(console, f"  {text}", "dim")


def _print_opened(runs: Sequence[Document], console: Console) -> None:
    if opened := [run for run in runs if run["test"] is not None]:
        say(console, "Opened (test scores never rank a run):")
    for run in opened:
        say(console, f"  test {figure(run['test'])}, val-test gap {brief(run['val_test'])}: {run['label']}")


def _print_baseline(baseline: Document, console: Console, top: int) -> None:
    say(
        console, f"Against the baseline {baseline['run']} (val {figure(baseline['val'])})", "bold", whole=True
    )
    runs = sorted(baseline["runs"], key=lambda run: run["relation"] != "worse")
    for run in runs[: top or None]:
        behind = ("" if run["paired"] else "~") + give_or_take(
            run["difference"], run["difference_interval"], console
        )
        style = "red" if run["relation"] == "worse" else STYLES[run["relation"]]
        say(console, f"  {run['relation']:<7} {behind} behind  {run['run']}", style, whole=True)
    if baseline["apart"]:
        say(console, f"  Not judged: {count(len(baseline['apart']), 'run')} of other tables.", "yellow")
    console.print()


def _print_unfinished(runs: Sequence[Document], console: Console, most: int) -> None:
    say(console, f"Unfinished: {count(len(runs), 'run')}", "bold")
    for run in runs[: most or None]:
        say(console, f"  {run['status']}  {run['run']}", "red", whole=True)
        say(console, f"    {run['error'][:400]}")
    if most and len(runs) > most:
        say(console, f"  and {len(runs) - most:,} more: --top 0 lists all", "dim")
    console.print()


def _recommended(table: Document) -> Document | None:
    return next((run for run in table["runs"] if run["run"] == table["recommended"]), None)


def _next_command(document: Document) -> str:
    """For the table with the newest run, which is what the user is working on."""
    tables = [table for table in document["tables"] if table["recommended"]]
    if not tables:
        return command("run", "--help")
    table = max(tables, key=lambda table: max(run["created"] or "" for run in table["runs"]))
    run = _recommended(table)
    assert run is not None
    if run["errors"] or run["external"]:
        return command("show", run["run"])
    if run["test"] is None and table["rows"]["test"]:
        return command("test", run["run"])
    return command("predict", run["run"], "NEW_ROWS.csv", "-o", "predictions.csv")
