"""Reading and writing override values that hold column names, labels and paths.

Hydra's grammar rejects most non-ASCII text and brackets, and retypes `2024` or `no`. Column names and
paths go through this lenient grammar instead: quotes, lists, mappings and `null`; all else is text.
"""

import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

QUOTED = re.compile(r"""(['"])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
# Without these characters a name reads the same alone, in a list and in a sweep.
SPECIAL = re.compile(r"""[,\[\]{}()'"\\]|^\s|\s$|^null$|^$""")


def split_outside_brackets(text: str, mark: str = ",") -> list[str]:
    """Split at each `mark` that stands outside brackets and quotes."""
    pieces, depth, start, position = [], 0, 0, 0
    while position < len(text):
        character = text[position]
        opens_value = text[start:position].rstrip()[-1:] in ("", "[", "{", "(", ",", ":", "=")
        if opens_value and (quoted := QUOTED.match(text, position)):
            position = quoted.end()
            continue
        depth += (character in "[{(") - (character in "]})" and depth > 0)
        if character == mark and depth == 0:
            pieces.append(text[start:position])
            start = position + 1
        position += 1
    return [*pieces, text[start:]]


def parse_words(text: str, nested: bool = True) -> Any:
    """An override's value as text or None, or, if `nested`, as a list or a mapping of those."""
    bare = text.strip()
    if quoted := QUOTED.fullmatch(bare):
        return re.sub(r"""\\(['"\\])""", r"\1", quoted[2])
    if bare == "null":
        return None
    if nested and bare[:1] + bare[-1:] in ("[]", "{}"):
        items = [item.strip() for item in split_outside_brackets(bare[1:-1]) if item.strip()]
        if bare[0] == "[":
            return [parse_words(item) for item in items]
        pairs = [split_outside_brackets(item, ":") for item in items]
        return {parse_words(":".join(pair[:-1]), False): parse_words(pair[-1]) for pair in pairs}
    return bare or text


def spell(value: Any) -> str:
    """A value as an override writes it, in quotes where it needs them."""
    if isinstance(value, list | tuple):
        return "[" + ",".join(spell(item) for item in value) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = str(value)
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"' if SPECIAL.search(text) else text


def override(name: str, value: Any) -> str:
    """An override that reads back as exactly `value`."""
    return f"{name}={spell(map_text(value, escape))}"


def escape(text: str) -> str:
    """Text that OmegaConf reads as it is, even if it holds `${`."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Plain values with `change` applied to each string in them."""
    if isinstance(value, dict):
        return {name: map_text(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def merge_overrides(given: Iterable[str], fixes: Iterable[str]) -> list[str]:
    """The user's overrides with the fixes applied. Fixes that each extend one list are united."""
    merged: dict[str, str] = {}
    for fix in fixes:
        name, _, text = fix.partition("=")
        new, old = parse_words(text), parse_words(merged.get(name, "=").partition("=")[2])
        if isinstance(new, list) and isinstance(old, list):
            # A fix adds to every list but known_ahead, from which it takes away.
            shrinks = name == "dataset.known_ahead"
            united = [c for c in old if c in new] if shrinks else list(dict.fromkeys(old + new))
            fix = f"{name}={spell(united)}"
        merged[name] = fix
    kept = [item for item in given if item.partition("=")[0].lstrip("+") not in merged]
    return kept + list(merged.values())


def command(*words: str) -> str:
    """A basefit command line that a shell passes on unchanged."""
    return shlex.join(["basefit", *words])
