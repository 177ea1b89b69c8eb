"""Two runs side by side: `compare --diff`."""

from typing import Any

from basefit.comparison.contrasts import contrasts
from basefit.comparison.entries import entry_of, rescored, table_traits
from basefit.comparison.settings import INCIDENTAL
from basefit.evaluation.metrics import find_metric
from basefit.runs.files import FORMAT, jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_outcomes


def diff_runs(first: RunFolder, second: RunFolder, metric: str | None = None) -> dict[str, Any]:
    """Config and features where they differ, all scores, and how the second stands to the first."""
    a, b = entry_of(first), entry_of(second)
    if metric:
        a, b = (rescored(entry, find_metric(metric, stored_outcomes(entry.result)[0])) for entry in (a, b))
    config = _differing(a.settings, b.settings)
    ignored = (*INCIDENTAL, "dataset")
    apart = list(_differing(table_traits(a), table_traits(b)))
    relation = None
    if not apart:
        (contrast,) = contrasts(a, [b], picked=False)
        relation = {
            "relation": contrast.relation if contrast.measurable else "unknown",
            "difference": contrast.lead.mean,
            "difference_interval": contrast.lead.interval(),
            "p_value": contrast.p_value,
            "paired": contrast.paired,
        }
    scores = _scores(a.result), _scores(b.result)
    diff = {
        "runs": [a.run, b.run],
        "metric": a.metric_name,
        "config": {k: v for k, v in config.items() if k not in ignored and not k.startswith("model.space.")},
        "features": _differing(_features(a.result), _features(b.result)),
        "scores": {name: [own.get(name) for own in scores] for name in scores[0] | scores[1]},
        "apart": apart,
        "second": relation,
    }
    return jsonable({"format": FORMAT, "diff": diff})


def _differing(first: dict[str, Any], second: dict[str, Any]) -> dict[str, list[Any]]:
    pairs = {key: [first.get(key), second.get(key)] for key in first | second}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _features(result: dict[str, Any]) -> dict[str, str]:
    features = result["features"]
    return {name: f"left out: {why}" for name, why in features["excluded"].items()} | features["used"]


def _scores(result: dict[str, Any]) -> dict[str, Any]:
    metric = result["metric"]
    scores = {f"{part} {metric}": value for part, value in result["scores"].items()}
    scores |= {f"val {name}": parts.get("val") for name, parts in (result.get("metrics") or {}).items()}
    scores |= {f"{name.replace('_', '-')} gap": value for name, value in (result.get("gaps") or {}).items()}
    scores["verdict"] = result.get("verdict")
    scores["findings"] = ", ".join(
        dict.fromkeys(f["check"] for f in result["findings"] if f["level"] != "info")
    )
    return {name: value for name, value in scores.items() if value not in (None, "")}
