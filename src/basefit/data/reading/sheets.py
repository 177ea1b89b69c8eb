"""A sheet of a workbook, as columns of text."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from basefit.config.schema import Dataset
from basefit.data.reading import header as headers
from basefit.data.reading.plain import cell_text, holds_fractions, trimmed
from basefit.data.reading.text import check_unpacked
from basefit.errors import BasefitError, listing, suggest


def read_sheet(
    path: Path, dataset: Dataset, wanted: Collection[str]
) -> tuple[pd.DataFrame, list[str], set[str]]:
    """The sheet, notes on it, and the columns whose fractions were stored as numbers."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            name, notes = _choose(book, dataset, wanted)
            cells = _cells(book, name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise BasefitError(f"{path} cannot be read as a workbook: {error}.") from None
    if not (rows := _texts(cells, dataset)):
        raise BasefitError(f"The sheet {name!r} of {path} is empty. Choose another with dataset.sheet.")
    head = rows[: headers.rows_searched(dataset)]
    header, first = headers.find_header(head, dataset, wanted)
    headers.check_names(dataset, len(rows[0]))
    names = headers.column_names(None if header is None else rows[header], len(rows[0]), dataset)
    frame = pd.DataFrame(rows[first:], columns=names, dtype="str")
    columns = {name: trimmed(texts) for name, texts in frame.items()}
    native = {name for name, *column in zip(names, *cells[first:], strict=True) if holds_fractions(column)}
    return pd.DataFrame(columns, copy=False), notes + headers.skipped_note(rows, header), native


def _texts(cells: list[list[Any]], dataset: Dataset) -> list[list[str]]:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            written = repr(cell).removesuffix(".0")
            return written.replace(".", ",") if dataset.decimal == "," else written
        return cell_text(cell) or ""

    return [[text(cell) for cell in row] for row in cells]


def _cells(book: CalamineWorkbook, name: str, most: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name)
    headers.check_width(sheet.width)
    rows: list[list[Any]] = sheet.to_python(nrows=most)
    # Blank rows at the top still count for dataset.header.
    return [[""] * len(rows[0])] * sheet.start[0] + rows if rows and sheet.start else rows


def _choose(book: CalamineWorkbook, dataset: Dataset, wanted: Collection[str]) -> tuple[str, list[str]]:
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
    heads = {name: _texts(_cells(book, name, headers.ROWS_SEARCHED), dataset) for name in shown}
    found = {name: at for name, rows in heads.items() if (at := headers.row_naming(rows, wanted)) is not None}
    # A sheet that describes the columns names the target too, but further down.
    topmost = [name for name, at in found.items() if not headers.skipped_note(heads[name], at)] or list(found)
    if len(topmost) > 1:
        raise BasefitError(f"Several sheets could be the table: {listing(topmost)}. Set dataset.sheet.")
    name = topmost[0] if topmost else next((name for name in shown if heads[name]), shown[0])
    return name, [f"The sheet {name!r} is read, of {listing(shown, 5)}. dataset.sheet picks another."]
