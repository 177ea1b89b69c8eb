"""What a join's config asks of the other table."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from basefit.config.schema import Dataset, Join
from basefit.data.aggregate import OF_NUMBERS
from basefit.data.join.windows import Window
from basefit.data.names import resolve
from basefit.errors import BasefitError, suggest

FUNCTIONS = (*OF_NUMBERS, "first", "last", "count", "nunique")
READING_KEYS = re.compile(r"dataset\.(?=(?:encoding|sep|decimal|sheet|date_format|time)\b)")


@dataclass(frozen=True)
class JoinPlan:
    """The other table's columns by their part in the join, as it spells them."""

    keys: tuple[str, ...]
    time: str | None
    columns: tuple[str, ...]
    functions: dict[str, tuple[str, ...]]
    windows: tuple[Window, ...]

    @property
    def summaries(self) -> list[tuple[str, str, Window | None]]:
        """The column, the function and the window of each summary, in the order in which they are added."""
        return [
            (column, function, window)
            for column, functions in self.functions.items()
            for function in dict.fromkeys(functions)
            for window in self.windows or (None,)
        ]

    @property
    def needed(self) -> set[str]:
        return {*self.keys, *filter(None, [self.time]), *self.columns, *self.functions}


def key_pairs(join: Join) -> list[tuple[str, str]]:
    """Each key's name in the main table and in the other."""
    halves = (entry.partition("=") for entry in join.by)
    return [(ours.strip(), theirs.strip() or ours.strip()) for ours, _, theirs in halves]


def windows_of(name: str, join: Join) -> tuple[Window, ...]:
    return tuple(Window.read(text, f"dataset.join.{name}") for text in dict.fromkeys(join.window))


def check_join(name: str, join: Join, dataset: Dataset) -> None:
    """Refuses a join whose config is at fault, whatever the tables hold."""
    key = f"dataset.join.{name}"
    if not join.by and not join.time:
        raise BasefitError(f"{key} needs the columns that the two tables share. Set {key}.by.")
    if join.time and not dataset.time:
        raise BasefitError(
            f"{key}.time={join.time} needs each row's own time to compare it with. Set dataset.time."
        )
    if (windows := windows_of(name, join)) and not join.time:
        raise BasefitError(f"{key}.window needs the other table's times. Set {key}.time.")
    if len(windows) > 1 and not join.functions:
        raise BasefitError(
            f"{key}.window lists several spans, but the join takes one row, the latest. Keep one span, or "
            f"set {key}.functions to sum up each."
        )
    for column, functions in join.functions.items():
        for function in functions or ("",):
            if function not in FUNCTIONS:
                raise BasefitError(
                    f"{key}.functions asks for {function!r} of {column!r}, which is no function. "
                    f"{suggest(function, FUNCTIONS)}"
                )


def plan_of(name: str, join: Join, columns: Iterable[str]) -> JoinPlan:
    """The join's names, resolved against the other table's `columns`."""
    columns = list(columns)

    def found(column: str, part: str) -> str:
        try:
            return resolve(column, columns, f"dataset.join.{name}.{part}")
        except BasefitError as error:
            message = error.args[0].replace("which is no column", f"which is no column of {join.source}", 1)
            hint = " Where the tables name a key differently, write ours=theirs." * (part == "by")
            raise BasefitError(with_join_keys(message, name) + hint) from None

    keys = tuple(found(theirs, "by") for _, theirs in key_pairs(join))
    time = found(join.time, "time") if join.time else None
    functions = {found(column, "functions"): asked for column, asked in join.functions.items()}
    if join.columns or functions:
        added = [found(column, "columns") for column in join.columns]
    else:
        added = [column for column in columns if column != time]
    added = [column for column in dict.fromkeys(added) if column not in keys]
    if not added and not functions:
        raise BasefitError(
            f"dataset.join.{name} has no column to add but its keys. To count the rows of {join.source}, set "
            f"'dataset.join.{name}.functions={{{(*keys, time)[0]}:[count]}}'."
        )
    return JoinPlan(keys, time, tuple(added), functions, windows_of(name, join))


def reading_options(join: Join, dataset: Dataset) -> Dataset:
    """How the other table is read. The main file's layout says nothing of it."""
    return Dataset(
        encoding=join.encoding or dataset.encoding,
        sep=join.sep,
        decimal=join.decimal,
        sheet=join.sheet,
        date_format=join.date_format,
        quoted=dataset.quoted,
        ragged=dataset.ragged,
        na_values=dataset.na_values,
        timezone=dataset.timezone,
        numeric=dataset.numeric,
    )


def with_join_keys(message: str, name: str) -> str:
    """A message about the other table, which advises the join's keys in place of the dataset's."""
    return READING_KEYS.sub(lambda _: f"dataset.join.{name}.", message)


def about(name: str, messages: Iterable[str]) -> list[str]:
    """Messages on the other table, each led by the join's key."""
    return [f"dataset.join.{name}: {with_join_keys(message, name)}" for message in messages]


@contextmanager
def refusals_about(name: str) -> Iterator[None]:
    """Rewords a refusal as `about` does."""
    try:
        yield
    except BasefitError as error:
        raise type(error)(*about(name, error.args[:1])) from None
