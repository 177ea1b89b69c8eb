"""The files that a path stands for: itself, those in a folder, or those that a glob matches."""

import glob
import os
import re
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from basefit.errors import BasefitError, suggest

WILDCARD = re.compile(r"[*?\[]")
# Hidden files, the markers that Spark leaves, and the lock of a workbook that is open.
NO_DATA = (".", "_", "~$")
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str = ""  # within the folder, or after the glob's fixed start; empty if it was named itself
    partitions: dict[str, int | str | None] = field(default_factory=dict)  # from folders like `year=2024/`


def is_glob(source: str | Path) -> bool:
    return bool(WILDCARD.search(str(source))) and not os.path.exists(os.path.expanduser(source))


def paths_of(source: str | Path) -> list[Path]:
    """The source's files in name order; none if there are none."""
    path = Path(source).expanduser()
    found = (
        map(Path, glob.glob(str(path), recursive=True)) if is_glob(source) else filter(Path.exists, [path])
    )
    files = {
        file
        for match in found
        for file in (match.rglob("*") if match.is_dir() else [match])
        if file == path or (file.is_file() and not _is_hidden(file, _base_of(source)))
    }
    return sorted(files, key=str)


def files_of(source: str | Path) -> list[SourceFile]:
    """The source's files, of which there is at least one."""
    path, paths = Path(source).expanduser(), paths_of(source)
    if not paths:
        if is_glob(source) or path.is_dir():
            raise BasefitError(f"There is no file {'in' if path.is_dir() else 'that matches'} {source}.")
        beside = sorted(p.name for p in path.parent.iterdir() if p.is_file()) if path.parent.is_dir() else []
        raise BasefitError(
            f"There is no file {source}. {suggest(path.name, beside) if beside else ''}".strip()
        )
    base = _base_of(source)
    return [
        SourceFile(file, "" if file == path else file.relative_to(base).as_posix(), partitions)
        for file, partitions in zip(paths, _partitions(paths), strict=True)
    ]


def require_numbered_in_order(files: list[SourceFile]) -> None:
    """Refuses files whose name order is not that of the numbers in their names."""

    def numbered(file: SourceFile) -> str:
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(30), file.name)

    for file, expected in zip(files, sorted(files, key=numbered), strict=True):
        if file != expected:
            raise BasefitError(
                f"dataset.ordered=true takes the files in name order, in which {file.name} comes before "
                f"{expected.name}. Pad their numbers with zeros, or set dataset.time instead."
            )


def _base_of(source: str | Path) -> Path:
    path = Path(source).expanduser()
    return Path(*takewhile(lambda part: not WILDCARD.search(part), path.parts)) if is_glob(source) else path


def _is_hidden(file: Path, base: Path) -> bool:
    return any(part.startswith(NO_DATA) for part in file.relative_to(base).parts)


def _partitions(paths: list[Path]) -> list[dict[str, int | str | None]]:
    """For each file, the values that its folders give. A key is a number only if it is one in all."""
    folders = ([part.partition("=") for part in path.parent.parts] for path in paths)
    written = [
        {unquote(key): unquote(value) for key, equals, value in parts if key and equals} for parts in folders
    ]
    pairs = {pair for values in written for pair in values.items() if pair[1] not in ("", NO_PARTITION)}
    texts = {key for key, value in pairs if not re.fullmatch("-?[0-9]{1,18}", value)}
    typed = {(key, value): value if key in texts else int(value) for key, value in pairs}
    return [{key: typed.get((key, value)) for key, value in values.items()} for values in written]
