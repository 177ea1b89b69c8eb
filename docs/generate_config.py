"""Prints docs/config.md from the schema and the shipped files: python docs/generate_config.py"""

from dataclasses import MISSING
from itertools import groupby

from basefit.config.options import GROUPS, shipped_root
from basefit.config.schema import Join
from basefit.config.validate import KEYS, all_keys
from basefit.config.words import spell

INTRODUCTION = """# Config reference

<!-- Written by docs/generate_config.py. Change the schema or the YAML files, and run it again. -->

`GROUP=OPTION` picks a file, and `KEY=VALUE` sets one value. `basefit run --cfg job` prints the result.
An unknown key, option, column or parameter is refused before any fit.

- Column names and paths work as typed: `target.column=房价`, `'target.column=Weight (kg)'`,
  `dataset.path=year=2024/a.csv`. Inside a list, quote a name that holds a comma: `'dataset.drop=["a, b",c]'`.
- `model.params.NAME=VALUE` needs no `+`, and `'~model.params.NAME'` takes a parameter out.
- Your own `conf/GROUP/NAME.yaml` and `experiments/NAME.yaml`, under the working directory, win over the
  shipped ones. `basefit init` writes a dataset file.
- [Config files](sweeps.md#config-files) covers experiment files and what Hydra adds.
- A config can import and run code, so use only configs that you trust.

A default below is the schema's. An option may set another."""


def options(group):
    folder = shipped_root() / ("experiments" if group == "experiment" else f"conf/{group}")
    yield from ("", "| Option | |", "|---|---|")
    for path in sorted(folder.glob("*.yaml")):
        comments = [
            line[2:] for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("# ")
        ]
        yield f"| `{group}={path.stem}` | {' '.join(comments)} |"


def keys(entries):
    yield from ("", "| Key | Default | |", "|---|---|---|")
    for name, entry in entries:
        kind, choices = entry.metadata["kind"], entry.metadata.get("choices")
        default = spell(entry.default) if entry.default is not MISSING else "{}"
        among = f". One of {', '.join(f'`{spell(choice)}`' for choice in choices)}" if choices else ""
        yield f"| `{name}` | `{'auto' if kind == 'stratify' else default}` | {entry.metadata['doc']}{among} |"


def lines():
    yield INTRODUCTION
    for group, entries in groupby(KEYS.items(), lambda item: item[0].partition(".")[0] * ("." in item[0])):
        yield f"\n## {group or 'Top level'}"
        yield from options(group) if group in GROUPS else ()
        yield from keys(entries)
        if group == "dataset":
            yield "\nEach entry of `dataset.join` has these keys."
            yield from keys(all_keys(Join, "dataset.join.NAME.").items())
    yield "\n## experiment"
    yield from options("experiment")


if __name__ == "__main__":
    print(*lines(), sep="\n")
