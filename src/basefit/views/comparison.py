"""A comparison as CSV and as Markdown, and the wording that these share with the terminal."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from basefit.comparison.compare import comparison_frame
from basefit.config.words import spell
from basefit.errors import count, duration, encodable, figure, listing, printable
from basefit.runs.files import write_text

Document = dict[str, Any]
MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])")


def title(table: Document) -> str:
    better = "higher" if table["greater_is_better"] else "lower"
    return f"{listing(table['target'])} in {table['source']}: {table['metric']}, {better} is better"


def selection_sentence(table: Document) -> str | None:
    selection, corrected = table["selection"], table["selection_corrected"]
    if corrected is None or selection["runs"] < 2:
        return None
    sound = "" if any(r["run"] == selection["run"] and r["rank"] == 1 for r in table["runs"]) else " sound"
    return (
        f"The best{sound} val is {figure(selection['val'])}; allowing for the luck of picking it "
        f"from {count(len(table['runs']), 'run')}, expect {figure(corrected)}."
    )


def write_csv(document: Document, path: Path) -> None:
    from basefit.data.export import spreadsheet_safe

    frame = comparison_frame(document).map(
        lambda value: encodable(spell(value)) if isinstance(value, list) else value
    )
    write_text(path, spreadsheet_safe(frame).to_csv(index=False, lineterminator="\n"))


def write_markdown(document: Document, path: Path) -> None:
    blocks = [block for table in document["tables"] for block in _table_blocks(table)]
    if ranks := document["mean_ranks"]:
        rows = [(entry["model"], f"{entry['mean_rank']:.2f}", str(entry["tables"])) for entry in ranks]
        blocks += ["## Mean ranks", _grid(("model", "mean rank", "tables"), rows)]
    if baseline := document["baseline"]:
        judged = [(run["run"], run["relation"], _behind(run)) for run in baseline["runs"]]
        blocks += [f"## Against {_escaped(baseline['run'])}", _grid(("run", "relation", "behind"), judged)]
    if unfinished := document["unfinished"]:
        causes = [(run["run"], run["status"], run["error"]) for run in unfinished]
        blocks += ["## Unfinished", _grid(("run", "status", "cause"), causes)]
    write_text(path, "\n\n".join(blocks) + "\n")


def _table_blocks(table: Document) -> list[str]:
    rows = [_row(run) for run in table["runs"]]
    used = [name for name in rows[0] if any(row[name] for row in rows)]
    chosen = [run["label"] for run in table["runs"] if run["run"] == table["recommended"]]
    advice = f"Recommended: {chosen[0]}. {table['reason']}" if chosen else table["reason"]
    sentences = filter(None, [*table["notes"], selection_sentence(table), advice])
    grid = _grid(used, [[row[name] for name in used] for row in rows])
    return [f"## {_escaped(title(table))}", grid, *map(_escaped, sentences)]


def _row(run: Document) -> dict[str, str]:
    def optional(name: str) -> str:
        return "" if run[name] is None else figure(run[name])

    return {
        "run": run["label"],
        "train": optional("train"),
        "val": figure(run["val"]),
        "val, corrected": optional("val_corrected"),
        "95% interval": " to ".join(map(figure, run["interval"])),
        "gap": optional("gap"),
        "behind the best": "" if run["relation"] == "best" else _behind(run),
        "relation": run["relation"],
        "errors": ", ".join(run["errors"]),
        "verdict": run["verdict"] + " (provisional)" * run["provisional"] if run["verdict"] else "",
        "test": optional("test"),
        "val-test gap": optional("val_test"),
        "time": duration(run["seconds"]),
        "folder": run["run"],
    }


def _behind(run: Document) -> str:
    interval = " to ".join(map(figure, run["difference_interval"]))
    return f"{figure(run['difference'])} ({interval}{'' if run['paired'] else ', unpaired'})"


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_escaped, line)) + " |" for line in lines)


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
