"""Plain text as Markdown."""

import re
from collections.abc import Iterable, Sequence

from basefit.errors import printable

MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])")


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table of these texts."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(escaped, line)) + " |" for line in lines)


def escaped(text: str) -> str:
    """The text on one line, with a backslash before each character that Markdown would act on."""
    return MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
