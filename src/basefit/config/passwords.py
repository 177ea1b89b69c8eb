"""Passwords in URLs. A study's database or a tracking server may need one, and run folders travel."""

import re
from typing import Any

from basefit.config.words import map_text

HIDDEN = "***"
AFTER_USER = re.compile(r"(://[^:/\s]*:)\S*@")
IN_QUERY = re.compile(r"""([?&;](?:password|pwd)=)[^&;\s'"]+""", re.IGNORECASE)


def without_passwords(value: Any) -> Any:
    """Text, or a plain config, with each password hidden."""
    return map_text(value, _hidden)


def _hidden(text: str) -> str:
    if "://" not in text:
        return text
    return AFTER_USER.sub(rf"\1{HIDDEN}@", IN_QUERY.sub(rf"\1{HIDDEN}", text))
