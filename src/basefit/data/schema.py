"""What was decided about a table's columns. It is stored with the run and applied unchanged to new rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from basefit.data.column_type import ColumnType, apply_type
from basefit.data.kind import KINDS, TaskKind, kind_named
from basefit.data.missing_codes import DAYS_ZERO, new_codes
from basefit.data.outcome import Outcome
from basefit.data.plan import HistoryPlan, SamplePlan
from basefit.data.reading.rules import ReadingRules
from basefit.data.samples import Inputs
from basefit.data.sizes import Extremes, Sizes, as_percentages, rescaled
from basefit.data.steps.record import Steps
from basefit.data.target import TargetType
from basefit.data.values.dates import timed_with_offset
from basefit.data.values.labels import as_text, error_cells
from basefit.errors import BasefitError, count, listing

POOLED, NO_SEGMENT = "(other)", "(missing)"
TREATMENT = {
    "unreadable": "cannot be read as in training; treated as missing",
    "infinite": "infinite or too large; treated as missing, as in training",
    "zoned": "with an offset from UTC, unlike training; read as written. dataset.timezone would convert",
    "rescaled": "on another scale than in training. Check the unit, a percent format and the decimal mark",
    "code": "such as -999 or 1900-01-01, far past all that training saw; treated as missing",
    "fraction": "without the % sign, read as a spreadsheet holds them: 0.35 is 35%",
    "unseen": "of a category that training never saw",
}
# Counts of values, by column and by their key in TREATMENT.
Problems = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Segments:
    """`dataset.segment`: the column whose values each get a model."""

    column: str
    type: ColumnType
    named: tuple[str, ...] = ()  # the others are pooled

    def labels(self, frame: pd.DataFrame) -> pd.Series:
        return apply_type(self.type, frame[self.column])[0].astype("str").fillna(NO_SEGMENT)

    def of(self, frame: pd.DataFrame) -> np.ndarray:
        labels = self.labels(frame)
        return np.asarray(labels.where(labels.isin(self.named), POOLED), object)


@dataclass(frozen=True)
class Schema:
    """The features and targets of a run, with how each is read and how rows become samples."""

    types: dict[str, ColumnType]  # of the features, in the table's order
    excluded: dict[str, str]  # with the reason
    targets: tuple[TargetType, ...]
    segments: Segments | None = None
    plan: SamplePlan = field(default_factory=SamplePlan)
    time_type: ColumnType | None = None
    sizes: Sizes = field(default_factory=dict)
    filled: tuple[str, ...] = ()  # the features that are seldom blank
    reading: ReadingRules = field(default_factory=ReadingRules)
    steps: Steps = field(default_factory=Steps)
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column of the file, if it has commas
    extremes: Extremes = field(default_factory=dict)

    @property
    def kind(self) -> TaskKind:
        if self.history_plan:
            return kind_named(self.history_plan.kind)
        return kind_named("multioutput" if len(self.targets) > 1 else self.targets[0].outcome.kind)

    @property
    def history_plan(self) -> HistoryPlan | None:
        """The plan, if the kind `needs_history`."""
        return self.plan if isinstance(self.plan, HistoryPlan) else None

    @property
    def used(self) -> dict[str, str]:
        return {name: column.kind for name, column in self.types.items()}

    @cached_property
    def heads(self) -> dict[str, Outcome]:
        """What each head predicts, by its name."""
        return self.plan.heads([target.outcome for target in self.targets])

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """One for each head."""
        return tuple(self.heads.values())

    @cached_property
    def sources(self) -> dict[str, str]:
        """The table's column behind each column that a model sees."""
        return {name: name for name in self.types} | self.plan.sources(list(self.types))

    @property
    def needed(self) -> tuple[str, ...]:
        """The columns that new rows must have."""
        segment = [self.segments.column] if self.segments else []
        return tuple(dict.fromkeys([*self.types, *segment, *self.plan.columns]))

    def to_json(self) -> dict[str, Any]:
        # A plan stands under the name of its kind.
        plans: dict[str, Any] = {kind.name: None for kind in KINDS.entries}
        if plan := self.history_plan:
            plans[plan.kind] = plan.to_json()
        return {
            "types": {name: column.to_json() for name, column in self.types.items()},
            "excluded": self.excluded,
            "targets": [target.to_json() for target in self.targets],
            "segments": self.segments and vars(self.segments) | {"type": self.segments.type.to_json()},
            **plans,
            "time_type": self.time_type and self.time_type.to_json(),
            "sizes": self.sizes,
            "filled": self.filled,
            "reading": asdict(self.reading),
            "steps": asdict(self.steps),
            "decimal_marks": self.decimal_marks,
            "extremes": self.extremes,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        def column(fields: Any) -> Any:
            return fields and ColumnType.from_json(fields)

        def frozen(fields: dict[str, Any]) -> dict[str, Any]:
            return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}

        segments = stored["segments"]
        plans = (kind.read_plan(stored[kind.name]) for kind in KINDS.entries if stored.get(kind.name))
        return cls(
            {name: column(fields) for name, fields in stored["types"].items()},
            stored["excluded"],
            tuple(map(TargetType.from_json, stored["targets"])),
            segments and Segments(**frozen(segments) | {"type": column(segments["type"])}),
            next(plans, None) or SamplePlan(),
            column(stored["time_type"]),
            frozen(stored["sizes"]),
            tuple(stored["filled"]),
            ReadingRules(**stored["reading"]),
            Steps.from_json(stored["steps"]),
            stored["decimal_marks"],
            frozen(stored["extremes"]),
        )


