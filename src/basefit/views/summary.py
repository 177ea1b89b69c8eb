"""A run's summary as labelled lines. One that is added to `conclusions` shows in every output."""

import shlex
from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from basefit.audit.result import ASSOCIATIONS, AUDIT_SKIPPED
from basefit.decisions.views import decision
from basefit.diagnosis.result import (
    BIAS_VARIANCE,
    DIAGNOSIS,
    LEARNING_CURVE,
    PERMUTATION_IMPORTANCE,
    TEST_GAP,
)
from basefit.diagnosis.views.advice import advice
from basefit.errors import count, figure, listing
from basefit.explain.result import SEGMENTS, WORST_SLICES, SliceTable
from basefit.explain.slices import wording as slices
from basefit.findings import Finding
from basefit.forecasting.result import FORECAST_SCORES
from basefit.forecasting.views import wording as forecast
from basefit.runs.folder import RunFolder
from basefit.runs.result import Bounds, HeadScores, MetricScores, RunResult, Score
from basefit.runs.test_set.ledger import count_looks, final_entries, keys_of
from basefit.tuning.result import TUNING
from basefit.views import finalized
from basefit.views.notes import run_notes
from basefit.views.wording import direction, interval, percent, score, shortened

LEVEL_LABELS = {"error": "ERROR", "warning": "Warning", "info": "Info"}
STRATA_HEADER = ("overall", "train", "val", "test", "random")
EVERYTHING = 10**9
# The conclusions that still matter once a model is chosen. `--full` has a final run's others.
IN_USE = ("Folds", "Naive", "Series", "Decision", "Tuned")


class Line(NamedTuple):
    label: str
    text: str


class Figure(NamedTuple):
    value: str
    detail: str


def as_of_now(folder: RunFolder) -> RunResult:
    """A sealed run with the looks and final fits that there have been since it was made."""
    result = folder.finished
    if result.test_opened or result.final or not result.rows.test:
        return result
    outputs, keys = folder.outputs, keys_of(result.table.target_hash, result.table.hash)
    looks = max(result.test_looks, count_looks(outputs, *keys))
    fitted_on = (finalized.FITTED_ON_TEST,) * bool(final_entries(outputs, *keys))
    return replace(result, test_looks=looks, notes=(*result.notes, *fitted_on))


def summary_lines(result: RunResult, full: bool) -> list[Line]:
    return [
        *final_lines(result),
        *setting(result, full),
        *_strata(result, full),
        *finding_lines(result.findings),
        *_scores(result, full),
        *_breakdowns(result, full),
        *([Line("Test", _whose(result) + " ".join(figures(result)["test"]))] if result.test_opened else []),
        *(line for line in conclusions(result, full) if full or not result.final or line.label in IN_USE),
    ]


def final_lines(result: RunResult) -> list[Line]:
    return [Line("Final", text) for text in finalized.sentences(result)]


def setting(result: RunResult, full: bool = False) -> list[Line]:
    """How the table was understood and split."""
    rows, kinds = result.rows, Counter(result.features.used.values())
    used = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    if full:
        used = "; ".join(
            f"{k}: {', '.join(n for n, own in result.features.used.items() if own == k)}" for k in kinds
        )
    if left_out := [f"{name} ({why})" for name, why in result.features.excluded.items()]:
        used += f". Left out: {listing(left_out, EVERYTHING if full else 4)}"
    sealed = "" if result.test_opened else f" ({_unopened(result)}{_earlier_looks(result)})"
    test = f"{rows.test:,} test{sealed}" if rows.test else "no test"
    return [
        Line(
            "Data", f"{result.table.source}, {count(rows.total, 'row')} -> {targets(result)} ({task(result)})"
        ),
        Line("Features", used),
        Line("Split", f"{result.split.description}; {rows.train:,} train, {rows.val:,} val, {test}"),
        *(Line("Note", note) for note in run_notes(result)),
    ]


def targets(result: RunResult) -> str:
    return listing(dict.fromkeys(shortened(head.column, 60) for head in result.heads), 4)


def task(result: RunResult) -> str:
    named = result.positive is not None and len(result.heads) == 1
    return f"{result.task}, positive class {result.positive}" if named else result.task


