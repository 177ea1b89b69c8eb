"""A comparison's columns and sentences."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from basefit.comparison.contrasts import EQUIVALENCE_MARGIN, TOLERANCE
from basefit.comparison.result import (
    Ablation,
    Comparison,
    Diff,
    RankedRun,
    RankedTable,
    RecommendationBasis,
    ScoreDifference,
)
from basefit.comparison.views.validation_curve import curve_remarks, zone_of
from basefit.config.words import command
from basefit.decisions import far_off
from basefit.errors import count, duration, figure, listing
from basefit.evaluation.costs import COST
from basefit.runs.next_step import finalize_step, open_test_step
from basefit.runs.result import Bounds, Score
from basefit.views.wording import commit, direction, interval

# Where a metric's range may end, and so where an interval may be cut off.
RANGE_ENDS = (-1, 0, 1)
STANDINGS = {
    "worse": "B is worse than A",
    "better": "B is better than A",
    "as_good": f"A and B tie, and B is as good, within {EQUIVALENCE_MARGIN:.0%} of A's error",
    "too_close": "A and B are too close to call on these rows",
    "unknown": "The noise cannot be measured",
}
EFFECTS = {
    "helps": "helps",
    "hurts": "hurts",
    "little": "adds little",
    "too_close": "too close to call",
    "unknown": "unknown",
}
MOVED_TEST_ROWS = (
    "The rows are the same, but other columns gave them another test set, as when a new column tells "
    "exact copies apart. To keep the test rows, read one table, and change its columns with "
    "dataset.derive, dataset.join, dataset.prepare or dataset.without."
)


class Column(NamedTuple):
    """A column of a ranking, with the function that gives each run's cell."""

    name: str
    cell: Callable[[RankedRun, RankedTable], str]
    is_number: bool = True
    in_terminal: bool = True


class Listing(NamedTuple):
    """A titled table below the rankings."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]


def brief(value: Score, scale: Score = 1.0) -> str:
    """A number with three decimals beside a score of ordinary size, and else with as many as it takes."""
    if value is None:
        return "-"
    if abs(value) < TOLERANCE * abs(scale or 0):  # left by rounding
        return figure(0.0)
    if 0 < abs(value) < 0.01 <= abs(scale or 0):
        return f"{value:.3f}" if abs(value) >= 0.0005 else f"{value:.0e}"
    return figure(value)


def plus_minus(value: Score, ends: Bounds, scale: Score = 1.0) -> str:
    """A value ± the longer side of its interval."""
    low, high = ends
    if value is None or low is None or high is None:
        return brief(value, scale)
    return f"{brief(value, scale)}±{brief(max(value - low, high - value), scale)}"


def _val(run: RankedRun, _: RankedTable) -> str:
    """The score ± its noise; or with both ends, where ± would pass an end of the metric's range."""
    (low, high), val = run.interval, run.val
    shown = brief(val, val) if run.val_corrected is None else f"*{brief(run.val_corrected, val)}"
    if val is None or low is None or high is None:
        return shown
    half = max(val - low, high - val)
    if any(val - half + TOLERANCE < end <= low or high <= end < val + half - TOLERANCE for end in RANGE_ENDS):
        ends = (f"{end:g}" if end in RANGE_ENDS else brief(end, val) for end in (low, high))
        return f"{shown}[{','.join(ends)}]"
    return f"{shown}±{brief(half, val)}"


def _interval(run: RankedRun, _: RankedTable) -> str:
    return f"raw {figure(run.val)}: " * (run.val_corrected is not None) + interval(run.interval)


def _behind(lead: ScoreDifference, scale: Score) -> str:
    behind = plus_minus(lead.difference, lead.difference_interval, scale)
    return "" if lead.relation == "best" else "~" * (not lead.paired) + behind


def _standing(lead: ScoreDifference) -> str:
    return lead.standing.replace("_", " ")


def _evidence(lead: ScoreDifference) -> str:
    if lead.standing not in ("worse", "better"):
        return ""
    return " on every fold" if lead.relation == "tie" else " beyond noise"


def _verdict(run: RankedRun, table: RankedTable) -> str:
    # A run's own verdict knows nothing of the other values of a sweep, and so gives way to the curve's.
    return zone_of(run, table) or (run.verdict + "?" * run.provisional if run.verdict else "-")


def _test(run: RankedRun, table: RankedTable) -> str:
    look = f", look {table.looks[run.run]}" if run.run in table.looks and not run.averaged else ""
    return (
        "" if run.test is None else f"{figure(run.test)}, val-test gap {brief(run.val_test, run.val)}{look}"
    )


def _commit(run: RankedRun, table: RankedTable) -> str:
    git = run.git
    return commit(git) if git and any(other.git not in (None, git) for other in table.runs) else ""


