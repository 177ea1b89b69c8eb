"""What kind of thing a target column holds, and its values as numbers or classes."""

import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type
from basefit.data.kind import declared_kind
from basefit.data.missing_codes import missing_labels, new_target_codes
from basefit.data.outcome import Label, Outcome
from basefit.data.sizes import as_percentages, extreme_sizes, usual_sizes
from basefit.data.values.labels import (
    TRUTH,
    TRUTH_PAIRS,
    are_booleans,
    as_text,
    by_frequency,
    case_matters,
    error_cells,
    label_key,
)
from basefit.errors import BasefitError, count, listing, suggest

MAX_CLASSES = 1000
MAX_NUMBERED_CLASSES = 20
POSITIVE_WORDS = {"1", "+", "是", "pos", "positive", *(yes for yes, _ in TRUTH_PAIRS if len(yes) > 1)}
NEGATION = r"(?:(?:did|does|do|is|was|has|will) ?)?(?:not|n't|non|none|no|never|without|nicht|keine?)|un"
NO_ANSWER = r"na|[-.\u2013\u2014]+|-9{2,}"  # beside yes and no; `unknown` may be a class
LOWEST = {"log": 0, "log1p": -1}


@dataclass(frozen=True)
class TargetType:
    """How a target column is read: as numbers of a type, or as classes with their spellings."""

    outcome: Outcome
    number: ColumnType | None = None  # how a regression target is read
    quantiles: tuple[float, ...] = ()  # of its values in training, by which later ones are judged
    cased: bool = False  # classes that differ in case, such as Aa and aa, are different
    aliases: dict[str, str] = field(default_factory=dict)  # other spellings of a class; "" is missing

    def values(self, column: pd.Series, dataset: Dataset) -> np.ndarray:
        """Numbers, or indices into the classes. NaN is a missing value, and -1 an unknown class."""
        if self.number:
            return self.numbers(column)
        keys = self.keys(column)
        codes = pd.Index(self.keys(pd.Series(self.outcome.names, dtype="str"))).get_indexer(keys)
        missing = missing_labels(column, dataset) | (keys == "")
        if (codes < 0).any() and not isinstance(self.outcome.classes[0], str):
            numbers = pd.to_numeric(keys, errors="coerce").to_numpy(float)
            known = tuple(sorted(map(float, self.outcome.classes)))
            missing |= np.isin(numbers, new_target_codes(numbers, known))
        return np.where(missing, np.nan, codes)

    def numbers(self, column: pd.Series) -> np.ndarray:
        """The values on training's scale. A code for missing that is new, such as -999, is NaN."""
        assert self.number
        typed = apply_type(self.number, column)[0]
        if not self.quantiles:
            return np.asarray(typed, float)
        if self.number.unit == "%":
            seen = pd.DataFrame({str(column.name): self.quantiles})
            typed = as_percentages(column, typed, usual_sizes(seen), extreme_sizes(seen))
        return np.asarray(typed.mask(typed.isin(new_target_codes(typed.to_numpy(), self.quantiles))), float)

    def keys(self, labels: pd.Series) -> pd.Series:
        """One spelling for each class."""
        return as_text(labels) if self.cased else label_key(labels).replace(self.aliases)

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {**fields.pop("outcome"), **fields}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        reading = {name: fields.pop(name) for name in ("quantiles", "cased", "aliases")}
        number = fields.pop("number")
        return cls(Outcome(**fields), number and ColumnType.from_json(number), **reading)

    def with_text_labels(self) -> "TargetType":
        return replace(self, outcome=replace(self.outcome, classes=self.outcome.names))

    def with_classes_of(self, column: pd.Series) -> "TargetType":
        """With the labels of this column, none of them known, added after the known ones."""
        added = _labels(column, self)[0]
        return replace(self, outcome=replace(self.outcome, classes=self.outcome.classes + added))


