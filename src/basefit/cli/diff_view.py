"""Two runs side by side in the terminal."""

from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from basefit.cli.comparison_view import flat, give_or_take, say
from basefit.config.words import command, spell
from basefit.errors import figure, listing

STANDINGS = {
    "worse": "B is worse than A beyond noise",
    "better": "B is better than A beyond noise",
    "tie": "A and B tie",
    "unknown": "The noise cannot be measured",
}


def print_diff(diff: dict[str, Any], console: Console) -> None:
    for letter, run in zip("AB", diff["runs"], strict=True):
        say(console, f"{letter}  {run}", "bold", whole=True)
    table = Table(*(Column(name, overflow="fold") for name in ("", "A", "B")), box=None, pad_edge=False)
    for section in ("config", "features", "scores"):
        table.add_row(
            Text(section.capitalize(), "bold"), *([] if diff[section] else [Text("the same", "dim")])
        )
        for name, pair in diff[section].items():
            table.add_row(Text(f"  {flat(name)}"), *(Text(_cell(section, value)) for value in pair))
    console.print(table)
    if second := diff["second"]:
        ahead = (second["difference"] or 0) < 0
        lead = give_or_take(second["difference"], second["difference_interval"], console).removeprefix(
            "-" * ahead
        )
        lead += " ahead" if ahead else " behind"
        method = "paired" if second["paired"] else "unpaired, on other folds"
        say(console, f"{STANDINGS[second['relation']]}: B is {lead} in {diff['metric']} ({method}).")
    else:
        say(console, f"Their scores cannot be compared: they differ in {listing(diff['apart'])}.", "yellow")
    say(console, f"Next: {command('compare', *diff['runs'])}", "bold", whole=True)


def _cell(section: str, value: Any) -> str:
    if value is None:
        return "-"
    if section == "config":
        return flat(spell(value))
    return flat(value) if isinstance(value, str) else figure(value)
