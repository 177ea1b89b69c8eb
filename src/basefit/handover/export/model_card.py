"""`model_card.md`: one page on an exported model's data, scores and limits.

A run's notes and messages quote cells and paths, so none is copied to it.
"""

from dataclasses import dataclass
from pathlib import PurePath

from basefit.audit import ASSOCIATIONS
from basefit.decisions import decision_sentences, threshold_in_use
from basefit.errors import count, figure, listing
from basefit.explain import SEGMENTS, WORST_SLICES
from basefit.handover.export.disclosure import Disclosure
from basefit.handover.export.kept_wording import consent_warnings, kept_sentences
from basefit.handover.export.manifest import INPUTS, LOOKUP, REQUIREMENTS
from basefit.runs.final_run import FinalRun
from basefit.runs.result import RunResult
from basefit.runs.user_code.copies import CODE
from basefit.uncertainty import COVERAGE
from basefit.views.markdown import escaped, grid
from basefit.views.shared import finding_summary
from basefit.views.summary import LEVEL_LABELS, figures, head_name, targets, task
from basefit.views.wording import commit, direction, percent

MAX_NAMES, MAX_FINDINGS = 8, 8
SHOWN_LEVEL = 0.9


@dataclass(frozen=True)
class ExportContents:
    """What an export takes and holds."""

    columns: dict[str, str]  # of the raw rows, with their types
    disclosures: list[Disclosure]
    scope: str | None  # what new rows are held to, of dataset.query
    lookups: list[str]  # the names of the joined files
    code: list[str]
    intervals: bool  # whether it can give one of SHOWN_LEVEL
    history: int  # the steps that a forecast's lags look back
    whole_history: bool  # whether it also draws on all that came before them
    edits: list[str]  # notes on code that has changed since the run


def cautions(result: RunResult, contents: ExportContents) -> list[str]:
    """The warnings that every prediction from the export repeats."""
    errors = [found for found in result.findings if found.level == "error"]
    said = [f"The run's audit found an error. {finding_summary(found)}" for found in errors]
    return [*said, *_unseen_newest(result), *contents.edits]


