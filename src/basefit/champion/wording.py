"""A run against its champion, in words and as Markdown for a pull request."""

from basefit.champion.result import AGAINST, CONFIDENCE, Against
from basefit.errors import count, figure
from basefit.runs.result import RunResult
from basefit.views.markdown import escaped, grid
from basefit.views.wording import direction, interval, score, shortened

SUMMARY = "against.md"
MAX_CHANGES = 12
HEADLINES = {
    "better": "Better than the champion",
    "same": "No clear difference from the champion",
    "worse": "Worse than the champion",
    None: "No verdict against the champion",
}


def gain_in_words(found: Against, result: RunResult) -> str:
    return (
        f"The champion's settings get {result.metric} {score(found.val)} on these folds. This run's gain is "
        f"{score(found.gain)} ({_interval(found)})."
    )


def markdown_summary(result: RunResult) -> str:
    """The verdict, both scores and what changed. It quotes no cell of the table."""
    found = result[AGAINST]
    assert found
    scores = [
        ["This run", result.model, score(result.scores.val), result.run],
        ["Champion", found.model, score(found.val), found.run],
    ]
    gain = (
        f"The gain is {figure(found.gain)} ({_interval(found)}). Both were fitted on the "
        f"same {count(len(result.folds), 'fold')} of today's {count(result.rows.total, 'row')}."
    )
    metric = f"val {result.metric} ({direction(result.greater_is_better)})"
    parts = [f"### {HEADLINES[found.relation]}", grid(["", "model", metric, "run"], scores), escaped(gain)]
    changes = [[key, *(shortened(text, 80) for text in pair)] for key, pair in found.changes.items()]
    if changes:
        parts.append(grid(["Setting", "Champion", "This run"], changes[:MAX_CHANGES]))
    remarks = [f"{count(len(changes) - MAX_CHANGES, 'more setting')} changed."] * (len(changes) > MAX_CHANGES)
    remarks += [f"Champion: {note}" for note in found.notes]
    # A finding's message may quote cells, and its name does not.
    checks = dict.fromkeys((f.level, f.check) for f in result.findings if f.level != "info")
    remarks += [f"This run has the {level} {check}." for level, check in checks]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {escaped(text)}" for text in remarks)])) + "\n"


def _interval(found: Against) -> str:
    return f"{CONFIDENCE:.0%}: " * bool(found.relation) + interval(found.interval)
