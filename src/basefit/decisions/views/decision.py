"""A threshold and what follows from it, in words."""

import shlex
from collections.abc import Iterable

from basefit.config.words import override
from basefit.decisions.result import (
    DECISION,
    DEFAULT_RULE,
    MODEL_RULE,
    ConstraintCheck,
    Decision,
    ValEstimate,
)
from basefit.errors import figure, listing
from basefit.runs.result import RunResult
from basefit.views.wording import interval, labelled_interval, percent, shortened

POLICY_HEADER = ("rule", "cost for a row", "the model saves", "cost, 95% interval", "saving, 95% interval")


def threshold_in_use(result: RunResult, full: bool) -> str:
    """The threshold as a phrase. Empty if none was set and no score that is shown depends on it."""
    shown = result.metrics if full else (result.metric, *result.config.evaluation.metrics)
    is_set = result.heads[0].threshold is not None or result.config.evaluation.costs
    return _threshold_text(result) if is_set or _threshold_metrics(result, shown) else ""


def threshold_note(result: RunResult, scores: Iterable[str] | None = None) -> str:
    """A sentence on the threshold at which these scores are taken. Empty unless the target is binary.

    By default the scores are all the run's metrics that depend on a threshold.
    """
    names = _threshold_metrics(result, result.metrics) if scores is None else list(scores)
    if not names or not (where := _threshold_text(result)):
        return ""
    if result.heads[0].threshold is not None and not _is_number(_rule(result)):
        where = f"each fold's own threshold, picked without its val rows. New rows get {where}"
    elif where == "threshold 0.5" and result.heads[0].threshold is None:
        where = "the default threshold of 0.5"
    subject = f"{listing(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"
    return f"{subject} taken at {where}."


def decision_sentences(result: RunResult) -> list[str]:
    """What acting on the threshold finds and costs. Empty for a run without costs or a constraint."""
    if not (decision := result[DECISION]) or not (decision.share and decision.precision and decision.recall):
        return []
    lines = [
        f"{decision.rule if decision.constraint else 'It'} acts on {percent(decision.share.val)} of val rows"
    ]
    if decision.share.val:
        lines[0] += (
            f": precision {_with_interval(decision.precision)}, recall {_with_interval(decision.recall)}"
        )
    if decision.cost and decision.everyone and decision.no_one:
        lines.insert(0, _costs_in_words(result, decision))
        lines.append(
            f"Cost {_with_interval(decision.cost)} a row; "
            f"acting on everyone {figure(decision.everyone.cost)}, "
            f"on no one {figure(decision.no_one.cost)}. {_saving(decision)}"
        )
    else:
        chance = f"Rows picked at random have precision {figure(decision.base_rate)}"
        lines[0] += f". {chance}{'' if decision.gain else ', and no gain over that is shown'}."
    if decision.constraint and (fault := _missed_constraint(decision.constraint)):
        lines.append(fault)
    if result.scores.val_corrected is not None:
        lines.append("The search was judged on the same val rows, so these figures may be a little too good.")
    if result.test_opened:
        tested = [name for name in ("cost", "precision", "recall") if name in result.metrics]
        lines.append(
            "On test: " + ", ".join(f"{name} {figure(result.metrics[name].test)}" for name in tested)
        )
    return lines


def cost_sentences(result: RunResult) -> list[str]:
    """What each outcome costs, with the names of the classes."""
    yes, no = _class_names(result)
    outcomes = {
        "fp": f"Predicting {yes} for a row that is {no} (a false positive)",
        "fn": f"Predicting {no} for a row that is {yes} (a false negative)",
        "tp": f"Rightly predicting {yes}",
        "tn": f"Rightly predicting {no}",
    }
    costs = _costs(result)
    return [
        f"{what} {_amount(costs[name])}." for name, what in outcomes.items() if costs[name] or name[0] == "f"
    ]


def positive_class(result: RunResult) -> str:
    """What it means to act, and how to turn that round."""
    yes, no = _class_names(result)
    return f"To act on a row is to predict {yes}. If you act on {no}, {_other_positive(result)}."


def policy_rows(result: RunResult) -> list[tuple[str, ...]]:
    """The rows under `POLICY_HEADER`: the model's cost beside that of acting on everyone and on no one."""
    if not ((decision := result[DECISION]) and decision.cost and decision.everyone and decision.no_one):
        return []
    yes, no = _class_names(result)
    rules = {
        f"act on everyone: always {yes}": decision.everyone,
        f"act on no one: always {no}": decision.no_one,
    }
    model: tuple[str, ...] = (
        "the model",
        figure(decision.cost.val),
        "",
        interval(decision.cost.interval),
        "",
    )
    return [model] + [
        (
            name,
            figure(policy.cost),
            figure(policy.saving),
            interval(policy.interval),
            interval(policy.saving_interval),
        )
        for name, policy in rules.items()
    ]


