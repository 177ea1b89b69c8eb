"""The stored runs, a line each. It reads only their `result.json`, so that thousands are listed at once."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from basefit.errors import BasefitError
from basefit.runs.activity import was_killed
from basefit.runs.files import read_json
from basefit.runs.folder import RESULT, RunFolder


class ListedRun(Struct):
    """One line of `basefit list`."""

    run: str
    status: str  # as in `result.json`, or else killed or unreadable
    created: str = ""
    name: str | None = None
    model: str | None = None
    source: str | None = None
    metric: str | None = None
    val: float | None = None
    test: float | None = None
    verdict: str | None = None
    final: bool = False  # its scores are its parent's
    error: str | None = None


def list_runs(folders: Iterable[RunFolder]) -> list[ListedRun]:
    """The oldest first, so that the newest stands above the prompt."""
    return sorted((listed_run(folder.path) for folder in folders), key=lambda run: run.created)


def listed_run(path: Path) -> ListedRun:
    try:
        result = read_json(path / RESULT)
        status, scores = str(result["status"]), result.get("scores") or {}
        val, test = (None if scores.get(part) is None else float(scores[part]) for part in ("val", "test"))
        return ListedRun(
            run=str(path),
            status="killed" if status == "running" and was_killed(path) else status,
            created=str(result["created"]),
            source=(result.get("table") or {}).get("source"),
            val=val,
            test=test,
            final=bool(result.get("final")),
            **{key: result.get(key) for key in ("name", "model", "metric", "verdict", "error")},
        )
    except BasefitError as error:
        return ListedRun(str(path), "unreadable", error=str(error))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        return ListedRun(str(path), "unreadable", error=f"{path / RESULT} is damaged ({error!r}).")
