"""What `basefit evaluate` found, in words."""

from collections.abc import Sequence

from basefit.decisions import threshold_in_use
from basefit.errors import count, figure
from basefit.monitoring.drift import MIN_COMPARED
from basefit.monitoring.result import (
    BlanketRule,
    ColumnDrift,
    DecisionScore,
    MonitoringResult,
    MovedShare,
    OutlierRow,
)
from basefit.runs.result import RunResult
from basefit.views.wording import direction, labelled_interval, shortened

MAX_COLUMNS = 10
# A column is named as a likely cause from this importance up.
MIN_SUSPECT_IMPORTANCE = 0.1


def evaluation_lines(found: MonitoringResult, result: RunResult) -> list[tuple[str, str]]:
    """The lines to print, each with its heading, which is blank where a line goes on from the one before."""
    lines = [("Run", f"{found.run} ({result.model})"), ("Rows", _rows(found, result))]
    if found.test_looks:
        had = f"The test set has had {count(found.test_looks, 'look')}."
        lines.append(("", f"Labelled sealed rows are a look, which the ledger records. {had}"))
    if found.score is not None:
        whose = result.score_label("val")
        score = f"{found.metric} {figure(found.score)} ({labelled_interval(found.interval)})"
        val = f"beside {whose} {figure(found.val)} ({labelled_interval(found.val_interval)})"
        parts = (f"{score}, {val}", direction(found.greater_is_better), threshold_in_use(result, False))
        lines.append(("Score", "; ".join(filter(None, parts)) + "."))
    lines += _headed("Decision", [_decision(rate) for rate in found.decision])
    lines.append(("Verdict", verdict(found, result)))
    lines += [("Goal", goal_in_words(found))] if found.meets_goal is not None else []
    lines += _headed("Baseline", [_baseline(rule) for rule in found.beaten_by])
    lines += _headed("Errors", _outlier_lines(found))
    lines += _headed("Target", [_column(drift) for drift in found.target_drift])
    lines += _headed("Drift", _drift(found))
    return lines + _headed("Next", _next_step(found, result))


def verdict(found: MonitoringResult, result: RunResult) -> str:
    if found.relation is None:
        return f"none, since {why_unjudged(found, result)}."
    if fallen := next((rule for rule in found.beaten_by if rule.lost_on_val), None):
        return f"worse. The model beat {fallen.name} on val, and now loses to it."
    if broken := next((rate for rate in found.decision if rate.worse), None):
        missed = "is clearly higher than on val" if broken.limit is None else "clearly misses its limit"
        return f"worse. The {_rate(broken)} {missed}."
    assert None not in (found.gap, found.noise, found.val, found.score)
    gap, noise, score = float(found.gap or 0), float(found.noise or 0), found.score_of_new_groups
    whose = "The score" if score is None else f"On new groups the score is {figure(score)}, which"
    plain = (1 if found.greater_is_better else -1) * (
        (found.val or 0) - ((found.score or 0) if score is None else score)
    )
    text = f"{found.relation}. {whose} is {_by(plain)} than val"
    if found.relation == "same" and found.known_group_rows and -gap > noise:
        return f"{text}, as it may be on groups that the run learned from."
    if (abs(plain) > noise, plain > 0) != (abs(gap) > noise, gap > 0):
        # The plain difference would seem to say otherwise.
        tuned = ", without the luck of tuning" * (
            result.scores.val_corrected is not None and found.metric == result.metric
        )
        text += f". Row for row{tuned}, the models that val scored do {_by(gap)}"
    text += f", {'beyond' if abs(gap) > noise else 'within'} the noise of both ({figure(noise)})."
    if found.relation != "same" and abs(gap) <= noise:
        text += f" But the typical row has clearly {'more' if gap > 0 else 'less'} error."
    return text


def goal_in_words(found: MonitoringResult) -> str:
    low, high = found.interval or (None, None)
    close = low is not None and high is not None and found.goal is not None and low <= found.goal <= high
    verb = "meets" if found.meets_goal else "misses"
    text = f"{found.metric} {figure(found.score)} {verb} the goal of {found.goal:g}"
    return text + (", which lies within its interval." if close else ".")


def why_unjudged(found: MonitoringResult, result: RunResult) -> str:
    if found.unlabelled_rows == found.rows:
        return f"no row has a label in {', '.join(map(repr, result.config.target_columns))}"
    if not found.scored_rows:
        return "the run has already seen every labelled row"
    if found.score is None:
        return f"{found.metric} is undefined on the {count(found.scored_rows, 'row')} scored"
    if found.noise is not None:
        return f"even the worst possible score would be within the noise ({figure(found.noise)})"
    dataset = result.config.dataset
    if name := dataset.group or dataset.time:
        return f"val has too few values of {name!r} to show how far the score differs between them by chance"
    return "the noise cannot be measured on so few rows"


