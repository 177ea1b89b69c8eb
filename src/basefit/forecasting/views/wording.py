"""A forecast's scores by step and by series, and what its charts show."""

from collections.abc import Sequence
from statistics import fmean

from basefit.errors import count, listing
from basefit.forecasting.result import (
    FORECAST_SCORES,
    NAIVE_TEST,
    SERIES_FILE,
    BesideNaive,
    ForecastScores,
    SeriesScores,
    series_name,
)
from basefit.runs.part import Score
from basefit.runs.result import RunResult
from basefit.views.summary import head_name, head_scores
from basefit.views.wording import named_scores, score, shortened

METRICS = ("mase", "wape")
Rows = list[list[str]]


def against_naive(result: RunResult) -> list[str]:
    """The naive forecasts' val scores over all steps, and then the run's mase and wape beside theirs."""
    naive: dict[str, Score] = {}
    for name in result.heads[0].naive or ():
        naive[name] = _mean([(head.naive or {}).get(name) for head in result.heads])
    lines = [named_scores(naive)] if naive else []
    if found := result[FORECAST_SCORES]:
        scores = {metric: _scores(found, metric) for metric in METRICS if metric != result.metric}
        lines.append(
            "; ".join(
                f"{name} {model} vs {' and '.join(rivals)}" for name, (model, *rivals) in scores.items()
            )
        )
    return [f"on val: {line}" for line in lines] if result.test_opened else lines


def naive_on_test(result: RunResult) -> list[str]:
    """The naive forecasts' scores on the test rows, and whether the model's is behind one of them."""
    naive = {name: _mean(steps) for name, steps in (result[NAIVE_TEST] or {}).items()}
    test = result.scores.test
    if not naive or test is None:
        return []
    behind = any(result.sign * (rival - test) > 0 for rival in naive.values() if rival is not None)
    return [f"on test: {named_scores(naive)}" + ". The model does worse there" * behind]


def step_rows_on_test(result: RunResult) -> Rows:
    """The header, and each step's test score beside the naive forecasts'. Empty for one step."""
    if not (naive := result[NAIVE_TEST]) or len(result.heads) < 2:
        return []
    steps = zip(_step_names(result), (head.test for head in result.heads), *naive.values(), strict=True)
    return [["step", result.model, *naive], *([name, *map(score, scores)] for name, *scores in steps)]


def by_step(result: RunResult, full: bool) -> list[str]:
    """The score of each step. Of many steps, the one screen has room for the first and the last."""
    if len(result.heads) < 2:
        return []
    if not (scores := result[FORECAST_SCORES]):
        return [head_scores(result, full)]
    steps = list(zip(_step_names(result), result.heads, scores.steps, strict=True))
    if full:
        return [f"{name}: {score(head.val)}; {_in_words(step)}" for name, head, step in steps]
    shown = [
        f"{name}: {score(head.val)}" + f" (mase {score(step.mase)})" * (result.metric != "mase")
        for name, head, step in steps
    ]
    return [f"{shown[0]} to {shown[-1]}" if shown[2:] else ", ".join(shown)]


def by_series(found: ForecastScores, full: bool) -> list[str]:
    """On how many series the model beats both naive forecasts, and the worst. `full` lists more."""
    lines = []
    if found.series > 1:
        lines.append(f"beats both on {found.beats_naive:,} of {found.series:,}")
        if found.worst and found.worst[0].mase is not None:
            worst = found.worst[0]
            lines[0] += f"; worst is {_name(worst, 20)}, mase {score(worst.mase)}"
    if full and found.series > 1:
        others = [series for series in found.worst if series not in found.largest]
        for label, listed in (("large", found.largest), ("poor", others)):
            lines += [f"{label}: {_name(series, 40)}, {_in_words(series)}" for series in listed]
        lines.append(f"{SERIES_FILE} has them all")
    flaws = {"fell back": found.fallen_back, "had no scale for mase": found.without_scale}
    if counted := [f"{number:,} {flaw}" for flaw, number in flaws.items() if number]:
        lines.append(f"of {count(found.forecasts, 'forecast')}, {' and '.join(counted)}")
    return lines


