"""Tab completion. It has Hydra's flag and words, but imports no Hydra, so that a key press stays quick."""

import argparse
import os
from collections.abc import Callable, Iterable
from itertools import pairwise

from basefit.config.options import GROUPS, option_files
from basefit.config.validate import KEYS
from basefit.config.words import spell
from basefit.errors import BasefitError

BASH = "complete -o nospace -o default -C 'basefit -sc query=bash' basefit"
SCRIPTS = {
    "install=bash": BASH,
    "install=zsh": f"autoload -Uz bashcompinit && bashcompinit && {BASH.replace('=bash', '=zsh')}",
    "install=fish": "complete -c basefit -a '(COMP_LINE=(commandline -cp) basefit -sc query=fish)'",
    "uninstall=bash": "complete -r basefit",
    "uninstall=zsh": "compdef -d basefit",
    "uninstall=fish": "complete -e -c basefit",
}
Parser = Callable[[str], argparse.ArgumentParser]


def answer(argv: list[str], commands: Iterable[str], parser: Parser) -> int:
    """Prints what `-sc` asks for: a shell's script, or the words that can follow those typed."""
    asked, *rest = [word for word in argv if word not in ("-sc", "--shell-completion", "run")] or [""]
    if asked in SCRIPTS:
        print(SCRIPTS[asked])
    elif asked.startswith("query="):
        line = os.environ.get("COMP_LINE", "")
        *before, word = line[: int(os.environ.get("COMP_POINT", len(line)))].split(" ")
        # Bash breaks a word at "=", and passes on the part that it will replace.
        kept = word.rfind("=") + 1 if asked == "query=bash" and rest and "=" not in "".join(rest[1:2]) else 0
        for candidate in _candidates(before[1:], word, list(commands), parser):
            if candidate.startswith(word):
                print(candidate[kept:] + " " * (asked == "query=bash" and not candidate.endswith(("=", "."))))
    else:
        raise BasefitError(f"-sc takes one of {', '.join(SCRIPTS)}.")
    return 0


def _candidates(before: list[str], word: str, commands: list[str], parser: Parser) -> list[str]:
    """None, where the shell's own completion of paths does better."""
    if not (command := next((name for name in before if name in commands), None)):
        return commands
    if word.startswith("-"):
        return sorted(flag for action in parser(command)._actions for flag in action.option_strings)
    if command != "run" or before[-1] in ("-cd", "--config-dir", "--outputs"):
        return []
    key, equals, value = word.partition("=")
    if not equals:
        names = [
            f"{name}{'.' if entry.metadata['kind'] == 'mapping' else '='}" for name, entry in KEYS.items()
        ]
        # One level at a time.
        levels = (name[: name.find(".", len(word)) + 1 or None] for name in names)
        return sorted({*(f"{group}=" for group in GROUPS), *levels})
    folder = next((after for flag, after in pairwise(before) if flag in ("-cd", "--config-dir")), None)
    values = list(option_files(key, folder)) if key in GROUPS else []
    if key in KEYS:
        facts = KEYS[key].metadata
        values = [spell(choice) for choice in facts.get("choices", (True, False) * (facts["kind"] == "bool"))]
    return [f"{key}={value[: value.rfind(',') + 1]}{option}" for option in values]