def head_name(result: RunResult, head: HeadScores) -> str:
    """A forecast's step goes by its distance from the newest value that is known."""
    return f"{result.config.target.horizon + int(head.name) - 1} ahead" if result.is_forecast else head.name


def step_names(result: RunResult) -> list[str]:
    return [head_name(result, head) for head in result.heads]


def finding_lines(findings: Iterable[Finding]) -> list[Line]:
    return [Line(LEVEL_LABELS[found.level], f"{found.check}: {found.message}") for found in findings]


def if_fixed(finding: Finding) -> str:
    """The score that a finding's fix gives."""
    about = "about " * finding.estimated
    return "" if finding.score_if_fixed is None else f"val {about}{figure(finding.score_if_fixed)} with"


def trust(result: RunResult) -> Line:
    """How far the score can be trusted, labelled with the gravest finding's level."""
    levels = Counter(finding.level for finding in result.findings)
    if levels["error"]:
        return Line("error", "✕ Do not trust this score.")
    if warnings := levels["warning"]:
        these = "this warning" if warnings == 1 else "these warnings"
        return Line("warning", f"! Settle {these} before you trust this score.")
    if result[ASSOCIATIONS] is None:
        return Line("unaudited", "? This run was not audited for leaks. evaluation=standard does that.")
    holds = "It holds if every feature is known at prediction time."
    return Line("sound", f"✓ No check found a reason to distrust this score. {holds}")


def figures(result: RunResult) -> dict[str, Figure]:
    scores, gaps = result.scores, result.gaps
    val = Figure(figure(scores.val), _bracketed(result.interval))
    if scores.val_corrected is not None:
        val = Figure(figure(scores.val_corrected), f"corrected for tuning; raw val {' '.join(val)}")
    test = Figure(
        _unopened(result) if result.rows.test else "none",
        count(result.rows.test, "row") + _earlier_looks(result),
    )
    if result.test_opened:
        gap = f"val-test gap {figure(gaps.val_test)}, look {result.test_looks}"
        test = Figure(figure(scores.test), f"{_bracketed(result.test_interval)}, {gap}")
    return {
        "val": val,
        "dummy": Figure(figure(scores.dummy), direction(result.greater_is_better)),
        "train": Figure(score(scores.train), f"gap {score(gaps.train_val)}"),
        "test": test,
    }


def strata_rows(result: RunResult) -> list[tuple[str, ...]]:
    return [
        (str(own.stratum), *map(percent, (own.overall, own.train, own.val, own.test, own.random)))
        for own in result.split.strata
    ]


def naive_scores(result: RunResult) -> dict[str, Score]:
    """A forecast's naive rivals by name, over all steps. Runs that predate these know only the dummy."""
    if not (names := result.heads[0].naive):
        named = (result.model_details or {}).get("naive") or ["the better naive forecast"]
        return {" or ".join(named): result.scores.dummy} if result.is_forecast else {}
    steps = {name: [(head.naive or {}).get(name) for head in result.heads] for name in names}
    return {name: None if None in own else fmean(v or 0 for v in own) for name, own in steps.items()}


def conclusions(result: RunResult, full: bool = False) -> list[Line]:
    lines, folds = [], len(result.folds)
    if gap := result[TEST_GAP]:
        lines.append(Line("Test", gap.explanation))
    if result.folds_defined < folds:
        covered = f"the mean covers {result.folds_defined} of {folds} folds"
        lines.append(Line("Folds", f"undefined in {folds - result.folds_defined}: {covered}"))
    if naive := naive_scores(result):
        lines.append(Line("Naive", _named_scores(naive)))
    lines += [Line("Naive", text) for text in forecast.against_naive(result)]
    if by_series := result[FORECAST_SCORES]:
        lines += [Line("Series", text) for text in forecast.by_series(by_series, full)]
    lines += [Line("Decision", text) for text in decision.sentences(result)]
    if tuning := result[TUNING]:
        gain = f"gain {figure(tuning.gain)} over the defaults: {shlex.join(tuning.overrides)}"
        lines.append(Line("Tuned", gain if tuning.overrides else "no trial beat the defaults"))
    if diagnosis := result[DIAGNOSIS]:
        unsound = any(finding.level == "error" for finding in result.findings)
        caution = " (provisional)" * diagnosis.provisional + ", but mend the error first" * unsound
        lines.append(Line("Verdict", f"{result.verdict}{caution}. {diagnosis.explanation}"))
        if len(diagnosis.headroom) > 1:
            lines.append(Line("Headroom", _named_scores(diagnosis.headroom)))
        if not unsound and not result.final:
            lines += [Line("Try", text) for text in advice(result, diagnosis, full)]
    studies = (result[LEARNING_CURVE], result[BIAS_VARIANCE], result[PERMUTATION_IMPORTANCE])
    return lines + [Line("Thorough", study.summary) for study in studies if study]


