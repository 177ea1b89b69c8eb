"""The finding for a model that cannot be fitted to the metric's quantile."""

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.errors import listing
from basefit.evaluation.metric import Metric
from basefit.findings import Finding
from basefit.models.featureless import is_dummy
from basefit.models.quantile import names_a_quantile, takes_quantile
from basefit.models.spec import members_of


def missed_quantile(metric: Metric, model: Model, outcome: Outcome) -> tuple[Finding, ...]:
    """Names the models whose loss is not the quantile that the metric asks for."""
    if metric.statistic.kind != "quantile":
        return ()
    members = members_of(model)
    others = [
        name
        for name, member in members.items()
        if not (is_dummy(member) or takes_quantile(member, outcome) or names_a_quantile(member, outcome))
    ]
    if not others:
        return ()
    message = (
        f"{metric.name} asks for the {metric.statistic.quantile:g} quantile, but {listing(others)} "
        f"{'aim' if others[1:] else 'aims'} at the mean, or at the loss that you set. "
        "The boosters and model=linear aim at the quantile, if their loss is left to basefit."
    )
    # A blend's weights make up for such members.
    whole = len(others) == len(members)
    return (Finding("missed_quantile", "warning" if whole else "info", (), message),)