def require_columns(names: Iterable[str], frame: pd.DataFrame) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise BasefitError(
            f"The rows to predict lack {listing(map(repr, absent))}, which the model uses. They have: "
            f"{listing(frame.columns)}. If a column has a new name, add --rename NEW={absent[0]}. "
            "Otherwise add what is missing, or run again with it in dataset.drop."
        )


def typed_features(schema: Schema, frame: pd.DataFrame) -> tuple[pd.DataFrame, Problems]:
    """The features under their stored types, and what could not be read as in training."""
    columns, problems = {}, {}
    for name, column in schema.types.items():
        if schema.reading.blanks_error_cells and (errors := error_cells(frame[name])):
            column = replace(column, missing=(*column.missing, *errors))
        columns[name], problems[name, "unreadable"], problems[name, "infinite"] = apply_type(
            column, frame[name]
        )
        if name in schema.extremes:
            columns[name], more = _on_training_scale(schema, frame[name], columns[name])
            problems |= more
        elif column.kind == "datetime" and column.converts and column.first_year:
            # Training's dates lie around the middle of the hundred years that start there.
            early = columns[name].isin(DAYS_ZERO[DAYS_ZERO.year < column.first_year])
            columns[name], problems[name, "code"] = columns[name].mask(early), int(early.sum())
        if column.kind == "datetime" and not column.zones and schema.reading.warns_of_offsets:
            problems[name, "zoned"] = timed_with_offset(frame[name])
    return pd.DataFrame(columns, index=frame.index, copy=False), {key: n for key, n in problems.items() if n}


def _on_training_scale(schema: Schema, raw: pd.Series, typed: pd.Series) -> tuple[pd.Series, Problems]:
    name, problems = str(raw.name), {}
    if (codes := new_codes(typed, schema.extremes[name][1])).any():
        typed, problems[name, "code"] = typed.mask(codes), int(codes.sum())
    if schema.types[name].unit == "%" and name in schema.sizes:
        bare, typed = typed, as_percentages(raw, typed, schema.sizes, schema.extremes)
        problems[name, "fraction"] = int((typed.abs() > bare.abs()).sum())
    return typed, problems


def stray_notes(schema: Schema, frame: pd.DataFrame, most: float) -> list[str]:
    """How many words these sealed rows have in each numeric column, if no more than `most`."""
    notes = []
    for name, column in schema.types.items():
        if column.kind == "numeric" and (values := frame[name]).dtype == "str":
            unreadable = apply_type(column, values)[1]
            if 0 < unreadable <= most:
                notes.append(
                    f"{name!r} has {count(unreadable, 'value')} among the sealed rows "
                    f"that cannot be read as a number, treated as missing."
                )
    return notes


def inputs_for(schema: Schema, frame: pd.DataFrame) -> tuple[list[Inputs], Problems]:
    """What each head's model is given for these rows. Any history is looked up among them."""
    require_columns(schema.needed, frame)
    typed, problems = typed_features(schema, frame)
    percents = {name for name, column in schema.types.items() if column.unit == "%"}
    percents = {name for name in percents if not as_text(frame[name]).str.contains("%").any()}
    problems |= {(name, "rescaled"): n for name, n in rescaled(schema.sizes, typed, percents).items()}
    return head_inputs(schema, frame, typed, np.arange(len(frame))), problems


def head_inputs(schema: Schema, frame: pd.DataFrame, typed: pd.DataFrame, wanted: np.ndarray) -> list[Inputs]:
    """Each head's inputs at the positions `wanted`, with their segments."""
    segment = schema.segments.of(frame)[wanted] if schema.segments else None
    return [replace(inputs, segment=segment) for inputs in schema.plan.inputs(schema, frame, typed, wanted)]
