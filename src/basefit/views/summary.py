"""The labelled lines of a run's summary."""

import shlex
from collections import Counter
from typing import Any

from basefit.errors import count, figure, listing

Line = tuple[str, str]
Result = dict[str, Any]
LEVEL_LABELS = {"error": "ERROR", "warning": "Warning", "info": "Info"}
EVERYTHING = 10**9


def data(result: Result, full: bool) -> list[Line]:
    rows, features = result["rows"], result["features"]
    columns = listing(dict.fromkeys(head["column"] for head in result["heads"]), 4)
    positive = f", positive class {result['positive']}" if result["task"] == "binary" else ""
    kinds = Counter(features["used"].values())
    used = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    if full:
        used = "; ".join(
            f"{k}: {', '.join(n for n, own in features['used'].items() if own == k)}" for k in kinds
        )
    if left_out := [f"{name} ({why})" for name, why in features["excluded"].items()]:
        used += f". Left out: {listing(left_out, EVERYTHING if full else 4)}"
    test = (
        f"{rows['test']:,} test" + ("" if result.get("test_opened") else " (sealed)")
        if rows["test"]
        else "no test"
    )
    return [
        (
            "Data",
            f"{result['table']['source']}, {count(rows['total'], 'row')} -> "
            f"{columns} ({result['task']}{positive})",
        ),
        ("Features", used),
        ("Split", f"{result['split']['description']}; {rows['train']:,} train, {rows['val']:,} val, {test}"),
    ]


def notes(result: Result) -> list[Line]:
    table = result["table"]
    sealed = [] if result.get("test_opened") else table["sealed_notes"]
    return [("Note", note) for note in dict.fromkeys([*sealed, *table["notes"], *result["notes"]])]


def strata(result: Result, full: bool) -> list[Line]:
    table = result["split"]["strata"]
    if not table or not (full or result["config"]["splitter"]["stratify"] is not True):
        return []
    parts = ("overall", "train", "val", "test", "random")
    shown = [f"{'':<24}" + "".join(f"{part:>9}" for part in parts)]
    for row in table[: EVERYTHING if full else 6]:
        shares = "".join(f"{'-':>9}" if row[part] is None else f"{row[part]:>9.1%}" for part in parts)
        shown.append(f"{str(row['stratum'])[:23]:<24}{shares}")
    return [("Strata", "\n".join(shown))]


def findings(result: Result, levels: tuple[str, ...]) -> list[Line]:
    return [
        (LEVEL_LABELS[f["level"]], f"{f['check']}: {f['message']}")
        for f in result["findings"]
        if f["level"] in levels
    ]


def scores(result: Result, full: bool) -> list[Line]:
    own, gaps, folds = result["scores"], result["gaps"], len(result["folds"])
    headline = f"val {figure(own['val'])} {_interval(result['interval'])}"
    if own.get("val_corrected") is not None:
        headline = f"val {figure(own['val_corrected'])} corrected for tuning; raw {headline}"
    direction = "" if result["greater_is_better"] else " (lower is better)"
    shown = [f"{result['model']}, {result['metric']}{direction}: {headline}"]
    for finding in result["findings"]:
        if finding.get("score_if_fixed") is not None and finding["level"] != "info":
            shown.append(f"val {figure(finding['score_if_fixed'])} with {shlex.join(finding['fix'])}")
    detail = [f"dummy {figure(own['dummy'])}"]
    if own["train"] is not None:
        detail = [f"train {figure(own['train'])}", f"gap {figure(gaps['train_val'])}", *detail]
    if result["spread"]["val"] is not None:
        detail.append(f"fold sd {figure(result['spread']['val'])}")
    if result["folds_defined"] < folds:
        detail.append(
            f"undefined in {folds - result['folds_defined']}: "
            f"the mean covers {result['folds_defined']} of {folds} folds"
        )
    if result.get("threshold") is not None:
        detail.append(f"threshold {figure(result['threshold'])}")
    found = [("Score", text) for text in dict.fromkeys([*shown, ", ".join(detail)])]
    if asked := [
        name for name in result["metrics"] if full or name in result["config"]["evaluation"]["metrics"]
    ]:
        found.append(("Score", ", ".join(_metric(name, result["metrics"][name], folds) for name in asked)))
    if result.get("test_opened"):
        test = (
            f"{figure(own['test'])} {_interval(result['test_interval'])}, "
            f"val-test gap {figure(gaps['val_test'])}"
        )
        found += [
            ("Test", f"{test}, look {result['test_looks']}"),
            ("Test", result["test_gap"]["explanation"]),
        ]
    if tuning := result.get("tuning"):
        gain = f"gain {figure(tuning['gain'])} over the defaults: {shlex.join(tuning['overrides'])}"
        found.append(("Tuned", gain if tuning["overrides"] else "no trial beat the defaults"))
    return found


def breakdowns(result: Result, full: bool) -> list[Line]:
    most, found = EVERYTHING if full else 8, []
    if len(result["heads"]) > 1:
        label = "Steps" if result["task"] == "forecast" else "Outputs"
        found.append(
            (label, listing((f"{head['name']}: {figure(head['val'])}" for head in result["heads"]), most))
        )
    if segments := result.get("segments"):
        each = (f"{s['segment']}: {figure(s['val'])} ({count(s['rows'], 'row')})" for s in segments)
        found.append(("Segments", listing(each, most)))
    if importance := result.get("importance"):
        found.append(
            (
                "Top",
                listing(
                    (f"{i['feature']} {i['importance']:.0%}" for i in importance[: 20 if full else 4]), 20
                ),
            )
        )
    if full:
        found += [("Skipped", f"{check}: {why}") for check, why in result.get("audit_skipped", {}).items()]
    return found


def verdict(result: Result, full: bool) -> list[Line]:
    if not (diagnosis := result.get("diagnosis")):
        return []
    word = result["verdict"] + (" (provisional)" if diagnosis["provisional"] else "")
    unsound = any(finding["level"] == "error" for finding in result["findings"])
    found = [("Verdict", f"{word}{', but mend the error first' * unsound}. {diagnosis['explanation']}")]
    if len(diagnosis["headroom"]) > 1:
        found.append(("Headroom", ", ".join(f"{n} {figure(s)}" for n, s in diagnosis["headroom"].items())))
    if diagnosis["try_next"] and not unsound:
        found.append(("Try", shlex.join(diagnosis["try_next"])))
    parts = ("learning_curve", "bias_variance", "permutation_importance")
    return found + [("Thorough", result[part]["summary"]) for part in parts if result.get(part)]


def _interval(ends: list[float | None] | None) -> str:
    return "[no interval]" if not ends or None in ends else f"[95%: {figure(ends[0])} to {figure(ends[1])}]"


def _metric(name: str, own: dict[str, Any], folds: int) -> str:
    covered = own.get("folds_defined", folds)
    partly = f" ({covered} of {folds} folds)" if 0 < covered < folds else ""
    return f"{name} {figure(own['val'])}{partly}" + (
        "" if own.get("test") is None else f" (test {figure(own['test'])})"
    )
