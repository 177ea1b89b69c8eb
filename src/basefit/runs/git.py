"""The state of the user's own repository, so that a run can be traced to the code that made it."""

import subprocess
from contextlib import suppress

from basefit.runs.result import GitState

STATUS = ("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no")
COMMIT = "# branch.oid "
MAX_SECONDS = 10


def git_state() -> GitState | None:
    """The working directory's commit. None outside a repository, before its first commit, or without git."""
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(STATUS, capture_output=True, timeout=MAX_SECONDS, stdin=subprocess.DEVNULL)
        lines = done.stdout.decode(errors="replace").splitlines()
        commit = next((line.removeprefix(COMMIT) for line in lines if line.startswith(COMMIT)), "")
        if commit.isalnum():
            return GitState(commit, dirty=any(not line.startswith("#") for line in lines))
    return None
