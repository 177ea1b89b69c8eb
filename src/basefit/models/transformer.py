"""`model.transformer`: the user's own step, fitted on a model's train rows before basefit's preprocessing."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from basefit.config.user_code import import_object
from basefit.data.samples import FeatureKind, Inputs, kind_of
from basefit.errors import BasefitError, listing
from basefit.models.base_model import fit_pipeline
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.request import Fit, FitRequest
from basefit.models.scales import fit_rescaled
from basefit.models.transformer_output import (
    BadOutput,
    as_frame,
    as_matrix,
    is_wide,
    kinds_of,
    reordered,
    typed,
)
from basefit.models.typical import typical_row

WEIGHT = "sample_weight"
WHAT_TO_NAME = "Name a transformer's class, or a function with no arguments that returns a transformer."
# Other rows are transformed in chunks of this many cells, since the output may be very wide.
CHUNK_CELLS = 20_000_000
PROBE_ROWS = 200
# Tracing an output to its sources costs one transform for each column.
MAX_TRACED = 300
# By column of the output, the share that each of the user's columns has in it.
Sources = dict[str, dict[str, float]]


@dataclass(frozen=True)
class FittedTransformer:
    """The user's transformer, fitted, with the types that its input and output had in the train rows."""

    path: str
    transformer: Any
    categories: dict[str, pd.Index]  # of the train rows, by the user's column
    kinds: dict[str, FeatureKind]  # by column of the output

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        with _blamed(self.path, "transform", X):
            output = self.transformer.transform(_handed(X, self.categories))
            return _finite(typed(as_frame(output, len(X)), self.kinds))


@dataclass(frozen=True)
class WideFeatures:
    """Stands in for the preprocessor, where the transformer gives a wide sparse matrix."""

    step: FittedTransformer
    keep_sparse: bool

    @property
    def sources_(self) -> list[str]:
        return list(self.step.kinds)

    @property
    def categorical_(self) -> list[int]:
        return []

    def transform(self, X: pd.DataFrame) -> Any:
        with _blamed(self.step.path, "transform", X):
            output = self.step.transformer.transform(_handed(X, self.step.categories))
            return as_matrix(output, len(X), self.keep_sparse)


@dataclass(frozen=True)
class AfterTransformer(Wrapper):
    """A model of a transformer's output, which answers in the user's columns."""

    step: FittedTransformer
    sources: Sources | None
    infinite: tuple[str, ...]  # columns of the output in which train rows had such a value
    wide: bool  # the inner model takes the user's columns, through `WideFeatures`
    typical: pd.DataFrame | None = None  # of the user's columns, for reasons

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self._in_chunks(self.inner.predict, inputs)

    @property
    def decides(self) -> bool:
        return self.inner.decides

    def votes(self, inputs: Inputs) -> np.ndarray:
        return self._in_chunks(self.inner.votes, inputs)

    def _in_chunks(self, ask: Callable[[Inputs], np.ndarray], inputs: Inputs) -> np.ndarray:
        if not len(inputs):  # which scikit-learn's transformers refuse
            return ask(replace(inputs, X=typed(pd.DataFrame(columns=list(self.step.kinds)), self.step.kinds)))
        return np.concatenate([ask(part) for part in self.inner_inputs(inputs)])

    def inner_inputs(self, inputs: Inputs) -> Iterator[Inputs]:
        chunks = 1 + len(inputs) * len(self.step.kinds) // CHUNK_CELLS
        parts: Iterator[Inputs] = map(inputs.take, np.array_split(np.arange(len(inputs)), chunks))
        return parts if self.wide else (replace(part, X=self.step.transform(part.X)) for part in parts)

    def importance(self) -> dict[str, float] | None:
        if self.sources is None:
            return None
        totals: dict[str, float] = {}
        for output, importance in (self.inner.importance() or {}).items():
            for name, share in self.sources[output].items():
                totals[name] = totals.get(name, 0) + importance * share
        total = sum(totals.values())
        return {name: value / total for name, value in totals.items()} if total > 0 else None

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return {
            name: (inputs.X[name].notna() & ~inputs.X[name].isin(seen)).to_numpy()
            for name, seen in self.step.categories.items()
        }

    def facts(self) -> Iterator[Fact]:
        yield from (("infinite_output", name) for name in self.infinite)
        yield from self.inner.facts()