COLUMNS = (
    Column("train", lambda run, _: brief(run.train, run.val)),
    Column("val", _val),
    Column("95% interval", _interval, in_terminal=False),
    Column("gap", lambda run, _: brief(run.gap, run.val)),
    Column("behind", lambda run, _: _behind(run, run.val)),
    Column("standing", lambda run, _: _standing(run), is_number=False),
    Column("verdict", _verdict, is_number=False),
    Column("fault", lambda run, _: "! " * bool(run.errors) + ", ".join(run.errors), in_terminal=False),
    Column("test", _test, in_terminal=False),
    Column("time", lambda run, _: duration(run.seconds)),
    Column("commit", _commit, is_number=False, in_terminal=False),
)


def cells(table: RankedTable, runs: Sequence[RankedRun]) -> list[dict[str, str]]:
    """Each run's row, without the columns that are empty throughout."""
    rows = [{column.name: column.cell(run, table) for column in COLUMNS} for run in runs]
    used = [column.name for column in COLUMNS if any(row[column.name] for row in rows)]
    return [{name: row[name] for name in used} for row in rows]


def leading_runs(table: RankedTable, limit: int) -> list[RankedRun]:
    """The first `limit` runs (0: all), and any other that is recommended or opened."""
    named = {table.recommended, *table.looks}
    return [run for i, run in enumerate(table.runs) if not limit or i < limit or run.run in named]


def title(table: RankedTable) -> str:
    """What a table's runs predict, and the metric that ranks them."""
    return f"{listing(table.target)} in {table.source}: {table.metric}, {direction(table.greater_is_better)}"


def apart(table: RankedTable) -> list[str]:
    """Why a table's runs cannot be ranked with those of the first table, if it is a later one."""
    return [f"Set apart from the first table: other {listing(table.apart)}."] if table.apart else []


def legend(table: RankedTable, runs: Sequence[RankedRun]) -> list[str]:
    """What the marks and words in these runs' rows mean."""
    errors = dict.fromkeys(check for run in runs for check in run.errors)
    averaged = max(len(run.averaged) for run in runs)
    marks = {
        "Intervals are 95%." + " Ties allow for the number of runs." * (len(runs) > 1): True,
        f"A tie is as good if its val error is within {table.margin:.0%} of the best's.": any(
            run.standing == "as_good" for run in runs
        ),
        f"Too close to call on these rows: over {table.margin:.0%} more error, which may be luck.": any(
            run.standing == "too_close" for run in runs
        ),
        f"! has a fault ({listing(errors)}): do not trust its score.": errors,
        "~ ran on other folds than the best, and is compared unpaired.": not all(r.paired for r in runs),
        "? is provisional: evaluation=quick has only small references, and no audit.": any(
            _verdict(run, table).endswith("?") for run in runs
        ),
        "A verdict here also counts the other runs, so it may differ from the run's own.": any(
            run.verdict != run.own_verdict and not zone_of(run, table) for run in runs
        ),
        "* was tuned: val allows for the search.": any(run.val_corrected is not None for run in runs),
        f"Lines are averages of up to {averaged} runs, named by the first.": averaged,
        "Test scores never rank a run.": any(run.test is not None for run in runs),
    }
    return [text for text, applies in marks.items() if applies]


def notes(table: RankedTable) -> list[str]:
    """The caveats on a ranking."""
    caveats, selection = table.caveats, table.selection
    lacks_costs = caveats.unsuited_metric == COST
    unsuited = "needs evaluation.costs, which these runs lack" if lacks_costs else "does not suit this target"
    sentences = {
        f"{count(caveats.unscored, 'run')} with no defined val score come last.": caveats.unscored,
        f"For {count(caveats.unmeasured, 'run')} the noise cannot be measured: "
        "their standing is unknown.": caveats.unmeasured,
        f"{count(caveats.missing_folds, 'run')} lack a score on some folds; "
        "differences use the folds in common.": caveats.missing_folds,
        "Some runs use time-ordered folds and some do not; "
        "shuffled folds tend to score higher.": caveats.mixed_time_order,
        "Tuned runs are corrected in their own metric alone, "
        "so here they may look too good.": caveats.tuned_in_other_metric,
        f"The best score is not corrected for the pick: {selection.skipped}": selection.skipped,
        f"The correction for the pick uses the best {selection.runs:,} of {selection.of:,} contenders, "
        "so it is still a little optimistic.": not selection.skipped and selection.runs < selection.of,
        f"{caveats.unsuited_metric} {unsuited}, so it keeps {table.metric}.": caveats.unsuited_metric,
        f"{table.metric} is taken at the default threshold of 0.5 in "
        f"{count(caveats.at_default_threshold, 'run')}. "
        "evaluation.threshold picks another.": caveats.at_default_threshold,
        MOVED_TEST_ROWS: caveats.test_rows_moved,
        "A column's worth is how much worse val is without it. Its reading allows for the number of columns, "
        "and its interval does not. Correlated columns can stand in for each other, so each may add little "
        "although together they matter. To see, leave them out together, as in "
        "'dataset.without=[height,weight]'.": table.ablations,
        "No run has all the columns, so each is measured against the one that is missed least. "
        "For its own worth, add [] to the values of dataset.without.": not all(
            ablation.complete for ablation in table.ablations
        ),
    }
    return [text for text, applies in sentences.items() if applies]