def slice_tables(found: SliceTable) -> tuple[str, list[slices.Rows], list[str]]:
    """An opening sentence, the tables that have rows, and the closing lines."""
    tables = [rows for rows in (slices.score_rows(found), slices.rate_rows(found)) if rows[1:]]
    return slices.heading(found), tables, slices.conclusion(found)


def _strata(result: RunResult, full: bool) -> list[Line]:
    if not result.split.strata or not (full or result.config.splitter.stratify is not True):
        return []
    rows = [("", *STRATA_HEADER), *strata_rows(result)[: EVERYTHING if full else 6]]
    shown = (f"{shortened(name, 23):<24}" + "".join(f"{own:>9}" for own in shares) for name, *shares in rows)
    return [Line("Strata", "\n".join(shown))]


def _scores(result: RunResult, full: bool) -> list[Line]:
    own, better = figures(result), "" if result.greater_is_better else f" ({direction(False)})"
    shown = [f"{result.model}, {result.metric}{better}: {_whose(result)}val {' '.join(own['val'])}"]
    shown += [
        f"{if_fixed(f)} {shlex.join(f.fix)}" for f in result.findings if if_fixed(f) and f.level != "info"
    ]
    details = {
        f"train {', '.join(own['train'])}": result.scores.train is not None,
        f"dummy {own['dummy'].value}": True,
        f"fold sd {figure(result.spread.val)}": result.spread.val is not None,
        decision.cut(result, full): True,
    }
    shown.append(", ".join(text for text, known in details.items() if text and known))
    if asked := [name for name in result.metrics if full or name in result.config.evaluation.metrics]:
        shown.append(", ".join(_metric(name, result.metrics[name], len(result.folds)) for name in asked))
    return [Line("Score", text) for text in dict.fromkeys(shown)]


def _breakdowns(result: RunResult, full: bool) -> list[Line]:
    heads = result.heads if len(result.heads) > 1 and not result[FORECAST_SCORES] else ()
    strongest = (result.importance or ())[: 20 if full else 4]
    parts = {
        "Steps" if result.is_forecast else "Outputs": [
            f"{shortened(head_name(result, head), 40)}: {figure(head.val)}" for head in heads
        ],
        "Segments": [
            f"{shortened(own.segment, 30)}: {figure(own.val)} ({count(own.rows, 'row')}"
            f"{', worse' * bool(own.worse)})"
            for own in (result[SEGMENTS] or ())
        ],
        "Top": [f"{shortened(own.feature, 50)} {own.importance or 0:.0%}" for own in strongest],
    }
    lines = [Line(label, listing(each, EVERYTHING if full else 8)) for label, each in parts.items() if each]
    lines[:0] = (Line("Steps", text) for text in forecast.by_step(result, step_names(result), full))
    if worst := slices.notable(result[WORST_SLICES]):
        lines.append(Line("Worst", worst))
    return lines + [
        Line("Skipped", f"{name}: {why}") for name, why in (result[AUDIT_SKIPPED] or {}).items() if full
    ]


def _whose(result: RunResult) -> str:
    return "the parent's " if result.final else ""


def _unopened(result: RunResult) -> str:
    return "not scored" if result.final else "sealed"


def _earlier_looks(result: RunResult) -> str:
    return f"; {count(result.test_looks, 'earlier look')}" if result.test_looks and result.rows.test else ""


def _bracketed(ends: Bounds | None) -> str:
    return f"[{'95%: ' if ends and None not in ends else ''}{interval(ends)}]"


def _named_scores(scores: dict[str, Score]) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())


def _metric(name: str, own: MetricScores, folds: int) -> str:
    partly = f" ({own.folds_defined} of {folds} folds)" if 0 < own.folds_defined < folds else ""
    return f"{name} {figure(own.val)}{partly}" + ("" if own.test is None else f" (test {figure(own.test)})")
