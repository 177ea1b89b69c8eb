"""The partners of `model.average_with`, written into the config so that a later fit reads no file."""

from collections.abc import Callable
from dataclasses import replace

from basefit.config.schema import Model
from basefit.config.validate import build, plain
from basefit.errors import BasefitError


def with_partners(model: Model, option: Callable[[str], Model]) -> Model:
    """The model with `partners` filled in from their files. A stored config keeps those that it has."""
    partners = {}
    for name in model.average_with:
        if name not in model.partners:
            partner = option(name)
        elif isinstance(model.partners[name], dict) and "name" in model.partners[name]:
            partner = build(model.partners[name], Model, "model.")
        else:
            raise BasefitError(
                f"model.partners.{name} is filled in from that model's file. To average with other "
                "settings, write them in conf/model/NAME.yaml and set model.average_with=[NAME]."
            )
        if partner.average_with or partner.calibrate:
            raise BasefitError(
                f"model.average_with names {name}, whose file sets average_with or calibrate. These "
                "apply to the average as a whole: set them on the run's own model."
            )
        partners[name] = plain(partner)
    return replace(model, partners=partners)