def worth_listing(ablation: Ablation, table: RankedTable) -> Listing:
    """The table of how much worse val is without each column."""

    def number(value: Score) -> str:
        return brief(value, ablation.val)

    rows: list[tuple[str, ...]] = [
        (
            listing(column.columns, 4),
            "~" * (not column.paired) + number(column.worth),
            "-" if None in column.interval else " to ".join(map(number, column.interval)),
            EFFECTS[column.effect],
        )
        for column in ablation.columns
    ]
    lacking = listing(ablation.without, 4)
    beyond = "" if ablation.complete else f", beyond {lacking},"
    reference = f"without {lacking}" if lacking else "with all"
    reference += f"; ! has a fault, {listing(ablation.errors)}" * bool(ablation.errors)
    heading = (
        f"What each column is worth{beyond} to {ablation.label} "
        f"({table.metric} {figure(ablation.val)} {reference})"
    )
    return Listing(heading, ("column", "worth", "95% interval", "reading"), rows)


def remarks(table: RankedTable) -> list[str]:
    """What to know before the recommendation is followed."""
    sentences, selection = [*notes(table), *curve_remarks(table)], table.selection
    if table.selection_corrected is not None and selection.runs > 1:
        sound = "" if table.leader.run == selection.run else " sound"
        sentences.append(
            f"The best{sound} val is {figure(selection.val)}; allowing for the luck of picking it "
            f"from {count(len(table.runs), 'run')}, expect {figure(table.selection_corrected)}."
        )
    return sentences


def recommendation(table: RankedTable) -> str:
    """The recommended run, and why."""
    return f"Recommended: {table.chosen.label}. {reason(table)}" if table.chosen else reason(table)


def reason(table: RankedTable) -> str:
    """Why a run is recommended, or why none is."""
    grounds, chosen = table.grounds, table.chosen
    if not grounds or not chosen:
        return "No run has a defined val score. Try another metric with --metric."
    passed_over = () if chosen.errors else table.leader.errors
    best = "best sound run" if passed_over else "best"
    if grounds.candidates == 1:
        text = "It is the only sound run." if passed_over else "It is the only run."
    else:
        text = _grounds(grounds, table, best)
    if chosen.errors:
        return f"{text} But no run is sound: mend its {listing(chosen.errors)} finding before you trust it."
    if passed_over:
        text += f" Higher scores come with a fault ({listing(passed_over)}) and are passed over."
    if grounds.miscalibrated:
        text += f" It is miscalibrated: {far_off(grounds.miscalibrated)}."
        text += " If you need its probabilities, run it with model.calibrate=true." * grounds.can_calibrate
    return text


def _grounds(grounds: RecommendationBasis, table: RankedTable, best: str) -> str:
    if grounds.leader:
        text = (
            f"It is the simplest run that is as good as the {best} ({grounds.leader}), "
            f"which leads it by {figure(grounds.lead)}, within {table.margin:.0%} of the error."
        )
    elif grounds.others == {"worse"}:
        text = f"It is the {best}, by more than noise."
    elif grounds.others <= {"worse", "unknown"}:
        text = f"It is the {best}, but the noise cannot be measured."
    elif table.validation_curve or table.pick == "best":
        # Models are ordered by simplicity, but the values of one parameter are not.
        text = f"It is the {best} on val."
    else:
        text = f"It is the {best}, and no simpler run is as good."
    if grounds.dummy_ties:
        return f"{text} But no model is shown to beat a guess."
    if grounds.undecided:
        return f"{text} The simpler {grounds.undecided} is too close to call: more rows or folds would tell."
    return text


def listings(comparison: Comparison) -> list[Listing]:
    """Every table that stands below the rankings."""
    worths = [worth_listing(ablation, table) for table in comparison.tables for ablation in table.ablations]
    return worths + overall_listings(comparison) + by_dataset_listing(comparison)


