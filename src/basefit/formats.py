"""The formats of stored files, and how an older file is brought up to today's.

The rest of basefit reads today's form only. What differs in older files is in `migrations`, which has a
module for each stored file, with a tuple `MIGRATIONS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from basefit.extensions import ExtensionPoint

T = TypeVar("T")


@dataclass(frozen=True)
class Migration(Generic[T]):
    """Takes what was stored in the format `source`, or in an older one, to the format `target`.

    The two are equal where a file gained something without a new number, or has no number. `upgrade` is then
    given today's files too, and must leave them as they are.
    """

    source: int
    target: int
    upgrade: Callable[[T], T] = lambda stored: stored


class StoredFormat(Generic[T]):
    """One kind of stored file. `module` names the module of `migrations` that holds its history."""

    def __init__(self, module: str) -> None:
        self.migrations = ExtensionPoint[Migration[T]](module, "MIGRATIONS")

    @property
    def number(self) -> int:
        """The format that is written today. Adding a migration with a higher target raises it."""
        return max((migration.target for migration in self.migrations.entries), default=1)

    def upgraded(self, stored: T, number: int = 1) -> T:
        """What was stored in the format `number`, in today's form."""
        for migration in self.migrations.entries:
            if number <= migration.source:
                stored = migration.upgrade(stored)
        return stored
