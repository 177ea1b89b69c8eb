"""A comparison, laid out for a terminal of 80 columns or more."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from basefit.cli.curve import print_validation_curve
from basefit.cli.subfolder import as_typed
from basefit.comparison.result import Comparison, Diff, RankedRun, RankedTable
from basefit.comparison.settings import COLUMNS, DERIVE, JOIN, VERSION, WITHOUT, short_key
from basefit.comparison.views import table as view
from basefit.config.words import command, spell
from basefit.errors import count, figure, listing, printable

STYLES = {"best": "green", "worse": "dim", "failed": "red", "unreadable": "red"}
TOP = 50


def print_comparison(comparison: Comparison, console: Console, top: int = TOP) -> None:
    """Prints each ranking with at most `top` runs (0: all), then what is not ranked and the next step."""
    for table in comparison.tables:
        _print_table(table, console, top)
    for extra in view.overall_listings(comparison):
        _say(console, extra.title, "bold", whole=True)
        for *first, last in extra.rows[: top or None]:
            fits = cell_len("  ".join(["", *first, last])) <= console.width
            _say(console, "  ".join(["", *first, last * fits]).rstrip(), STYLES.get(first[0], ""), whole=True)
            if not fits:
                _say(console, f"    {last}")
        _say_more(extra, console, top)
        console.print()
    for grid in view.by_dataset_listing(comparison):
        _print_grid(grid, console)
    _say(console, f"Next: {as_typed(view.next_command(comparison))}", "bold", whole=True)


def print_diff(diff: Diff, console: Console) -> None:
    """Prints two runs' config, features and scores side by side."""

    def cell(section: str, value: Any) -> Text:
        text = spell(value) if section == "Config" else value if isinstance(value, str) else figure(value)
        return Text("-" if value is None else _flat(text, console))

    for letter, run in zip("AB", diff.runs, strict=True):
        _say(console, f"{letter}  {run}", "bold", whole=True)
    table = Table(*(Column(name, overflow="fold") for name in ("", "A", "B")), box=None, pad_edge=False)
    for section, pairs in (("Config", diff.config), ("Features", diff.features), ("Scores", diff.scores)):
        table.add_row(Text(section, "bold"), *([] if pairs else [Text("the same", "dim")]))
        for name, pair in pairs.items():
            table.add_row(Text(f"  {_flat(name, console)}"), *(cell(section, value) for value in pair))
    console.print(table)
    _say(console, view.standing_of_second(diff), "" if diff.second else "yellow")
    _say(console, f"Next: {command('compare', *diff.runs)}", "bold", whole=True)


def _flat(text: str, console: Console) -> str:
    return printable(text.replace("\n", " ").replace("±", "+-" if console.options.ascii_only else "±"))


def _say(console: Console, text: str, style: str = "", whole: bool = False) -> None:
    """Prints a line. `whole` is for a path or a command, which must not be broken if it is to be copied."""
    console.print(Text(_flat(text, console), style), soft_wrap=whole)


def _say_more(shown: view.Listing, console: Console, top: int) -> None:
    if top and len(shown.rows) > top:
        _say(console, f"  and {len(shown.rows) - top:,} more: --top 0 lists all", "dim")


def _print_grid(shown: view.Listing, console: Console) -> None:
    """Prints datasets by models. Models that do not fit the width go on below."""
    lines = [[_flat(text, console) for text in row] for row in (shown.header, *shown.rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*lines, strict=True)]
    blocks = [[0, 1]]
    for at in range(2, len(widths)):
        if blocks[-1][2:] and sum(widths[column] for column in (*blocks[-1], at)) > console.width:
            blocks.append([0, 1])
        blocks[-1].append(at)
    _say(console, shown.title, "bold")
    for block in blocks:
        for number, line in enumerate(lines):
            text = "".join(set_cell_size(line[at], widths[at]) for at in block)
            _say(console, f"  {text.rstrip()}", "" if number else "dim", whole=True)
        console.print()


def _print_worth(shown: view.Listing, console: Console, top: int) -> None:
    name, worth, ends, reading = shown.header
    columns = Column(name, overflow="fold"), Column(worth, justify="right"), Column(ends, justify="right")
    grid = Table(*columns, reading, box=None, header_style="dim", padding=(0, 0, 0, 2))
    for row in shown.rows[: top or None]:
        grid.add_row(*(Text(_flat(text, console)) for text in row))
    _say(console, shown.title, "bold")
    console.print(grid)
    _say_more(shown, console, top)