def by_dataset_listing(comparison: Comparison) -> list[Listing]:
    """The table of datasets by models, best model first, if the runs make one."""
    if not (scores := comparison.by_dataset):
        return []
    ranks = {rank.model: f"{rank.mean_rank:.2f}" for rank in comparison.mean_ranks}
    models = sorted({model for row in scores for model in row.val})
    models.sort(key=lambda model: float(ranks.get(model, "inf")))
    tables, rows = [comparison.tables[row.table] for row in scores], []
    for row, table, name in zip(scores, tables, _dataset_names(tables), strict=True):
        best = (max if table.greater_is_better else min)(row.val.values())
        texts = {model: figure(val) + "*" * (val == best) for model, val in row.val.items()}
        rows.append((name, table.metric, *(texts.get(model, "-") for model in models)))
    if ranks.keys() & set(models):
        rows.append(("mean rank", "", *(ranks.get(model, "-") for model in models)))
    lacking = "; - has no sound score" * any(len(row.val) < len(models) for row in scores)
    return [
        Listing(
            f"Val by dataset and model (* is a row's best{lacking})", ("dataset", "metric", *models), rows
        )
    ]


def _dataset_names(tables: Sequence[RankedTable]) -> list[str]:
    """The shortest names that tell the tables apart."""
    files = [Path(table.source).name for table in tables]
    sources = files if len(set(files)) == len({t.source for t in tables}) else [t.source for t in tables]
    with_targets = [f"{listing(t.target)} in {source}" for t, source in zip(tables, sources, strict=True)]
    numbered = [f"{at}. {name}" for at, name in enumerate(with_targets, 1)]
    return next(names for names in (sources, with_targets, numbered) if len(set(names)) == len(names))


def overall_listings(comparison: Comparison) -> list[Listing]:
    """The tables that belong to no one ranking: mean ranks, the baseline, and runs that are not ranked."""
    tables = []
    if (ranks := comparison.mean_ranks) and not comparison.by_dataset:
        rows: list[tuple[str, ...]] = [(f"{rank.mean_rank:.2f}", rank.model) for rank in ranks]
        tables.append(
            Listing(f"Mean rank over {count(ranks[0].tables, 'table')}", ("mean rank", "model"), rows)
        )
    if baseline := comparison.baseline:
        runs = sorted(baseline.runs, key=lambda run: run.relation != "worse")
        rows = [
            # The gate goes by the relation, so a loss that does not trip it says what it rests on.
            (
                _standing(run) + _evidence(run) * (run.relation == "tie"),
                run.run,
                f"{_behind(run, baseline.val)} behind",
            )
            for run in runs
        ]
        rows += [("not judged", run.run, f"other {listing(run.differs_in)}") for run in baseline.apart]
        heading = f"Against the baseline {baseline.run} (val {figure(baseline.val)}), with 95% intervals"
        tables.append(Listing(heading, ("standing", "run", "difference"), rows))
    if final := comparison.final:
        rows = [(r.status, r.run, r.error) for r in final]
        tables.append(Listing(f"Not ranked: {count(len(rows), 'run')}", ("status", "run", "cause"), rows))
    if unfinished := comparison.unfinished:
        rows = [
            (r.status, r.run, f"{r.error[:600]} ({shlex.join(r.overrides)[:600]})".removesuffix(" ()"))
            for r in unfinished
        ]
        tables.append(Listing(f"Unfinished: {count(len(rows), 'run')}", ("status", "run", "cause"), rows))
    return tables


def next_for(table: RankedTable) -> tuple[str, str]:
    """The next step after a ranking: why, and the command."""
    if not (run := table.chosen):
        return "See what can be run", command("run", "--help")
    if run.errors or run.external or (run.test is not None and run.verdict == "no_signal"):
        return "Look at the run", command("show", run.run)
    why, words = open_test_step(run.run) if run.test is None and table.rows.test else finalize_step(run.run)
    return why, command(*words)


def next_command(comparison: Comparison) -> str:
    """The next command, for the table with the newest run, which is what the user is working on."""
    newest = max(
        comparison.tables, key=lambda t: (bool(t.chosen), max(run.created for run in t.runs)), default=None
    )
    return next_for(newest)[1] if newest else command("run", "--help")


def standing_of_second(diff: Diff) -> str:
    """A sentence on how the second run of a diff compares with the first."""
    if not (second := diff.second):
        why = f" {MOVED_TEST_ROWS}" * diff.test_rows_moved
        return f"Their scores cannot be compared: they differ in {listing(diff.apart)}.{why}"
    side = "ahead" if (second.difference or 0) < 0 else "behind"
    lead = plus_minus(second.difference, second.difference_interval).removeprefix("-")
    method = "paired" if second.paired else "unpaired, on other folds"
    standing = STANDINGS[second.standing] + _evidence(second)
    return f"{standing}: B is {lead} {side} in {diff.metric} (95%, {method})."
