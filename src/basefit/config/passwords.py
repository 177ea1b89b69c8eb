"""Hiding the passwords and tokens in URLs, so that no run folder or message holds one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
# A setting that is one URL may have spaces in its password. In a sentence, a space ends the URL.
IS_URL = re.compile(r"""(?:[+~]*[\w.]+=)?['"]?[\w+.-]+://[^\n]*""")
SECRET_NAME = (
    r"(?:[\w.-]*(?:password|passwd|pwd|token|secret|credential|signature|key)|pass|sig|auth|odbc_connect)"
)
# A URL in these is a value of the table. Hiding a part of it would change the features.
EXPRESSION = re.compile(r"\+*dataset\.(derive|query|sql|join\.[^.=]+\.sql)\b")
# The variable in which a launcher's processes get the URLs of `_WHOLE_URLS`.
HANDED_ON = "BASEFIT_DATABASE_URLS"
# The databases that this process was given, by their URLs as configs hold them.
_WHOLE_URLS: dict[str, str] = {}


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


def without_secrets_of(url: str, cause: str) -> str:
    """A driver may quote a password outside its URL, or the part after an @ as the host."""
    parts = {part for secret in passwords_in(url) for part in (secret, *secret.split("@"))}
    for part in sorted(parts | set(map(unquote, parts)), key=len, reverse=True):
        cause = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", HIDDEN, cause) if part else cause
    return cause


def password_set_aside(url: str | None) -> str | None:
    """A database's URL without its password, which only this process's memory keeps, for `with_password`."""
    hidden: str | None = without_passwords(url)
    if url and hidden and hidden != url:
        _WHOLE_URLS[hidden] = url
    return hidden


def with_password(url: str) -> str:
    """The URL with its hidden password, if this process or the variable DATABASE_URL knows it."""
    given = [*os.environ.get(HANDED_ON, "").splitlines(), os.environ.get("DATABASE_URL", "")]
    return _WHOLE_URLS.get(url) or next((whole for whole in given if without_passwords(whole) == url), url)


@contextmanager
def passwords_handed_on() -> Iterator[None]:
    """Processes that start in this block get the passwords in their environment, and not through a file."""
    if _WHOLE_URLS:
        os.environ[HANDED_ON] = "\n".join(_WHOLE_URLS.values())
    try:
        yield
    finally:
        os.environ.pop(HANDED_ON, None)


def _found(text: str) -> list[re.Match[str]]:
    patterns = IN_URL if IS_URL.fullmatch(text) else IN_SENTENCE
    return [found for pattern in patterns for found in pattern.finditer(text)]
