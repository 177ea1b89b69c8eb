"""A threshold and what follows from it, in words."""

from collections.abc import Iterable

from basefit.decisions.result import DECISION, DEFAULT_RULE, OWN_RULE, ConstraintCheck, Decision, ValEstimate
from basefit.errors import figure, listing
from basefit.runs.result import RunResult
from basefit.views.wording import interval, percent, shortened

# For runs that were stored before they listed their own.
OF_LABELS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "f1_macro", "f1_weighted")
POLICY_HEADER = ("act on", "cost for a row", "95% interval", "the model saves", "95% interval")


def cut(result: RunResult, full: bool) -> str:
    """For the line of scores; empty if none was set and no score that is shown depends on it."""
    shown = result.metrics if full else (result.metric, *result.config.evaluation.metrics)
    is_set = result.heads[0].threshold is not None or result.config.evaluation.costs
    return _cut(result) if is_set or _depending(result, shown) else ""


def cut_note(result: RunResult, scores: Iterable[str] | None = None) -> str:
    """The cut that these scores are taken at; by default all that depend on one. Empty unless binary."""
    names = _depending(result, result.metrics) if scores is None else list(scores)
    if not names or not (where := _cut(result)):
        return ""
    if result.heads[0].threshold is not None and not _is_number(_rule(result)):
        where = f"each fold's own cut, picked without its val rows. New rows get {where}"
    elif where == "threshold 0.5" and result.heads[0].threshold is None:
        where = "the default threshold of 0.5"
    subject = f"{listing(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"
    return f"{subject} taken at {where}."


def sentences(result: RunResult) -> list[str]:
    if not (own := result[DECISION]) or not (own.share and own.precision and own.recall):
        return []
    lines = [f"{own.rule if own.constraint else 'It'} acts on {percent(own.share.val)} of val rows"]
    if own.share.val:
        lines[0] += f": precision {_estimate(own.precision)}, recall {_estimate(own.recall)}"
    if own.cost and own.everyone and own.no_one:
        lines.append(
            f"Cost {_estimate(own.cost)} a row; acting on everyone {figure(own.everyone.cost)}, "
            f"on no one {figure(own.no_one.cost)}. {_saving(own)}"
        )
    else:
        chance = f"Rows picked at random have precision {figure(own.base_rate)}"
        lines[0] += f". {chance}{'' if own.gain else ', and no gain over that is shown'}."
    if own.constraint and (fault := _constraint(own.constraint)):
        lines.append(fault)
    if result.scores.val_corrected is not None:
        lines.append("The search was judged on the same val rows, so these figures may be a little too good.")
    if result.test_opened:
        tested = [name for name in ("cost", "precision", "recall") if name in result.metrics]
        lines.append(
            "On test: " + ", ".join(f"{name} {figure(result.metrics[name].test)}" for name in tested)
        )
    return lines


def policy_rows(own: Decision) -> list[tuple[str, ...]]:
    if not (own.cost and own.everyone and own.no_one):
        return []
    model: tuple[str, ...] = ("the model's rows", figure(own.cost.val), interval(own.cost.interval), "", "")
    return [model] + [
        (
            name,
            figure(each.cost),
            interval(each.interval),
            figure(each.saving),
            interval(each.saving_interval),
        )
        for name, each in (("everyone", own.everyone), ("no one", own.no_one))
    ]


def _rule(result: RunResult) -> str:
    decision = result[DECISION]
    return decision.rule if decision else result.config.evaluation.threshold or DEFAULT_RULE


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _depending(result: RunResult, names: Iterable[str]) -> list[str]:
    known = decision.metrics if (decision := result[DECISION]) else (*OF_LABELS, "matthews_corrcoef")
    return [name for name in names if name in known]


def _cut(result: RunResult) -> str:
    if result.heads[0].kind != "binary":
        return ""
    cuts = dict.fromkeys(figure(head.threshold) for head in result.heads)
    if result.heads[0].threshold is not None:
        return f"threshold{'s' * (len(cuts) > 1)} {listing(cuts, 3)}"
    own = _rule(result) == OWN_RULE or result.lacks_probabilities
    return "the model's own threshold" if own else "threshold 0.5"


def _estimate(own: ValEstimate) -> str:
    return f"{figure(own.val)} [{interval(own.interval)}]"


def _saving(own: Decision) -> str:
    assert own.everyone
    assert own.no_one
    name, rival = min(("everyone", own.everyone), ("no one", own.no_one), key=lambda pair: pair[1].cost or 0)
    if own.gain:
        return f"It saves {figure(rival.saving)} [{interval(rival.saving_interval)}]."
    if (rival.saving_interval[1] or 0) < 0:
        return f"Acting on {name} is cheaper."
    return f"No gain over acting on {name} is shown."


def _constraint(own: ConstraintCheck) -> str:
    top = own.on == "top"
    name = f"top={100 * own.limit:g}%" if top else f"{own.on}>={own.limit:g}"
    name += f" for {shortened(own.output, 40)!r}" if own.output else ""
    picked, val = map(percent if top else figure, (own.picked, own.val))
    if own.status == "impossible":
        if own.picked is None:
            return f"{name} cannot be met: the val rows hold one class only."
        if top:
            return f"{name} cannot be met: too many rows share one probability, so the cut takes {picked}."
        return f"{name} cannot be met: the best cut reaches {picked}, and is used instead."
    # A budget is aimed at, so half of all runs are a shade above it.
    if own.status == "met" or (top and own.status == "within_noise"):
        return ""
    if val == figure(own.limit):
        val = f"just under {val}"
    noise = "within noise" if own.status == "within_noise" else "beyond noise"
    return f"{name} was met on the train rows that picked the cut, but not on val: {val}, a miss {noise}."
