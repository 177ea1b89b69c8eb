"""A sheet of a workbook, as columns of text."""

import zipfile
from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from basefit.config.schema import Dataset
from basefit.data.limits import check_size
from basefit.data.reading import header as headers
from basefit.data.reading.plain import cell_text, holds_fractions, trimmed_frame
from basefit.data.reading.rows import Note, Rows
from basefit.data.reading.text import check_unpacked
from basefit.errors import BasefitError, count, listing, suggest


def read_sheet(path: Path, dataset: Dataset, wanted: Collection[str]) -> Rows:
    """The rows of `dataset.sheet`, or else of the sheet whose header names the `wanted` columns."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            name, notes = _choose_sheet(book, dataset, wanted)
            sheet = book.get_sheet_by_name(name)
            cells = _cells(sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise BasefitError(f"{path} cannot be read as a workbook: {error}.") from None
    if not (rows := _texts(cells, dataset)):
        raise BasefitError(f"The sheet {name!r} of {path} is empty. Choose another with dataset.sheet.")
    head = rows[: headers.rows_searched(dataset)]
    header, first, written = headers.find_header(head, dataset, wanted)
    if (
        header is not None
        and dataset.header == "auto"
        and _fill_merged(grouped := deepcopy(head), sheet, range(header, first))
    ):
        # A cell that spans several columns of the header names their group.
        found = headers.find_header(grouped, dataset, wanted)
        header, first, written = found if found[1] > first else (header, first, written)
    headers.check_names(dataset, len(rows[0]))
    names = headers.column_names(written, len(rows[0]), dataset)
    notes += headers.skipped_note(rows, header) + _fill_merged(rows, sheet, range(first, len(rows)))
    frame = pd.DataFrame(rows[first:], range(first + 1, len(rows) + 1), names, "str")
    native = {name for name, *column in zip(names, *cells[first:], strict=True) if holds_fractions(column)}
    return Rows(trimmed_frame(frame), "row", tuple(notes), frozenset(native), cells=True)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet, within: range) -> list[Note]:
    """Copies the value of each merged range that starts `within` these rows to all of its cells."""
    filled, margin = 0, sheet.start[1] if sheet.start else 0
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        left, right = left - margin, min(right - margin, len(rows[0]) - 1)
        # A lone value across a row is a heading or a footnote.
        if top in within and 0 <= left <= right and (left == right or headers.filled_cells(rows[top]) > 1):
            filled += 1
            for row in rows[top : min(bottom + 1, within.stop)]:
                row[left : right + 1] = [rows[top][left]] * (right - left + 1)
    note = Note(f"{count(filled, 'merged cell')} read as holding for each row and column that it spans.")
    return [note] if filled else []


def _texts(cells: list[list[Any]], dataset: Dataset) -> list[list[str]]:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            written = repr(cell).removesuffix(".0")
            return written.replace(".", ",") if dataset.decimal == "," else written
        return cell_text(cell) or ""

    return [[text(cell) for cell in row] for row in cells]


def _cells(sheet: CalamineSheet, max_rows: int | None = None) -> list[list[Any]]:
    check_size(sheet.height, sheet.width)
    rows: list[list[Any]] = sheet.to_python(nrows=max_rows)
    # Blank rows at the top still count for dataset.header.
    return [[""] * len(rows[0])] * sheet.start[0] + rows if rows and sheet.start else rows


def _choose_sheet(
    book: CalamineWorkbook, dataset: Dataset, wanted: Collection[str]
) -> tuple[str, list[Note]]:
    names = book.sheet_names
    if (asked := dataset.sheet) is not None:
        if asked in names:
            return asked, []
        if asked.isdecimal() and int(asked) < len(names):
            return names[int(asked)], []
        raise BasefitError(f"dataset.sheet={asked} is not in the workbook. {suggest(asked, names)}")
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ] or names
    if len(shown) == 1:
        return shown[0], []
    heads = {
        name: _texts(_cells(book.get_sheet_by_name(name), headers.ROWS_SEARCHED), dataset) for name in shown
    }
    found = {
        name: at for name, rows in heads.items() if (at := headers.row_with_names(rows, wanted)) is not None
    }
    # A sheet that describes the columns names the target too, but further down.
    topmost = [name for name, at in found.items() if not headers.skipped_note(heads[name], at)] or list(found)
    if len(topmost) > 1:
        raise BasefitError(f"Several sheets could be the table: {listing(topmost)}. Set dataset.sheet.")
    name = topmost[0] if topmost else next((name for name in shown if heads[name]), shown[0])
    return name, [Note(f"The sheet {name!r} is read, of {listing(shown, 5)}. dataset.sheet picks another.")]
