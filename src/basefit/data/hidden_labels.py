"""The labels that a step's type lists, in a form that only a row with the same label can read.

A step respells a label as the table did, so an export needs the table's spellings to predict as its run.
Each is stored under a salted digest of its label, and enciphered by that label.
"""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from basefit.data.column_type import ColumnType
from basefit.data.values.labels import DIGEST_BYTES, digest, key_of, label_key, value_key

Entries = dict[str, str]


@dataclass(frozen=True)
class HiddenLabels(ColumnType):
    """A type whose `spellings` and `codes` are those of `hide_labels`."""

    hidden: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, column: ColumnType, hidden: dict[str, Any]) -> Self:
        """The type with its `hidden` labels. Digests stand in for its codes, to show whether it has any."""
        codes = tuple(hidden["codes"]) or column.codes
        return replace(cls(**vars(column), hidden=hidden), codes=codes)

    def for_values(self, values: pd.Series) -> Self:
        """The type with the spellings and the codes that these values need, and no others."""
        keys, salt = set(label_key(values).dropna().unique()), self.hidden["salt"]
        codes = _read(self.hidden["codes"], salt, {value_key(key) for key in keys})
        spellings = _read(self.hidden["spellings"], salt, keys | set(codes))
        return replace(self, spellings=spellings, codes=None if self.codes is None else codes)


def hide_labels(column: ColumnType, salt: str) -> dict[str, Any]:
    """The type's spellings and codes, enciphered, as the JSON values of `HiddenLabels.hidden`."""
    spellings, codes = _entries(column.spellings, salt, key_of), _entries(column.codes or (), salt, value_key)
    return {"salt": salt, "spellings": spellings, "codes": codes}


def _entries(labels: Iterable[str], salt: str, key: Callable[[str], str | None]) -> Entries:
    keyed = ((f"{salt}{key(label)}", label.encode()) for label in labels)
    return dict(sorted((digest(secret), _ciphered(secret, text).hex()) for secret, text in keyed))


def _read(entries: Entries, salt: str, keys: Iterable[str]) -> tuple[str, ...]:
    found = ((secret, entries.get(digest(secret))) for secret in (salt + key for key in keys) if entries)
    return tuple(_ciphered(secret, bytes.fromhex(text)).decode() for secret, text in found if text)


def _ciphered(secret: str, text: bytes) -> bytes:
    """The text enciphered by the secret. A second call deciphers it."""
    stream = hashlib.shake_256(secret.encode()).digest(DIGEST_BYTES + len(text))[DIGEST_BYTES:]
    return bytes(one ^ other for one, other in zip(text, stream, strict=True))
