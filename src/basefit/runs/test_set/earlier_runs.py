"""The finished runs of an outputs folder, each by the few fields that say which table it sealed, and how."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from basefit.config.schema import Config
from basefit.runs.folder import RESULT, RunFolder


# These are parts of `result.json`. Decoding no more of it keeps a folder of thousands of runs quick.
class _TestKeys(Struct):
    size: float
    seed: int
    method: str
    extends: str | None = None


class _StoredSplitter(Struct):
    method: str
    test: _TestKeys


class _StoredDataset(Struct):
    group: str | None = None
    time: str | None = None
    ordered: bool = False
    query: str | None = None


class _StoredConfig(Struct):
    dataset: _StoredDataset
    splitter: _StoredSplitter


class _TableKeys(Struct):
    hash: str
    source: str
    given_test: int
    base_hash: str | None = None
    columns: dict[str, str] | None = None


class _RowKeys(Struct):
    total: int
    test: int


class _HeadKeys(Struct):
    column: str


class RunHeader(Struct):
    created: str
    config: _StoredConfig
    table: _TableKeys
    rows: _RowKeys
    heads: list[_HeadKeys]  # only a finished run has them


@dataclass(frozen=True)
class EarlierRun:
    path: Path
    header: RunHeader

    @property
    def base_hash(self) -> str:
        return self.header.table.base_hash or self.header.table.hash

    @property
    def extends(self) -> str | None:
        return self.header.config.splitter.test.extends

    def seals_like(self, config: Config, columns: Iterable[str]) -> bool:
        """Whether it asked for the same kind of test set. Whoever changes that asks for other test rows.

        A column that is not among today's `columns` may have been renamed.
        """
        then, now, here = self.header.config, config, set(columns)
        if self.header.table.given_test or then.splitter.method == "predefined" or not self.header.rows.test:
            return False
        targets = sorted({head.column for head in self.header.heads})
        if len(targets) != len(now.target_columns):
            return False
        gone = [name for name in targets if name not in now.target_columns]
        roles = [(then.dataset.group, now.dataset.group), (then.dataset.time, now.dataset.time)]
        before, asked = then.splitter.test, now.splitter.test
        return (
            here.isdisjoint(gone)
            and all(old == new or (old and new and old not in here) for old, new in roles)
            and then.dataset.ordered == now.dataset.ordered
            and before.size == asked.size
            and (now.dataset.in_time or (before.seed == asked.seed and before.method != "hash"))
        )


def earlier_runs(folders: Iterable[RunFolder]) -> list[EarlierRun]:
    """Those that finished and can be read, the oldest first."""
    decoder, found = msgspec.json.Decoder(RunHeader), []
    for folder in folders:
        with suppress(OSError, msgspec.DecodeError):
            found.append(EarlierRun(folder.path, decoder.decode(folder.file(RESULT).read_bytes())))
    return sorted(found, key=lambda run: (run.header.created, str(run.path)))
