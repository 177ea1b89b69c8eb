"""A run's summary as labelled lines: the core's, and those of each feature's section."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from basefit.errors import count, figure, listing
from basefit.findings import Finding
from basefit.runs.final_run import FITTED_ON_TEST
from basefit.runs.folder import RunFolder
from basefit.runs.result import Bounds, HeadScores, MetricScores, RunResult
from basefit.runs.test_set.ledger import count_looks, final_entries, keys_of
from basefit.views import finalized
from basefit.views.section import SECTIONS, Line, Slot
from basefit.views.wording import brief_listing, direction, labelled_interval, percent, score, shortened

LEVEL_LABELS = {"error": "ERROR", "warning": "Warning", "info": "Info"}
STRATA_HEADER = ("overall", "train", "val", "test", "random")


class ScoreText(NamedTuple):
    """A score as it is shown, with its interval or gap."""

    value: str
    detail: str


class Trust(NamedTuple):
    """How far a run's score can be trusted."""

    level: Literal["error", "warning", "unaudited", "sound"]
    text: str


def as_of_now(folder: RunFolder) -> RunResult:
    """The stored result. While it is sealed, it also has the looks and final fits that came after it."""
    result = folder.finished
    if result.test_opened or result.learned_from_test_rows or not result.rows.test:
        return result
    outputs, keys = folder.outputs, keys_of(result.table.target_hash, result.table.hash)
    looks = max(result.test_looks, count_looks(outputs, *keys))
    fitted_on = (FITTED_ON_TEST,) * bool(final_entries(outputs, *keys))
    return replace(result, test_looks=looks, notes=(*result.notes, *fitted_on))


def summary_lines(result: RunResult, full: bool) -> list[Line]:
    """The lines of `basefit show`, in order."""
    below = _lines_below_score(result, full)
    if not (full or result.has_own_scores):
        below = [line for line in below if line.slot not in (Slot.TEST, Slot.VERDICT)]
    test = Line("Test", result.score_label(" ".join(figures(result)["test"])))
    return [
        *final_lines(result),
        *setting(result, full),
        *_strata(result, full),
        *finding_lines(result.findings),
        *_scores(result, full),
        *(line for line in below if line.slot < Slot.TEST),
        *([test] if result.test_opened else []),
        *(line for line in below if line.slot >= Slot.TEST),
    ]


def conclusions(result: RunResult) -> list[Line]:
    """The lines that a report and a notebook show below the scores."""
    return [line for line in _lines_below_score(result, full=False) if line.slot >= Slot.TEST]


def final_lines(result: RunResult) -> list[Line]:
    """The lines that open a final run's summary."""
    return [Line("Final", text) for text in finalized.sentences(result)]


def setting(result: RunResult, full: bool = False) -> list[Line]:
    """The lines on how the table was read and split."""
    rows, kinds = result.rows, Counter(result.features.used.values())
    used = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    if full:
        used = "; ".join(
            f"{k}: {', '.join(n for n, kind in result.features.used.items() if kind == k)}" for k in kinds
        )
    if left_out := [f"{name} ({why})" for name, why in result.features.excluded.items()]:
        used += f". Left out: {brief_listing(left_out, 4, full)}"
    sealed = "" if result.test_opened else f" ({_unopened(result)}{_earlier_looks(result)})"
    test = f"{rows.test:,} test{sealed}" if rows.test else "no test"
    return [
        Line(
            "Data", f"{result.table.source}, {count(rows.total, 'row')} -> {targets(result)} ({task(result)})"
        ),
        Line("Features", used),
        Line("Split", f"{result.split.description}; {rows.train:,} train, {rows.val:,} val, {test}"),
        *(Line("Note", note) for note in result.all_notes),
    ]


def targets(result: RunResult) -> str:
    """The names of the target columns."""
    return listing(dict.fromkeys(shortened(head.column, 60) for head in result.heads), 4)


def task(result: RunResult) -> str:
    """The kind of task, with a binary target's positive class."""
    named = result.positive is not None and len(result.heads) == 1
    return f"{result.task}, positive class {result.positive}" if named else result.task


def head_name(result: RunResult, head: HeadScores) -> str:
    """An output's or a step's name as the user sees it."""
    return result.kind.head_label(result.config, head.name)


def head_scores(result: RunResult, full: bool) -> str:
    """The val score of each output or step."""
    scores = (f"{shortened(head_name(result, head), 40)}: {figure(head.val)}" for head in result.heads)
    return brief_listing(scores, 8, full)


def finding_lines(findings: Iterable[Finding]) -> list[Line]:
    """A line for each finding, labelled with its level."""
    return [Line(LEVEL_LABELS[found.level], f"{found.check}: {found.message}") for found in findings]


def if_fixed(finding: Finding) -> str:
    """The score that a finding's fix gives, as the words before that fix; empty if it was not measured."""
    about = "about " * finding.estimated
    return "" if finding.score_if_fixed is None else f"val {about}{figure(finding.score_if_fixed)} with"


