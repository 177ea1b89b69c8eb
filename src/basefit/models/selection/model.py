"""A model that sees only some of the user's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Model
from basefit.data.samples import Inputs
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.fitting import fitting_of
from basefit.models.generated.settings import parameter_by_column
from basefit.models.request import Fit, FitRequest
from basefit.models.scales import Rows


@dataclass(frozen=True)
class OnSelected(Wrapper):
    """Takes the dropped columns away, and asks the model that was fitted without them."""

    kept: tuple[str, ...]
    dropped: tuple[str, ...]
    constants: pd.DataFrame | None  # one row, where the dropped columns must stay and are held constant

    def narrowed(self, rows: Rows) -> Rows:
        if self.constants is None:
            return replace(rows, X=rows.X.drop(columns=list(self.dropped)))
        held = self.constants.take(np.zeros(len(rows), int)).set_axis(rows.X.index)
        return replace(rows, X=pd.DataFrame({name: held.get(name, rows.X[name]) for name in rows.X}))

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.inner.predict(self.narrowed(inputs))

    @property
    def decides(self) -> bool:
        return self.inner.decides

    def votes(self, inputs: Inputs) -> np.ndarray:
        return self.inner.votes(self.narrowed(inputs))

    def falls_back(self, inputs: Inputs) -> np.ndarray:
        return self.inner.falls_back(self.narrowed(inputs))

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return self.inner.unseen_rows(self.narrowed(inputs))

    def facts(self) -> Iterator[Fact]:
        yield from self.inner.facts()
        yield "selected", dict.fromkeys(self.kept, True) | dict.fromkeys(self.dropped, False)


def fit_on_selected(request: FitRequest, kept: Sequence[str], fit: Fit) -> Fitted:
    """Fits with these of the columns that can be selected."""
    selectable, wanted = fitting_of(request.kind).selectable(request), set(kept)
    dropped, constants = [name for name in selectable if name not in wanted], None
    if dropped and _names_columns(request.spec):
        from basefit.models.typical import typical_row

        constants = typical_row(request.train.X[dropped])
    model = OnSelected(Fitted(), tuple(kept), tuple(dropped), constants)
    return replace(model, inner=fit(request.mapped(model.narrowed)))


def _names_columns(spec: Model) -> bool:
    """Whether the user's code or parameters may ask for a column by its name or place."""
    return bool(spec.transformer or spec.preprocessing == "raw" or parameter_by_column(spec))