def _class_names(result: RunResult) -> tuple[str, str]:
    """The positive class and the other, if all outputs share them."""
    pairs = {(head.classes[at := head.positive or 0], head.classes[1 - at]) for head in result.heads}
    if len(pairs) > 1:
        return "positive", "negative"
    yes, no = (repr(shortened(str(label), 30)) for label in pairs.pop())
    return yes, no


def _costs(result: RunResult) -> dict[str, float]:
    return {name: float(result.config.evaluation.costs.get(name, 0)) for name in ("fp", "fn", "tp", "tn")}


def _amount(cost: float) -> str:
    return f"{'earns' if cost < 0 else 'costs'} {abs(cost):,.10g}"


def _other_positive(result: RunResult) -> str:
    head = result.heads[0]
    other = override("target.positive", str(head.classes[1 - (head.positive or 0)]))
    return "set target.positive" if result.heads[1:] else f"set {shlex.quote(other)}"


def _costs_in_words(result: RunResult, decision: Decision) -> str:
    (yes, no), costs = _class_names(result), _costs(result)
    text = f"To act is to predict {yes}. For a {no} that {_amount(costs['fp'])}; "
    text += f"missing a {yes} {_amount(costs['fn'])}"
    rights = {"tp": f"acting on a {yes}", "tn": f"leaving a {no}"}
    text += "".join(f"; {what} {_amount(costs[name])}" for name, what in rights.items() if costs[name])
    # The dear miss is nearly always that of the rarer class.
    if (decision.base_rate or 0) > 0.5 and costs["fn"] - costs["tp"] > costs["fp"] - costs["tn"]:
        text += f". But {yes} is the commoner class: if the dear miss is a {no}, {_other_positive(result)}"
    return f"{text}."


def _rule(result: RunResult) -> str:
    decision = result[DECISION]
    return decision.rule if decision else DEFAULT_RULE


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _threshold_metrics(result: RunResult, names: Iterable[str]) -> list[str]:
    known = decision.metrics if (decision := result[DECISION]) else ()
    return [name for name in names if name in known]


def _threshold_text(result: RunResult) -> str:
    if result.heads[0].kind != "binary":
        return ""
    thresholds = dict.fromkeys(figure(head.threshold) for head in result.heads)
    if result.heads[0].threshold is not None:
        return f"threshold{'s' * (len(thresholds) > 1)} {listing(thresholds, 3)}"
    model_decides = _rule(result) == MODEL_RULE or result.lacks_probabilities
    return "the model's own threshold" if model_decides else "threshold 0.5"


def _with_interval(estimate: ValEstimate) -> str:
    return f"{figure(estimate.val)} [{labelled_interval(estimate.interval)}]"


def _saving(decision: Decision) -> str:
    assert decision.everyone
    assert decision.no_one
    name, rival = min(
        ("everyone", decision.everyone), ("no one", decision.no_one), key=lambda pair: pair[1].cost or 0
    )
    if decision.gain:
        ends = labelled_interval(rival.saving_interval)
        return f"It saves {figure(rival.saving)} [{ends}] over acting on {name}."
    if (rival.saving_interval[1] or 0) < 0:
        return f"Acting on {name} is cheaper."
    return f"No gain over acting on {name} is shown."


def _missed_constraint(check: ConstraintCheck) -> str:
    top = check.on == "top"
    name = f"top={100 * check.limit:g}%" if top else f"{check.on}>={check.limit:g}"
    name += f" for {shortened(check.output, 40)!r}" if check.output else ""
    picked, val = map(percent if top else figure, (check.picked, check.val))
    if check.status == "impossible":
        if check.picked is None:
            return f"{name} cannot be met: the val rows hold one class only."
        if top:
            return (
                f"{name} cannot be met: too many rows share one probability, so the threshold takes {picked}."
            )
        return f"{name} cannot be met: the best threshold reaches {picked}, and is used instead."
    # A top share is a budget that the threshold tries to use up, so half of all runs are a shade above it.
    if check.status == "met" or (top and check.status == "within_noise"):
        return ""
    if val == figure(check.limit):
        val = f"just under {val}"
    noise = "within noise" if check.status == "within_noise" else "beyond noise"
    return (
        f"{name} was met on the train rows that picked the threshold, but not on val: {val}, a miss {noise}."
    )
