"""The columns that `basefit slice` was asked for, kept beside a run so that its report shows them."""

from contextlib import suppress

import msgspec

from basefit.errors import BasefitError
from basefit.explain.result import SLICES, SliceTable
from basefit.runs.files import read_json, write_json
from basefit.runs.folder import RunFolder

FILE = "slices.json"


def named_slices(folder: RunFolder) -> SliceTable | None:
    """The slices of `evaluation.slices`, and of the columns that were asked for since."""
    with suppress(BasefitError, msgspec.ValidationError):  # the file only saves asking again
        return msgspec.convert(read_json(folder.file(FILE)), SliceTable)
    return folder.finished[SLICES]


def keep_slices(folder: RunFolder, asked: SliceTable) -> bool:
    """Adds these columns to the named ones, and says whether any was new."""
    from basefit.explain.slices.search import slice_run

    known = _columns(named_slices(folder))
    if not (new := [name for name in _columns(asked) if name not in known]):
        return False
    # The tests allow for all the slices of a table, so those of earlier columns are made again.
    is_whole = not known and asked.metric == folder.finished.metric
    write_json(folder.file(FILE), asked if is_whole else slice_run(folder, known + new))
    return True


def _columns(table: SliceTable | None) -> list[str]:
    return list(dict.fromkeys(scored.column for scored in table.slices)) if table else []