def read_target(column: pd.Series, config: Config) -> tuple[TargetType, list[str]]:
    """The type of a target, decided from these values alone, with notes on what was inferred."""
    name, declared = str(column.name), config.target.task
    present = column[~missing_labels(column, config.dataset)]
    spelling = _spelling(present, declared)
    distinct = spelling.keys(present).nunique() if present.dtype == "str" else present.nunique()
    if distinct < 2:
        holds = f"only the value {present.iloc[0]!s}" if distinct else "no value"
        raise BasefitError(
            f"The target {name!r} has {holds} in the rows to learn from. Choose another target.column."
        )
    if declared not in ("binary", "multiclass"):
        must = declared_kind(config).needs_numbers
        if (must or distinct > 2) and (numeric := _as_numbers(present, config, must)):
            return numeric
    return _as_classes(present, spelling, config)


def check_options(target: TargetType, seen: pd.Series, config: Config) -> TargetType:
    """The type with the positive class and the transform that the config asks for."""
    outcome, asked = target.outcome, config.target
    if asked.positive is not None and not outcome.is_binary:
        raise BasefitError(
            f"target.positive={asked.positive} needs two classes, and {outcome.column!r} is {outcome.kind}. "
            "Set target.positive=null."
        )
    if asked.transform and outcome.has_classes:
        raise BasefitError(
            f"target.transform={asked.transform} is for numbers, and {outcome.column!r} holds classes. "
            "Set target.transform=null."
            + ("" if isinstance(outcome.classes[0], str) else " If they are numbers, set target=regression.")
        )
    y = target.values(seen, config.dataset)
    if asked.transform and (y <= LOWEST[asked.transform]).any():
        fits = "log1p" if np.nanmin(y) > -1 else "null (log1p needs values above -1)"
        raise BasefitError(
            f"target.transform={asked.transform} needs values above {LOWEST[asked.transform]}, and "
            f"{outcome.column!r} has {count((y <= LOWEST[asked.transform]).sum(), 'value')} that are not, "
            f"down to {np.nanmin(y):g}. Use target.transform={fits}."
        )
    positive = _positive(target, y, asked.positive) if outcome.is_binary else None
    return replace(target, outcome=replace(outcome, positive=positive, transform=asked.transform))


def _as_numbers(present: pd.Series, config: Config, must: bool) -> tuple[TargetType, list[str]] | None:
    name = str(present.name)
    if not must and name in config.dataset.categorical:
        return None
    must |= name in config.dataset.numeric
    number, notes = infer_type(name, present, config.dataset, role="number" if must else "feature")
    if number.kind != "numeric":
        return None
    values = apply_type(number, present)[0]
    if values.isna().mean() > 0.5:
        raise BasefitError(
            f"target={config.target.task} needs numbers, and {name!r} holds values such as "
            f"{listing(present[values.isna()].unique(), 3)}. For classes, use target=auto."
        )
    sizes = values.value_counts().sort_index()
    if not must and len(sizes) <= MAX_NUMBERED_CLASSES and not np.any(sizes.index % 1):
        # Counts and ratings thin out towards an end; the codes of classes do not.
        thin = min(sizes.iloc[0], sizes.iloc[-1]) < max(3, 0.01 * len(values))
        if (
            (len(sizes) < 5 or not thin)
            and config.target.task != "multioutput"
            and not config.target.transform
        ):
            return None
        free = config.target.task != "multioutput" and not config.target.transform
        notes = [
            *notes,
            f"{name!r} is taken for a number." + f" For {len(sizes)} classes, set target=multiclass." * free,
        ]
    judged = name not in config.dataset.numeric and len(sizes) > 1
    quantiles = tuple(values.quantile(np.linspace(0, 1, 21)).tolist()) if judged else ()
    return TargetType(Outcome(name, "regression"), number, quantiles), list(notes)


def _spelling(present: pd.Series, declared: str) -> TargetType:
    """A type that as yet only knows which labels are one class: `Y` and `yes`, or `>50K.` and `>50K`."""
    target = TargetType(Outcome(str(present.name), "multiclass"))
    if present.dtype != "str" or len(spellings := by_frequency(present)) > 2 * MAX_CLASSES:
        return target
    keys = label_key(spellings)
    if case_matters(spellings, keys):
        return replace(target, cased=True)
    keys = keys.dropna().drop_duplicates()
    blank, bare = keys.str.fullmatch(NO_ANSWER), keys.str.replace(r"""^['"]|['".]$""", "", regex=True)
    words = set(bare[~blank])
    if declared != "multiclass" and len(keys) > 2 and TRUTH.keys() >= words and are_booleans(words):
        bare = bare.map(TRUTH).fillna("") if len(words) > 1 else keys
    else:
        bare = bare.mask(bare == "", keys)
    bare = bare.mask(keys.isin(label_key(pd.Series(error_cells(spellings), dtype="str"))), "")
    usual = keys.groupby(bare).transform("first").mask(bare == "", "")
    return replace(
        target, aliases={key: alias for key, alias in zip(keys, usual, strict=True) if key != alias}
    )


