"""Two runs side by side: `compare --diff`."""

from typing import Any

from msgspec.structs import asdict

from basefit.comparison.changes import columns_moved_test_rows, with_changes
from basefit.comparison.contrasts import contrasts
from basefit.comparison.entries import differing_traits, entry_of, rescored, with_row_sets
from basefit.comparison.result import Diff
from basefit.comparison.settings import INCIDENTAL_KEYS, flatten
from basefit.decisions import DECISION, DEFAULT_THRESHOLD, MODEL_RULE
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult


def diff_runs(first: RunFolder, second: RunFolder, metric: str | None = None) -> Diff:
    """Config and features where they differ, all scores, and how the second stands to the first."""
    a, b = with_row_sets([entry_of(first), entry_of(second)])
    if a.data == b.data:
        a, b = with_changes([a, b])
    if metric:
        a, b = (rescored(entry, _named_metric(metric, entry.result)) for entry in (a, b))
    config, ignored = _differing(a.settings, b.settings), (*INCIDENTAL_KEYS, "dataset")
    if a.result.git and b.result.git:
        config |= _differing(*(flatten({"git": asdict(git)}) for git in (a.result.git, b.result.git)))
    apart, scores = differing_traits(a, b), (_scores(a.result), _scores(b.result))
    return Diff(
        runs=[a.run, b.run],
        metric=a.metric_name,
        config={k: v for k, v in config.items() if k not in ignored and not k.startswith("model.space.")},
        features=_differing(_features(a.result), _features(b.result)),
        scores={name: [of_run.get(name) for of_run in scores] for name in scores[0] | scores[1]},
        apart=apart,
        second=None if apart else contrasts(a, [b], picked=False)[0].as_difference(),
        test_rows_moved=columns_moved_test_rows(a, b),
    )


def _named_metric(name: str, result: RunResult) -> Metric:
    return find_metric(name, result.heads[0].outcome, costs=result.config.evaluation.costs)


def _differing(first: dict[str, Any], second: dict[str, Any]) -> dict[str, list[Any]]:
    pairs = {key: [first.get(key), second.get(key)] for key in first | second}
    return {
        key: pair
        for key, pair in pairs.items()
        if pair[0] != pair[1] and pair not in ([None, []], [[], None])
    }


def _features(result: RunResult) -> dict[str, str]:
    return {name: f"left out: {why}" for name, why in result.features.excluded.items()} | result.features.used


def _scores(result: RunResult) -> dict[str, Any]:
    scores = {f"{part} {result.metric}": value for part, value in asdict(result.scores).items()}
    scores |= {f"val {name}": metric.val for name, metric in result.metrics.items()}
    scores |= {f"{name.replace('_', '-')} gap": value for name, value in asdict(result.gaps).items()}
    if result.task == "binary":
        model_decides = result.lacks_probabilities or (
            (decision := result[DECISION]) and decision.rule == MODEL_RULE
        )
        unset = "the model's own" if model_decides else DEFAULT_THRESHOLD
        scores["threshold"] = unset if result.threshold is None else result.threshold
    scores["verdict"] = result.verdict
    scores["findings"] = ", ".join(dict.fromkeys(f.check for f in result.findings if f.level != "info"))
    return {name: value for name, value in scores.items() if value not in (None, "")}
