"""Tracking, handed the reports that it uploads."""

from collections.abc import Sequence
from pathlib import Path

from basefit.config.compose import Job
from basefit.runs.folder import RunFolder
from basefit.tracking import tracker


class Reports:
    """Imports the charts' libraries only when a report is asked for."""

    def shared_report(self, folder: RunFolder) -> str:
        from basefit.report.run import shared_report

        return shared_report(folder)

    def shared_sweep_report(self, path: Path, jobs: Sequence[RunFolder]) -> str:
        from basefit.report.sweep import shared_sweep_report

        return shared_sweep_report(path, jobs)


def tracker_for(job: Job) -> tracker.Tracker | None:
    return tracker.tracker_for(job, Reports())


def track_stored(folder: RunFolder, origin: RunFolder | None = None) -> RunFolder:
    return tracker.track_stored(folder, Reports(), origin)
