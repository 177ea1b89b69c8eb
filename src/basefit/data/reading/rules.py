"""The rules by which a run reads new rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadingRules:
    """Stored with a run, so that it keeps reading new rows as it read its table.

    A new run has the defaults.
    """

    # A column that its source stores as durations is turned into plain seconds before its type is applied.
    durations_as_seconds: bool = False
    # A spreadsheet's error cell, such as #WERT!, is missing even if training had none like it.
    blanks_error_cells: bool = True
    # Times that have an offset from UTC are warned of, where training had none.
    warns_of_offsets: bool = True
    # A value such as 2.500 follows its column's decimal mark in the table. Otherwise the new rows decide.
    keeps_decimal_marks: bool = True
    # Only well-formed numbers show a file's decimal mark. Otherwise 13.01.2021 counts as a number too.
    marks_need_numbers: bool = True
    # Under dataset.decimal=",", a point is a decimal point where only that gives a size that training saw.
    checks_decimal_comma: bool = True
