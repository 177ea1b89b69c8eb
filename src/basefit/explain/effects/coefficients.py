"""A linear model's coefficients, in the units of the user's columns.

They are read from each column's part in the predictions of real rows. That undoes any scaling and encoding,
and shows which columns have no one coefficient, such as those behind a generated feature.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.samples import Samples, kind_of
from basefit.data.schema import NO_SEGMENT
from basefit.explain.reasons import explainer_for
from basefit.explain.result import Coefficient, CoefficientTable
from basefit.models.fitted import Average, Fitted, Wrapper
from basefit.runs.predictor import Predictor

MAX_COLUMNS, MAX_LABELS, MAX_CLASSES, SAMPLE_ROWS = 40, 50, 12, 200
# Of a column's whole part: what rounding may leave unexplained by its coefficients.
TOLERANCE = 1e-4


def linear_coefficients(
    predictor: Predictor, samples: Samples, columns: Sequence[str]
) -> CoefficientTable | None:
    """Those of the first output for these columns, before any calibration. None for any other model."""
    model, outcome = _unadjusted(predictor.models[0]), predictor.schema.outcomes[0]
    if not _is_linear(model) or samples.has_past or len(outcome.classes) > MAX_CLASSES:
        return None
    explainer = explainer_for(replace(predictor, models=(model,)), 0)
    if explainer.methods - {"native", "generated"} or (
        outcome.has_classes and explainer.scale == "prediction"
    ):
        return None
    X = samples.X.reset_index(drop=True)
    usable = [name for name in columns if kind_of(X[name]) in ("numeric", "categorical")][:MAX_COLUMNS]
    wanted = {name: _telling_rows(X[name]) for name in usable}
    rows = np.unique(np.concatenate([np.linspace(0, len(X) - 1, SAMPLE_ROWS).astype(int), *wanted.values()]))
    parts = explainer.effects(samples.inputs.take(rows)).values
    place = {name: at for at, name in enumerate(dict.fromkeys(predictor.schema.sources.values()))}
    terms = [term for name in usable for term in _terms(X[name], rows, wanted[name], parts[:, place[name]])]
    listed = {term.column for term in terms}
    left_out = tuple(name for name in columns if name not in listed)
    labels = {name: X[name].nunique(dropna=False) for name in usable if kind_of(X[name]) == "categorical"}
    rare = {
        name: total - MAX_LABELS for name, total in labels.items() if name in listed and total > MAX_LABELS
    }
    others = tuple(other.column for other in predictor.schema.outcomes if other.column != outcome.column)
    table = CoefficientTable(explainer.scale, tuple(terms), left_out, rare, outcome.column, others)
    return table if terms else None


def _unadjusted(model: Fitted) -> Fitted:
    if isinstance(model, Average):
        return replace(model, members=tuple(map(_unadjusted, model.members)))
    return model.unadjusted


def _is_linear(model: Fitted) -> bool:
    if isinstance(model, Average):
        return model.alike and all(map(_is_linear, model.members))
    if isinstance(model, Wrapper):
        return _is_linear(model.inner)
    return getattr(getattr(model, "learner", None), "spread", None) is not None


def _labels(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna(NO_SEGMENT)


def _telling_rows(column: pd.Series) -> np.ndarray:
    """A row of each common label, the commonest first; or of the least number, the greatest and a blank."""
    if kind_of(column) == "numeric":
        ends = (
            [column.idxmin(), column.idxmax(), *np.flatnonzero(column.isna())[:1]] if column.count() else []
        )
        return np.array(ends, int)
    codes = column.cat.codes
    return np.array([np.argmax(codes == code) for code in codes.value_counts().index[:MAX_LABELS]], int)


def _terms(column: pd.Series, rows: np.ndarray, telling: np.ndarray, parts: np.ndarray) -> list[Coefficient]:
    """None if the column's `parts` in the predictions of `rows` are no line, or differ within a label."""
    name, values, at = str(column.name), column.iloc[rows], np.searchsorted(rows, telling)
    if len(set(at)) < 2:
        return []
    changes = parts[at[1:]] - parts[at[0]]
    terms: list[tuple[str | None, str | None, np.ndarray]]
    if kind_of(column) == "numeric":
        distance = values.to_numpy() - values.iloc[at[0]]
        slope = changes[0] / (distance[at[1]] or 1)
        expected = parts[at[0]] + np.outer(distance, slope)
        terms = [(None, None, slope)] if distance[at[1]] else []
        if len(at) > 2:
            median = f"{column.median():.6g}"
            expected[np.isnan(distance)] = parts[at[2]]
            terms.append((NO_SEGMENT, median, changes[1] - (float(median) - values.iloc[at[0]]) * slope))
    else:
        labels = _labels(values).to_numpy()
        expected = pd.DataFrame(parts).groupby(labels).transform("first").to_numpy()
        terms = [
            (label, labels[at[0]], change) for label, change in zip(labels[at[1:]], changes, strict=True)
        ]
    if np.nanmax(np.abs(parts - expected)) > TOLERANCE * np.ptp(parts):
        return []
    return [Coefficient(name, label, against, tuple((size + 0.0).tolist())) for label, against, size in terms]
