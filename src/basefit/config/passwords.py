"""Hiding the passwords and tokens in URLs, so that no run folder or message holds one."""

import re
from itertools import groupby
from typing import Any

HIDDEN = "***"
# A setting that is one URL may have spaces in its password. In a sentence, a space ends the URL.
IS_URL = re.compile(r"""(?:[+~]*[\w.]+=)?['"]?[\w+.-]+://[^\n]*""")
SECRET_NAME = (
    r"(?:[\w.-]*(?:password|passwd|pwd|token|secret|credential|signature|key)|pass|sig|auth|odbc_connect)"
)
# A URL in these is a value of the table. Hiding a part of it would change the features.
EXPRESSION = re.compile(r"\+*dataset\.(derive|query)\b")


def _patterns(space: str) -> list[re.Pattern[str]]:
    patterns = (
        rf"://[^:/\s]*:([^\n{space}]*)@",  # to the last @, since a password may hold any character
        r"https?://([^:/?#\s]+)@[^:@/\s]*(?::\d+)?(?![^/?\s'\"])",  # a token in the user's place
        rf"[?&;]{SECRET_NAME}=([^&{space}]*[^&{space}'\"])",
    )
    return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


IN_URL, IN_SENTENCE = _patterns(""), _patterns(r"\s")


def without_passwords(value: Any, key: str = "") -> Any:
    """Text, or a plain config, with each password hidden. `key` is the value's place in the config."""
    if isinstance(value, dict):
        return {name: without_passwords(item, f"{key}{name}.") for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_passwords(item, key) for item in value]
    if not isinstance(value, str) or "://" not in value or EXPRESSION.match(key or value):
        return value
    # All patterns read the text as it was given, since one secret may look like the start of another.
    secret = {at for found in _found(value) for at in range(*found.span(1))}
    runs = groupby(enumerate(value), lambda pair: pair[0] in secret)
    return "".join(HIDDEN if hidden else "".join(char for _, char in run) for hidden, run in runs)


def passwords_in(url: str) -> list[str]:
    """The passwords and tokens that a URL holds."""
    return [found[1] for found in _found(url) if found[1] not in ("", HIDDEN)]


def _found(text: str) -> list[re.Match[str]]:
    patterns = IN_URL if IS_URL.fullmatch(text) else IN_SENTENCE
    return [found for pattern in patterns for found in pattern.finditer(text)]