def _print_table(table: RankedTable, console: Console, top: int) -> None:
    shown = view.leading_runs(table, top)
    rows = view.cells(table, shown)
    _say(console, view.title(table), "bold")
    for text in view.apart(table):
        _say(console, text, "dim")
    _print_runs(table, shown, rows, console)
    if hidden := len(table.runs) - len(shown):
        _say(console, f"  and {count(hidden, 'more run')}: --top 0 lists all", "dim")
    for text in view.legend(table, shown):
        _say(console, f"  {text}", "dim")
    for run, row in zip(shown, rows, strict=True):
        if row.get("test"):
            _say(console, f"Opened: test {row['test']}: {run.label}")
    if table.validation_curve:
        console.print()
        print_validation_curve(table.validation_curve, console)
    for ablation in table.ablations:
        console.print()
        _print_worth(view.worth_listing(ablation, table), console, top)
    console.print()
    for text in view.remarks(table):
        _say(console, text)
    _say(console, view.recommendation(table), "bold")
    if table.recommended:
        _say(console, f"  {table.recommended}", whole=True)
    console.print()


def _print_runs(
    table: RankedTable, runs: Sequence[RankedRun], rows: Sequence[dict[str, str]], console: Console
) -> None:
    """A line a run where the names fit beside the figures, and two lines otherwise."""
    columns = [column for column in view.COLUMNS if column.in_terminal and column.name in rows[0]]
    # "best" and "worse" need no heading, and the room is scarce.
    header = [column.name.removeprefix("standing") for column in columns]
    cells = [[_flat(row[column.name], console) for column in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    heading, *labels = (_flat(text, console) for text in _labels(table, runs))
    jobs = [Path(run.run).name for run in runs]
    one_sweep = len({Path(run.run).parent for run in runs}) == 1 and all(job.isdigit() for job in jobs)
    job_width, label_width = max(3, *map(len, jobs)), max(map(cell_len, [heading, *labels]))
    spare = console.width - (2 + job_width + 1 + label_width + sum(widths) + len(widths))
    one_line = one_sweep and spare >= 0 and "commit" not in rows[0]
    gap = "  " if not one_line or spare >= len(widths) else " "

    def line(job: str, label: str, texts: Sequence[str]) -> str:
        lead = f"{job:>{job_width}} {set_cell_size(label, label_width)}" if one_line else ""
        parts = zip(texts, columns, widths, strict=True)
        return lead + "".join(
            f"{gap}{text:{'>' if column.is_number else '<'}{size}}" for text, column, size in parts
        )

    _say(console, f"  {line('job', heading, header)}", "dim", whole=True)
    for run, job, label, texts, row in zip(runs, jobs, labels, cells, rows, strict=True):
        chosen = run.run == table.recommended
        mark = (">" if chosen else " ") + ("!" if run.errors else " ")
        style = ("red" if run.errors else STYLES.get(run.standing, "")) + (" bold" if chosen else "")
        if not one_line:
            place = _flat(f"job {job}" if one_sweep else run.run, console)
            place += f"  commit {row['commit']}" if row.get("commit") else ""
            name = _flat(run.label, console)
            if cell_len(f"{mark}{name}  {place}") <= console.width:
                console.print(Text.assemble((mark + name, style), (f"  {place}", "dim")))
            else:
                for at, part in enumerate(Text(name).wrap(console, console.width - len(mark))):
                    _say(console, ("  " if at else mark) + part.plain.rstrip(), style, whole=True)
                _say(console, f"    {place}", "dim", whole=True)
        _say(console, f"{mark if one_line else '  '}{line(job, label, texts)}", style, whole=True)


def _labels(table: RankedTable, runs: Sequence[RankedRun]) -> list[str]:
    """The heading of the column of names, then the names with no word that all of them share."""
    keys, model = table.differs, runs[0].model
    if keys == [WITHOUT]:
        return ["without", *(listing(run.differs.get(WITHOUT, ()), 4) or "(nothing)" for run in runs)]
    in_words = ("model.name", DERIVE, JOIN, COLUMNS, VERSION)
    if len(keys) == 1 and not keys[0].startswith(in_words) and all(keys[0] in run.differs for run in runs):
        return [short_key(keys[0]), *(spell(run.differs[keys[0]]) for run in runs)]
    if all(run.label.startswith(f"{model} ") for run in runs):
        return [model, *(run.label.removeprefix(f"{model} ") for run in runs)]
    return ["run", *(run.label for run in runs)]