def _as_classes(present: pd.Series, spelling: TargetType, config: Config) -> tuple[TargetType, list[str]]:
    name, declared = str(present.name), config.target.task
    classes, merged = _labels(present, spelling)
    if declared == "binary" and len(classes) != 2:
        raise BasefitError(
            f"target=binary needs two classes, and {name!r} has {len(classes):,}: {listing(classes, 8)}. "
            "Use target=auto, or keep two of them with dataset.query."
        )
    if len(classes) > MAX_CLASSES or (
        len(classes) > MAX_NUMBERED_CLASSES and len(classes) > len(present) / 2
    ):
        raise BasefitError(
            f"The target {name!r} has {len(classes):,} different values in {len(present):,} rows, such as "
            f"{listing(classes, 3)}: too many for classes (the limit is {MAX_CLASSES:,}, "
            "and half the rows). "
            "If they are numbers, set target=regression."
        )
    notes = [f"Labels of {name!r} that differ only in spelling are merged: {listing(merged, 4)}."] * bool(
        merged
    )
    if declared == "auto" and len(classes) > 2 and not isinstance(classes[0], str):
        notes.append(f"{name!r} is taken for {len(classes)} classes. For a number, set target=regression.")
    kind = "binary" if len(classes) == 2 and declared != "multiclass" else "multiclass"
    return replace(spelling, outcome=Outcome(name, kind, classes)), notes  # type: ignore[arg-type]


def _labels(present: pd.Series, target: TargetType) -> tuple[tuple[Label, ...], list[str]]:
    """The classes, each in its commonest spelling, and the spellings that were merged into them."""
    spellings = by_frequency(present)
    spellings = spellings[target.keys(spellings) != ""]
    usual = spellings.groupby(target.keys(spellings).to_numpy(), sort=False).transform("first")
    merged = [f"{one!r} as {other!r}" for one, other in zip(spellings, usual, strict=True) if one != other]
    return tuple(sorted(_typed_labels(usual.drop_duplicates().tolist()))), merged


def _typed_labels(labels: list[Label]) -> list[Label]:
    """Text that Python would write the same way becomes the boolean or number that it spells."""
    texts = [str(label) for label in labels]
    if set(texts) <= {"True", "False"}:
        return [text == "True" for text in texts]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return [int(text) for text in texts]
    if all(re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and str(float(text)) == text for text in texts):
        return [float(text) for text in texts]
    return labels


def _positive(target: TargetType, y: np.ndarray, asked: str | None) -> int:
    outcome = target.outcome
    *keys, key = target.keys(pd.Series([*outcome.names, str(asked)], dtype="str"))
    if asked is not None:
        if key not in keys:
            raise BasefitError(
                f"target.positive={asked} is not a class of {outcome.column!r}. "
                f"{suggest(asked, outcome.names)}"
            )
        return keys.index(key)
    for at, (key, other) in enumerate((keys, keys[::-1])):
        if key in POSITIVE_WORDS or (key, other) in TRUTH_PAIRS or _negates(other, key):
            return at
    return int((y == 1).sum() <= (y == 0).sum())


def _negates(label: str, word: str) -> bool:
    """Whether the label is the word's negation: `not fraud`, `NonFraud`, `did not churn` or a bare `no`."""
    label, word = (re.sub(r"[\s_-]+", " ", text) for text in (label, word))
    if not (found := re.fullmatch(rf"(?:.* )?(?:{NEGATION}) ?(?:an? )?(.*)", label)):
        return False
    stem = re.sub("(e?[ds]|e|ing)$", "", found[1])
    return f" {stem}" in f" {word}" and (len(stem) > 2 or label in ("no", "none", "not"))
