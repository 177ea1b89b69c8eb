"""One table from several files or blocks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from basefit.data.names import spellings_of
from basefit.data.reading.rename import renamed
from basefit.data.reading.rows import Note, Rows
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing

MAX_ALIKE_NOTES = 2


def of_one_layout(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """The blocks of several files, spelled as the first is. A file whose columns disagree is refused."""
    first, stored_as_text = None, dict[str, dict[bool, str]]()
    for rows in blocks:
        if len(rows.frame):
            first = first or replace(rows, frame=rows.frame[named_columns(rows.frame)][:0])
            rows = renamed(rows, spellings_of(first.frame.columns, rows.frame.columns))
            _require_same_columns(rows, first)
            for name in sorted((rows.text | rows.native) & set(rows.frame)):
                files, is_text = stored_as_text.setdefault(name, {}), name in rows.text
                if is_text not in files and rows.frame[name].notna().any():
                    files[is_text] = rows.file
                if len(set(files.values())) > 1:
                    raise BasefitError(
                        f"The files disagree: {name!r} is text in {files[True]}, but not in {files[False]}. "
                        "Save it with one type in all of them."
                    )
        yield rows


def with_few_notes(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """The blocks of several files, with notes that name their file. One that many have is given twice."""
    seen = Counter[str]()
    for rows in blocks:
        notes = []
        for note in rows.notes:
            kind = re.sub(r"\(.*|[0-9]", "", note.without_cells)
            seen[kind] += 1
            if seen[kind] <= MAX_ALIKE_NOTES:
                notes.append(Note(f"In {rows.file}: {note.text}", f"In {rows.file}: {note.without_cells}"))
            elif seen[kind] == MAX_ALIKE_NOTES + 1:
                notes.append(Note(f"More files, from {rows.file} on, are read in that way too."))
        yield replace(rows, notes=tuple(notes))


def by_position(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """The blocks with their rows numbered through, since the lines of several files repeat."""
    start = 0
    for rows in blocks:
        places = pd.RangeIndex(start, start := start + len(rows.frame))
        yield replace(rows, frame=rows.frame.set_axis(places), place="position")


def combined(blocks: Sequence[Rows]) -> Rows:
    """The rows of all blocks, in the types that they would have had in one."""
    filled = [rows for rows in blocks if len(rows.frame)] or blocks[:1]
    frames = [rows.frame for rows in filled]
    types = {pair for frame in frames for pair in frame.dtypes.items()}
    for name in (name for name, kinds in Counter(name for name, _ in types).items() if kinds > 1):
        kinds = {frame[name].dtype.kind for frame in frames if name in frame and frame[name].notna().any()}
        as_floats = "f" in kinds and kinds <= {"f", "i"}
        for at, frame in enumerate(frames):
            if name in frame:
                frames[at] = frame = frame.copy(deep=False)
                frame[name] = frame[name].astype(float) if as_floats else as_text(frame[name])
    text = frozenset(name for rows in filled for name in rows.text if rows.frame[name].notna().any())
    return replace(
        filled[0],
        frame=pd.concat(frames) if frames[1:] else frames[0],
        notes=tuple(note for rows in blocks for note in rows.notes),
        native=frozenset(name for rows in filled for name in rows.native) - text,
        text=text,
        zones=frozenset(zone for rows in filled for zone in rows.zones),
        categories=frozenset(name for rows in filled for name in rows.categories),
    )


def named_columns(frame: pd.DataFrame) -> list[str]:
    """All columns but the empty ones without a name, which separators at the ends of lines make."""
    return [name for name in frame if not (name.startswith("Unnamed: ") and frame[name].isna().all())]


def disagreement(file: str, columns: Sequence[str], first: str, expected: Sequence[str]) -> str | None:
    """How a file's columns differ from those of the first, if they do."""
    absent = [repr(name) for name in expected if name not in columns]
    extra = [repr(name) for name in columns if name not in expected]
    faults = [f"lacks {listing(absent, 6)}"] * bool(absent) + [f"has {listing(extra, 6)}"] * bool(extra)
    return f"The files' columns disagree: {file} {' and '.join(faults)}, unlike {first}." if faults else None


def _require_same_columns(rows: Rows, first: Rows) -> None:
    if rows.file == first.file or rows.frame.columns.equals(first.frame.columns):
        return
    columns = [*named_columns(rows.frame), *(name for name in first.frame if name in rows.frame)]
    if fault := disagreement(rows.file, columns, first.file, list(first.frame)):
        raise BasefitError(
            f"{fault} If a column was renamed, set 'dataset.rename={{OLD:NEW}}'. Otherwise leave files out "
            "with a glob, or choose the columns in dataset.sql."
        )
