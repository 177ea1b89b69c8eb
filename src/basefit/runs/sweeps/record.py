"""`sweep.json`: the jobs that a sweep has been given, and the folder of each."""

from pathlib import Path

import msgspec

from basefit.errors import BasefitError
from basefit.runs.files import read_json, write_json
from basefit.runs.folder import SWEEP
from basefit.runs.part import Part


class SweepRecord(Part):
    started: str  # the time stamp of its last start
    jobs: list[int]  # the numbers of that start's jobs, in order
    numbers: dict[str, int]  # by the key of a job's config, over all starts
    subdirs: dict[str, str] = msgspec.field(default_factory=dict)  # by number, unless that is the name

    def folder_of(self, sweep: Path, number: int) -> Path:
        return sweep / self.subdirs.get(str(number), str(number))

    def save(self, sweep: Path) -> None:
        write_json(sweep / SWEEP, self)


def read_sweep(sweep: Path) -> SweepRecord:
    try:
        return msgspec.convert(read_json(sweep / SWEEP), SweepRecord)
    except msgspec.ValidationError as error:
        raise BasefitError(f"{sweep / SWEEP} is damaged ({error}). Run it again.") from None