def model_card(result: RunResult, contents: ExportContents) -> str:
    made = f"Run {result.id}, made on {result.created[:10]} by basefit {result.versions.get('basefit', '')}"
    opening = f"It predicts {targets(result)} ({task(result)}) with the model {result.model}. {made}"
    opening += f" at commit {commit(result.git)}." if result.git else "."
    unsound = ["Do not trust its scores: the audit found an error."] * any(
        found.level == "error" for found in result.findings
    )
    blocks = [
        f"# Model card: {escaped(result.name or targets(result))}",
        escaped(opening),
        *(f"**{escaped(text)}**" for text in (*unsound, *consent_warnings(contents.disclosures))),
        *("## Data", _bullets(_data(result, contents))),
        *("## Scores", escaped(_whose_scores(result)), _score_table(result), _bullets(_more_scores(result))),
        *("## Findings", _bullets(_findings(result))),
        *("## Limits", _bullets(_limits(result, contents))),
        *("## Use", _use(result, contents)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _data(result: RunResult, contents: ExportContents) -> list[str]:
    rows, config = result.rows, result.config
    source = "a DataFrame" if result.from_frame else PurePath(result.table.source).name
    chosen = ", chosen by dataset.query" * bool(config.dataset.query)
    if isinstance(result, FinalRun):
        final = result.final
        span = f", from {final.start} to {final.end}" if final.start else ""
        fitted = f"The model is final: it was fitted on all {count(final.rows, 'labelled row')}{span}."
    else:
        fitted = f"The model never saw the {count(rows.test, 'test row')}." * bool(rows.test)
    columns = [f"{name} ({kind})" for name, kind in contents.columns.items()]
    strongest = [f"{entry.feature} {entry.importance or 0:.0%}" for entry in (result.importance or ())[:5]]
    return [
        f"The table is {source}, with {count(rows.total, 'row')}{chosen}. {fitted}",
        f"It takes {listing(columns, MAX_NAMES)}. {INPUTS} describes them." * bool(columns),
        f"It leans most on {listing(strongest)}." * bool(strongest),
        *kept_sentences(contents.disclosures),
    ]


def _whose_scores(result: RunResult) -> str:
    how = f"{result.metric} ({direction(result.greater_is_better)}), from {result.split.description}"
    if result.has_own_scores:
        return f"The metric is {how}."
    return (
        f"A final model has no score of its own. These are the scores of its parent, "
        f"{result.scored_run_id}, which has the same settings. The metric is {how}."
    )


def _score_table(result: RunResult) -> str:
    shown = figures(result)
    names = ("val", "test", "dummy", *["train"] * (result.scores.train is not None))
    return grid(("", "score", ""), [(name, *shown[name]) for name in names])


def _more_scores(result: RunResult) -> list[str]:
    heads = [f"{head_name(result, head)}: {figure(head.val)}" for head in result.heads]
    asked = [name for name in result.config.evaluation.metrics if name in result.metrics]
    threshold = threshold_in_use(result, True)
    return [
        f"Val of each: {listing(heads, MAX_NAMES)}." * (len(heads) > 1),
        f"Also on val: {listing(f'{name} {figure(result.metrics[name].val)}' for name in asked)}."
        * bool(asked),
        f"Classes are picked at {threshold}." * bool(threshold),
        *decision_sentences(result),
        *(
            f"{entry.level:.0%} intervals held {percent(entry.covered)} of {count(entry.rows, 'val row')}."
            for entry in (result[COVERAGE] or () if len(heads) == 1 else ())
        ),
        f"The verdict is {result.verdict}." * bool(result.verdict),
    ]


def _findings(result: RunResult) -> list[str]:
    grave = list(
        dict.fromkeys(
            f"{LEVEL_LABELS[f.level]}: {finding_summary(f)}" for f in result.findings if f.level != "info"
        )
    )
    lesser = dict.fromkeys(found.check for found in result.findings if found.level == "info")
    audited = result[ASSOCIATIONS] is not None
    return [
        *grave[:MAX_FINDINGS],
        f"There are {len(grave) - MAX_FINDINGS} more." * (len(grave) > MAX_FINDINGS),
        f"For information: {listing(lesser)}." * bool(lesser),
        "No check found a reason to distrust the scores." * (audited and not grave),
        "The run was not audited for leaks." * (not audited),
        "The run itself has the full messages, which may quote rows." * bool(result.findings),
    ]


def _unseen_newest(result: RunResult) -> list[str]:
    time = result.config.dataset.time
    if result.learned_from_test_rows or not (result.rows.test and result.split.time_ordered):
        return []
    column = f" in {time!r}" if time else ""
    return [
        f"This model is not final: {count(result.rows.test, 'row')} went to its test set, so it may be "
        f"out of date{column}. basefit finalize fits on every row."
    ]


def _limits(result: RunResult, contents: ExportContents) -> list[str]:
    config, train, added = result.config, result.split.make_up["train"], result.added_classes
    slices = worst.slices if (worst := result[WORST_SLICES]) else ()
    worse = dict.fromkeys(entry.column for entry in slices if entry.worse)
    if config.dataset.segment and any(segment.worse for segment in (result[SEGMENTS] or ())):
        worse[config.dataset.segment] = None
    usual = train.mean is not None and len(result.heads) == 1
    return [
        *_unseen_newest(result),
        *contents.edits,
        f"It does worse on some values of {listing(worse, 4)}." * bool(worse),
        f"Only the final fit saw {listing(added)}, so no score covers that." * bool(added),
        f"In training, the target's mean was {figure(train.mean)} and its sd {figure(train.sd)}." * usual,
        "No test score confirms val." * (not result.test_opened),
        "The scores hold if each of these columns is known at prediction time. basefit evaluate checks the "
        "run on newly labelled rows.",
        "The scores say nothing of the rows that dataset.query left out." * bool(config.dataset.query),
        f"It is made for rows with {contents.scope}." * bool(contents.scope),
        f"It holds no history. Give it at least the last {count(contents.history, 'step')} of each series."
        * bool(contents.history),
        "Give it all the history that you have: each series' scale, trend and season are taken from all of "
        "it, so a shorter history gives another forecast." * contents.whole_history,
        *(f"For keys that the copy lacks, put a newer file at {LOOKUP}/{name}." for name in contents.lookups),
        f"It runs the code in {CODE}/: {listing(contents.code, 4)}. Files that it opens were not copied."
        * bool(contents.code),
    ]


def _use(result: RunResult, contents: ExportContents) -> str:
    flags = " --proba" * bool(result.heads[0].classes) + f" --interval {SHOWN_LEVEL}" * contents.intervals
    return (
        f"Install `{REQUIREMENTS}`, then run `basefit predict FOLDER rows.csv -o predictions.csv{flags}`, or "
        'call `mlflow.pyfunc.load_model("FOLDER")`. Loading runs code, so load only a folder that you trust.'
    )


def _bullets(texts: list[str]) -> str:
    return "\n".join(f"- {escaped(text)}" for text in texts if text)