def build_transformer(path: str) -> Any:
    """A transformer of its own for each call, or a refusal that says what is wrong with the path."""
    module, _, name = path.rpartition(".")
    # Importing changes sys.path, which the threads of the folds must not do.
    factory = getattr(sys.modules.get(module), name, None) or import_object(path, "model.transformer")
    with _blamed(path, "its call with no arguments"):
        transformer = deepcopy(factory() if callable(factory) else factory)
    if not (
        hasattr(transformer, "fit") and any(hasattr(o, "transform") for o in (transformer, type(transformer)))
    ):
        raise BasefitError(
            f"model.transformer={path} gives {type(transformer).__name__}, which lacks fit or transform. "
            + WHAT_TO_NAME
        )
    return transformer


def fit_after_transformer(request: FitRequest, path: str, fit: Fit) -> Fitted:
    """Fits the transformer at `path` to the train rows, and then `fit` to its output."""
    train, transformer = request.train, build_transformer(path)
    categories = {
        str(name): train.X[name].cat.remove_unused_categories().cat.categories.sort_values()
        for name in train.X.select_dtypes("category")
    }
    y = train.y if request.outcome.positive is None else (train.y == request.outcome.positive).astype(int)
    with _blamed(path, "fit", train.X):
        _settle(transformer, request)
        given, target = _handed(train.X, categories), pd.Series(y, name=request.outcome.column, copy=True)
        weights = (
            {} if train.weight is None else dict.fromkeys(_weight_names(transformer), train.weight.copy())
        )
        if hasattr(transformer, "fit_transform"):  # which may cross-fit, as TargetEncoder's does
            output = transformer.fit_transform(given, target, **weights)
        else:
            transformer.fit(given, target, **weights)
            output = transformer.transform(_handed(train.X, categories))
        # The lags of rows with a past are rescaled later, and so must stay columns.
        wide = is_wide(output) and not train.has_past
        frame = as_frame(as_matrix(output, len(train), True)[:1], 1) if wide else as_frame(output, len(train))
        step = FittedTransformer(path, transformer, categories, kinds_of(frame, train.X))
        X = typed(frame, step.kinds)
        probe = train.X.sample(min(len(train), PROBE_ROWS, CHUNK_CELLS // X.shape[1]), random_state=0)
        probed = step.transform(probe)
        _check_order(step, probe, probed)
    if wide:
        inner = _fit_on_matrix(request, step, output)
    else:
        val = replace(request.val, X=step.transform(request.val.X)) if request.val else None
        inner = fit(replace(request, train=replace(train, X=_finite(X)), val=val))
    sources = _sources(step, probe, probed)
    return AfterTransformer(inner, step, sources, tuple(_infinite(X)), wide, typical_row(train.X))


def _fit_on_matrix(request: FitRequest, step: FittedTransformer, output: Any) -> Fitted:
    def encode(keep_sparse: bool) -> tuple[WideFeatures, Any]:
        with _blamed(step.path, "fit"):
            return WideFeatures(step, keep_sparse), as_matrix(output, len(request.train), keep_sparse)

    # The matrix has no names, so a parameter that names a column must not find the user's.
    nameless = replace(request, train=replace(request.train, X=request.train.X[[]]))
    return fit_rescaled(nameless, partial(fit_pipeline, encode=encode))


@contextmanager
def _blamed(path: str, stage: str, given: pd.DataFrame | None = None) -> Iterator[None]:
    try:
        yield
    except BadOutput as fault:
        raise BasefitError(f"model.transformer={path} {fault}") from None
    except BasefitError:
        raise
    except Exception as error:
        file = getattr(sys.modules.get(path.rpartition(".")[0]), "__file__", None)
        users_frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
        ]
        place = (
            f" ({Path(users_frames[-1].filename).name}, line {users_frames[-1].lineno})"
            if users_frames
            else ""
        )
        cause = " ".join(str(error).split())[:400].removesuffix(".")
        hint = WHAT_TO_NAME
        if given is not None:
            columns = listing((f"{name} ({kind_of(given[name])})" for name in given), 8)
            hint = f"It gets a DataFrame of the features, with their blanks: {columns}."
        raise BasefitError(
            f"model.transformer={path} failed in {stage}{place}: {type(error).__name__}: {cause}. {hint}"
        ) from error


def _handed(X: pd.DataFrame, categories: dict[str, pd.Index]) -> pd.DataFrame:
    """A copy, in which each category has the code that it had in the train rows, and new ones come last."""
    X = X.reset_index(drop=True)
    for name, seen in categories.items():
        new = X[name].cat.remove_unused_categories().cat.categories.difference(seen)
        X[name] = X[name].cat.set_categories(seen.append(new) if len(new) else seen)
    return X


def _settle(transformer: Any, request: FitRequest) -> None:
    """Sets what the user left to chance, or to a guess that takes whole numbers for classes."""
    params = transformer.get_params() if hasattr(transformer, "get_params") else {}
    for name, value in params.items():
        parameter = name.rpartition("__")[2]
        if parameter == "random_state" and (value is None or isinstance(value, int)):
            transformer.set_params(**{name: request.seed_from(value)})
        elif parameter == "target_type" and value == "auto" and not request.classes:
            transformer.set_params(**{name: "continuous"})
    for part in (transformer, *params.values()):
        # It shuffles its folds, and takes their seed only through a splitter.
        unseeded = isinstance(part, TargetEncoder) and getattr(part, "shuffle", True) is not False
        if unseeded and isinstance(part.cv, int) and not isinstance(getattr(part, "random_state", None), int):
            splitter = KFold if part.target_type == "continuous" else StratifiedKFold
            part.set_params(cv=splitter(part.cv, shuffle=True, random_state=request.seed_from()))


def _weight_names(transformer: Any) -> list[str]:
    """The arguments under which it, or each step of a pipeline, takes row weights."""
    if steps := getattr(transformer, "steps", None):
        return [f"{name}__{inner}" for name, step in steps for inner in _weight_names(step)]
    takes = hasattr(transformer, "fit") and WEIGHT in inspect.signature(transformer.fit).parameters
    if takes and hasattr(transformer, "fit_transform"):
        entries = inspect.signature(transformer.fit_transform).parameters.values()
        takes = any(entry.name == WEIGHT or entry.kind is entry.VAR_KEYWORD for entry in entries)
    return [WEIGHT] * takes


def _infinite(X: pd.DataFrame) -> list[str]:
    numbers = X.select_dtypes("float")
    return list(numbers.columns[np.isinf(numbers.to_numpy()).any(axis=0)])


def _finite(X: pd.DataFrame) -> pd.DataFrame:
    X = X.copy(deep=False)
    for name in _infinite(X):
        X[name] = X[name].mask(np.isinf(X[name]))
    return X


def _check_order(step: FittedTransformer, probe: pd.DataFrame, probed: pd.DataFrame) -> None:
    """An array has no index to show a sort. But shuffled rows then give the same rows in the wrong places."""
    order = np.random.default_rng(0).permutation(len(probe))
    expected, found = _row_hashes(probed)[order], _row_hashes(step.transform(probe.iloc[order]))
    if (expected != found).any() and np.array_equal(np.sort(expected), np.sort(found)):
        raise reordered()


def _row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """In 32 bits, since the last digits of a sum may depend on a row's place."""
    frame = frame.iloc[:, :MAX_TRACED]
    coarse = frame.astype(dict.fromkeys(frame.select_dtypes("float"), "float32"))
    return pd.util.hash_pandas_object(coarse, index=False).to_numpy()


def _sources(step: FittedTransformer, probe: pd.DataFrame, probed: pd.DataFrame) -> Sources | None:
    """A column that keeps its name is its own source. Another's are those that move it when shuffled."""
    sources: Sources = {name: {name: 1.0} if name in probe else {} for name in step.kinds}
    made = [name for name in step.kinds if name not in probe]
    if not made:
        return sources
    if probe.shape[1] > MAX_TRACED:
        return None
    numbers = [name for name in made if step.kinds[name] == "numeric"]
    others = [name for name in made if step.kinds[name] != "numeric"]
    moves = []
    for name in probe:
        shuffled = probe.copy(deep=False)
        shuffled[name] = probe[name].array.take(np.roll(np.arange(len(probe)), 1))
        try:
            moved = step.transform(shuffled)
        except BasefitError:  # it may refuse rows that could not occur
            return None
        squares = np.nansum((moved[numbers].to_numpy() - probed[numbers].to_numpy()) ** 2, axis=0)
        changed = [
            (moved[other].astype(str).fillna("") != probed[other].astype(str).fillna("")).sum()
            for other in others
        ]
        moves.append(np.append(squares, changed))
    for output, by_source in zip(numbers + others, np.transpose(moves), strict=True):
        sources[output] = {
            probe.columns[at]: float(by_source[at] / by_source.sum()) for at in np.flatnonzero(by_source)
        }
    return sources