def step_rows(result: RunResult, found: ForecastScores) -> Rows:
    """The header, a row for each step, and one for all steps together."""
    names = _step_names(result)
    named = [*zip(names, found.steps, strict=True), *[("all", found)] * (len(names) > 1)]
    return [["step", *_header(found)], *([name, *_cells(step)] for name, step in named)]


def series_tables(result: RunResult) -> dict[str, Rows]:
    """The tables of the largest and the worst series, by title. A few series need only one."""
    if not (found := result[FORECAST_SCORES]) or found.series < 2:
        return {}
    listed = {"The largest series": found.largest, "The worst series": found.worst}
    if found.series == len(found.largest):
        listed = {"Each series, largest first": found.largest}
    return {title: _series_rows(result, found, ranking) for title, ranking in listed.items() if ranking}


def _series_rows(result: RunResult, found: ForecastScores, listed: Sequence[SeriesScores]) -> Rows:
    """A count has a column only where the run has some."""
    counts = {"fell back": "fallen_back", "no scale": "without_scale"}
    counts = {title: name for title, name in counts.items() if getattr(found, name)}
    return [
        [series_name(result.config.dataset.series), "size", *_header(found), *counts],
        *(
            [
                _name(series, 60),
                score(series.size),
                *_cells(series),
                *(f"{getattr(series, name):,}" for name in counts.values()),
            ]
            for series in listed
        ),
    ]


def place(largest: int, worst: int) -> str:
    """Why a series is drawn, from its rank among each; 0 for none."""
    ranks = {"largest": largest, "worst": worst}
    named = (name if rank == 1 else f"next {name}" for name, rank in ranks.items() if rank)
    return f"The {' and the '.join(named)}."


def origin(result: RunResult) -> str:
    """Where the forecast in a chart starts."""
    if result.learned_from_test_rows:
        return "A forecast goes on from the end of all history. The backtests are the parent's."
    if not result.rows.test:
        return "A forecast goes on from the end of the history."
    return (
        "A forecast starts where the unsealed history ends: no test row is drawn or used. "
        "A finalized run forecasts from the latest value."
    )


def lacking(result: RunResult, steps: int, of: int) -> str:
    """Why some steps are not drawn: their known-ahead columns have no values yet."""
    dataset = result.config.dataset
    names = [name for name in dataset.known_ahead if name in result.features.used]
    what = "No forecast is drawn" if steps == of else f"{steps} of {count(of, 'step')} are not drawn"
    return (
        f"{what}: the model needs {listing(map(repr, names), 4)} for the times to come. "
        "basefit predict takes rows for those times."
    )


def _mean(steps: Sequence[Score]) -> Score:
    return None if None in steps else fmean(step or 0 for step in steps)


def _step_names(result: RunResult) -> list[str]:
    return [head_name(result, head) for head in result.heads]


def _name(series: SeriesScores, limit: int) -> str:
    return shortened(series_name(series.series), limit)


def _scores(errors: BesideNaive, metric: str) -> list[str]:
    return [score(getattr(each, metric)) for each in (errors, *errors.naive.values())]


def _cells(errors: BesideNaive) -> list[str]:
    return [cell for metric in METRICS for cell in _scores(errors, metric)]


def _header(found: ForecastScores) -> list[str]:
    naive = [name.removesuffix(" value") for name in found.naive]
    return [title for metric in METRICS for title in (metric, *naive)]


def _in_words(errors: BesideNaive) -> str:
    scores = {metric: _scores(errors, metric) for metric in METRICS}
    return ", ".join(f"{name} {first} ({', '.join(naive)})" for name, (first, *naive) in scores.items())
