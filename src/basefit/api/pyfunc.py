"""MLflow's way into an exported folder. Every export's MLmodel names this module, so it must never move."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from basefit.data.kind import declared_kind
from basefit.errors import printable
from basefit.files import disk_faults
from basefit.handover.estimator import predict_frame
from basefit.handover.export.loading import ExportedModel, load_export


class PyfuncModel:
    """An exported model, with the `predict` that MLflow calls."""

    def __init__(self, model: ExportedModel) -> None:
        self.model = model

    def predict(self, rows: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """The table that `basefit predict` writes. The rows' own index stands in for their id."""
        config, options = self.model.predictor.config, params or {}
        if isinstance(rows, Mapping):  # a served request's `inputs`: one row, or columns
            rows = pd.DataFrame(rows if any(map(pd.api.types.is_list_like, rows.values())) else [rows])
        elif isinstance(rows, list):
            rows = pd.DataFrame(rows)
        dataset = config.dataset
        reshaped = bool(
            dataset.melt.columns or dataset.aggregate.functions or declared_kind(config).needs_history
        )
        # MLflow has no parameter that may be None, so 0 asks for no interval.
        asked = (
            bool(options.get("proba")),
            reshaped,
            options.get("interval") or None,
            options.get("reasons", 0),
        )
        with disk_faults(), self.model.code.in_place():
            return predict_frame(self.model.prediction(*asked), rows)


def _load_pyfunc(path: str) -> PyfuncModel:
    """MLflow calls it by this name."""
    with disk_faults():
        model = load_export(Path(path))
    for warning in model.warnings:
        warnings.warn(printable(warning), stacklevel=2)
    return PyfuncModel(model)