def trust(result: RunResult) -> Trust:
    """Whether the score can be trusted. Without a finding, it is sound only if a section vouches for it."""
    levels = Counter(finding.level for finding in result.findings)
    if levels["error"]:
        return Trust("error", "✕ Do not trust this score.")
    if warnings := levels["warning"]:
        these = "this warning" if warnings == 1 else "these warnings"
        return Trust("warning", f"! Settle {these} before you trust this score.")
    if not any(section.vouches_for_score(result) for section in SECTIONS.entries):
        return Trust("unaudited", "? This run was not audited for leaks. evaluation=standard does that.")
    holds = "It holds if every feature is known at prediction time."
    return Trust("sound", f"✓ No check found a reason to distrust this score. {holds}")


def figures(result: RunResult) -> dict[str, ScoreText]:
    """The val, dummy, train and test scores as text, by those names."""
    scores, gaps = result.scores, result.gaps
    val = ScoreText(figure(scores.val), _bracketed(result.interval))
    if scores.val_corrected is not None:
        val = ScoreText(figure(scores.val_corrected), f"corrected for tuning; raw val {' '.join(val)}")
    test = ScoreText(
        _unopened(result) if result.rows.test else "none",
        count(result.rows.test, "row") + _earlier_looks(result),
    )
    if result.test_opened:
        gap = f"val-test gap {figure(gaps.val_test)}, look {result.test_looks}"
        test = ScoreText(figure(scores.test), f"{_bracketed(result.test_interval)}, {gap}")
    return {
        "val": val,
        "dummy": ScoreText(figure(scores.dummy), direction(result.greater_is_better)),
        "train": ScoreText(score(scores.train), f"gap {score(gaps.train_val)}"),
        "test": test,
    }


def strata_rows(result: RunResult) -> list[tuple[str, ...]]:
    """The rows under `STRATA_HEADER`, each led by its stratum."""
    return [
        (
            str(shares.stratum),
            *map(percent, (shares.overall, shares.train, shares.val, shares.test, shares.random)),
        )
        for shares in result.split.strata
    ]


def _lines_below_score(result: RunResult, full: bool) -> list[Line]:
    of_features = (line for section in SECTIONS.entries for line in section.lines(result, full))
    return sorted([*_core_lines(result, full), *of_features], key=lambda line: line.slot)


def _core_lines(result: RunResult, full: bool) -> Iterator[Line]:
    if len(result.heads) > 1 and not result.kind.needs_history:
        yield Line("Outputs", head_scores(result, full), Slot.BREAKDOWN)
    if strongest := (result.importance or ())[: 20 if full else 4]:
        shares = (f"{shortened(column.feature, 50)} {column.importance or 0:.0%}" for column in strongest)
        yield Line("Top", listing(shares, len(strongest)), Slot.DETAIL)
    if (defined := result.folds_defined) < (folds := len(result.folds)):
        yield Line("Folds", f"undefined in {folds - defined}: the mean covers {defined} of {folds} folds")


def _strata(result: RunResult, full: bool) -> list[Line]:
    if not result.split.strata or not (full or result.config.splitter.stratify is not True):
        return []
    rows = [("", *STRATA_HEADER), *strata_rows(result)[: None if full else 6]]
    shown = (
        f"{shortened(name, 23):<24}" + "".join(f"{share:>9}" for share in shares) for name, *shares in rows
    )
    return [Line("Strata", "\n".join(shown))]


def _scores(result: RunResult, full: bool) -> list[Line]:
    texts, better = figures(result), "" if result.greater_is_better else f" ({direction(False)})"
    shown = [f"{result.model}, {result.metric}{better}: {result.score_label('val')} {' '.join(texts['val'])}"]
    shown += [
        f"{if_fixed(f)} {shlex.join(f.fix)}" for f in result.findings if if_fixed(f) and f.level != "info"
    ]
    details = {
        f"train {', '.join(texts['train'])}": result.scores.train is not None,
        f"dummy {texts['dummy'].value}": True,
        f"fold sd {figure(result.spread.val)}": result.spread.val is not None,
    }
    phrases = [text for text, is_known in details.items() if is_known]
    phrases += [text for section in SECTIONS.entries for text in section.score_details(result, full)]
    shown.append(", ".join(phrases))
    if asked := [name for name in result.metrics if full or name in result.config.evaluation.metrics]:
        shown.append(", ".join(_metric(name, result.metrics[name], len(result.folds)) for name in asked))
    return [Line("Score", text) for text in dict.fromkeys(shown)]


def _unopened(result: RunResult) -> str:
    return "not scored" if result.learned_from_test_rows else "sealed"


def _earlier_looks(result: RunResult) -> str:
    return f"; {count(result.test_looks, 'earlier look')}" if result.test_looks and result.rows.test else ""


def _bracketed(ends: Bounds | None) -> str:
    return f"[{labelled_interval(ends)}]"


def _metric(name: str, scores: MetricScores, folds: int) -> str:
    partly = f" ({scores.folds_defined} of {folds} folds)" if 0 < scores.folds_defined < folds else ""
    return f"{name} {figure(scores.val)}{partly}" + (
        "" if scores.test is None else f" (test {figure(scores.test)})"
    )