def _baseline(rule: BlanketRule) -> str:
    scores = f"{rule.metric} {figure(rule.score)}, against the model's {figure(rule.model_score)}"
    return f"{rule.name.capitalize()} does better on these rows: {scores}."


def _rate(rate: DecisionScore) -> str:
    return "share acted on" if rate.name == "top" else rate.name


def _decision(rate: DecisionScore) -> str:
    limit = "" if rate.limit is None else f"; the limit is {rate.limit:g}"
    score = f"{figure(rate.score)} ({labelled_interval(rate.interval)})"
    return f"{_rate(rate)} {score}, beside val {figure(rate.val)}{limit}."


def _outlier_lines(found: MonitoringResult) -> list[str]:
    if not found.outlier_rows:
        return []
    first = (
        f"The error is far beyond any in val in {count(found.outlier_rows, 'row')}. "
        f"The other rows have {found.metric} {figure(found.score_without_outliers)}."
    )
    return [first, *map(_outlier, found.outliers)]


def _outlier(outlier: OutlierRow) -> str:
    keys = ", ".join(
        f"{shortened(name, 20)} {shortened(value, 30)!r}" for name, value in outlier.keys.items()
    )
    where = f"Row {outlier.row:,}" + f" ({keys})" * bool(keys)
    return f"{where} is {figure(outlier.actual)}, and was predicted as {figure(outlier.predicted)}."


def _by(gap: float) -> str:
    return f"{figure(abs(gap))} {'worse' if gap > 0 else 'better'}" if gap else "no worse"


def _headed(heading: str, lines: Sequence[str]) -> list[tuple[str, str]]:
    return [("" if place else heading, line) for place, line in enumerate(lines)]


def _rows(found: MonitoringResult, result: RunResult) -> str:
    parts = [f"{found.scored_rows:,} of {found.rows:,} scored"]
    parts += [f"{found.unlabelled_rows:,} with no label"] * bool(found.unlabelled_rows)
    sealed = f" ({found.sealed_rows:,} of them sealed)" * bool(
        found.sealed_rows and not result.learned_from_test_rows
    )
    parts.append(f"{found.seen_rows:,} seen before{sealed}" if found.seen_rows else "none seen before")
    return "; ".join(parts) + "."


def _drift(found: MonitoringResult) -> list[str]:
    if found.drift_rows < MIN_COMPARED:
        return [f"It takes {MIN_COMPARED} rows that the run has not seen to tell."]
    lines = [_column(drift) for drift in found.drift[:MAX_COLUMNS]]
    if more := len(found.drift[MAX_COLUMNS:]):
        lines.append(f"And {more:,} more that matter less, which --json lists.")
    return lines or ["No feature has clearly moved."]


def _column(drift: ColumnDrift) -> str:
    matters = "" if drift.importance is None else f" (importance {drift.importance:.2f})"
    return f"{shortened(drift.column, 40)}{matters}: {'; '.join(map(_change, drift.changes))}"


def _change(share: MovedShare) -> str:
    value = f"{share.value:,.6g}" if isinstance(share.value, float) else repr(shortened(str(share.value), 30))
    what = {
        "blank": "blank",
        "new": f"of a new category, such as {value}",
        "equal": value,
        "above": f"above {value}",
        "longer": f"longer than {value} characters",
    }[share.kind]
    digits = 0 if abs(share.now - share.before) >= 0.05 else 1
    before = "expected" if share.kind == "new" else "before"
    return f"{share.now:.{digits}%} are {what} ({share.before:.{digits}%} {before})"


def _next_step(found: MonitoringResult, result: RunResult) -> list[str]:
    suspect = next(
        (drift.column for drift in found.drift if (drift.importance or 0) >= MIN_SUSPECT_IMPORTANCE), None
    )
    check = f"Check that {suspect!r} is still recorded as it was."
    if found.relation != "worse":
        return [f"{check} The model leans on it."] if suspect else []
    cause = check if suspect else "No feature that matters has moved, so check how the labels are recorded."
    if found.target_drift and not suspect:
        cause = f"Check that {found.target_drift[0].column!r} is still recorded as it was."
    if found.outlier_rows and not suspect:
        cause = "Look in those rows for a slip, or a code such as 9999 that stands for a blank."
    return [f"{cause} If the change is real, run again on a table with these rows."]
