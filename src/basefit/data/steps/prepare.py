"""`dataset.prepare`: the user's own function, from a DataFrame to the same rows with other columns."""

import re
import traceback
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from basefit.config.user_code import import_object, working_directory_importable
from basefit.data.column_type import ColumnType
from basefit.data.steps.operands import differing, stored_form
from basefit.data.steps.record import Unmade
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing
from basefit.findings import Finding

SUBSET_ROWS, LONE_ROWS, LONE_GAPS, LONE_COLUMNS = 2000, 3, 10, 30
SAMPLE_ROWS, MADE = 1000, "made by dataset.prepare: "
# A value of each kind, to see whether a function reads a column that the rows lack.
STAND_INS = {"numeric": 1234.5, "datetime": pd.Timestamp("2001-02-03")}


def prepared_columns(
    path: str, rows: pd.DataFrame, withheld: Collection[str], first: bool = False, sealed: bool = False
) -> pd.DataFrame:
    """What the function makes of these rows, under their own index and in their own order.

    The `first` call also tries whether a function that makes a new index keeps the order.
    An error on `sealed` rows is not quoted, since it may quote them.
    """
    function, setting = import_object(path, "dataset.prepare:"), f"dataset.prepare={path}"
    # Unlike 0, 1, 2, this index shows whether a sort or a merge has put a fresh one in its place.
    given = rows.set_axis(pd.RangeIndex(1, len(rows) + 1))
    try:
        with working_directory_importable():
            result = function(given.copy())
    except Exception as error:  # the function is the user's, and may raise anything
        own = [step for step in traceback.extract_tb(error.__traceback__) if step.name == path.split(".")[-1]]
        place = f" in line {own[-1].lineno}" if own else ""
        hint = " It is never handed the target; model.transformer is." * any(
            re.search(rf"\b{re.escape(n)}\b", str(error)) for n in withheld
        )
        cause = " on the test rows" if sealed else f": {error}"
        raise BasefitError(f"{setting} raised {type(error).__name__}{place}{cause}.{hint}") from None
    if not isinstance(result, pd.DataFrame):
        raise BasefitError(f"{setting} must return a pandas DataFrame, and returned {type(result).__name__}.")
    if len(result) != len(rows):
        raise BasefitError(
            f"{setting} turned {len(rows):,} rows into {len(result):,}, and must keep them all. To leave "
            "rows out use dataset.query, and to add another table's columns use dataset.join."
        )
    result = result.rename(columns=str)
    if len(twice := result.columns[result.columns.duplicated()]):
        raise BasefitError(f"{setting} returned several columns called {listing(map(repr, twice.unique()))}.")
    if result.index.is_unique and result.index.isin(given.index).all():
        result = result.loc[given.index]
    elif not _in_order(given, result := result.set_axis(given.index)) or (
        first and not _follows_a_shuffle(path, given, result)
    ):
        raise BasefitError(
            f"{setting} returned the rows in another order and under a new index, so they cannot be matched. "
            "Keep the index: leave out reset_index and ignore_index, and give a merge how='left'."
        )
    return result.set_axis(rows.index)


def _in_order(given: pd.DataFrame, result: pd.DataFrame) -> bool:
    """Whether no column came back with its values in another order."""
    shared = given.columns.intersection(result.columns)
    return not any(_same_values(given[n], result[n]) and not given[n].equals(result[n]) for n in shared)


def _same_values(one: pd.Series, other: pd.Series) -> bool:
    return bool(
        one.dtype == other.dtype and one.value_counts().sort_index().equals(other.value_counts().sort_index())
    )


def _follows_a_shuffle(path: str, given: pd.DataFrame, result: pd.DataFrame) -> bool:
    """Whether each row's results move with it. Under a new index, nothing else shows whose they are."""
    order = np.random.default_rng(0).permutation(len(given))
    shuffled = given.iloc[order]
    again = prepared_columns(path, shuffled, ())
    kept = (n for n in given if n in again and given[n].nunique() > 1)
    return any(shuffled[n].equals(again[n]) for n in kept) or not differences(result, again)


def differences(expected: pd.DataFrame, found: pd.DataFrame) -> list[str]:
    """The columns that differ in the rows of `found`, by more than 32-bit rounding at their usual size."""

    def differs(name: str) -> bool:
        whole = stored_form(expected[name])
        size = 0 if whole.dtype == "str" else whole.abs().replace([0, np.inf], np.nan).median()
        return bool(
            differing(whole.loc[found.index], stored_form(found[name]), 1e-5 * np.nan_to_num(size)).any()
        )

    return [name for name in expected if name not in found or differs(name)]


def sample_of(rows: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Some rows beside their results, by which to know the function again. Text results are checksums."""
    at = rows.reset_index(drop=True).sample(min(len(rows), SAMPLE_ROWS), random_state=0).index
    made = _as_numbers(results.iloc[at]).add_prefix(MADE)
    return pd.concat([rows.iloc[at], made], axis=1).reset_index(drop=True)


def inputs_in(sample: pd.DataFrame) -> pd.DataFrame:
    return sample[[name for name in sample if not name.startswith(MADE)]]


def check_sample(path: str, sample: pd.DataFrame) -> None:
    rows = inputs_in(sample)
    then = sample.drop(columns=list(rows)).rename(columns=lambda name: name.removeprefix(MADE))
    now = _as_numbers(prepared_columns(path, rows, ()))
    if changed := [name for name in differences(then, now) if name in now]:
        raise BasefitError(
            f"dataset.prepare={path} no longer makes the same {listing(map(repr, changed), 4)} of the same "
            "rows. The function, or a file, a variable or a clock that it reads, has changed since the run. "
            "Restore it, or run again."
        )


def _as_numbers(results: pd.DataFrame) -> pd.DataFrame:
    def checksums(values: pd.Series) -> pd.Series:
        return as_text(values).map(lambda text: zlib.crc32(text.encode()), na_action="ignore").astype(float)

    columns = {name: stored_form(values) for name, values in results.items()}
    return pd.DataFrame({n: checksums(own) if own.dtype == "str" else own for n, own in columns.items()})


def reads_any(path: str, rows: pd.DataFrame, results: pd.DataFrame, absent: Mapping[str, ColumnType]) -> bool:
    """Whether the function would make something else of these rows if they had the `absent` columns."""
    given = {n: STAND_INS.get(column.kind, True if column.boolean else "?") for n, column in absent.items()}
    with suppress(BasefitError):
        other = prepared_columns(path, rows[:SUBSET_ROWS].assign(**given), ())
        return bool(differences(results[:SUBSET_ROWS], other) or set(other) - {*results, *absent})
    return False


def inputs_of(
    path: str, rows: pd.DataFrame, outputs: list[str], among: Collection[str] | None = None
) -> dict[str, set[str]]:
    """For each output, the columns that change it when they are shuffled.

    Given some to look `among`, their blanks stay in place, so only those count whose values matter.
    """
    random, inputs = np.random.default_rng(0), {name: set[str]() for name in outputs}
    rows = rows.sample(min(len(rows), 10 * SUBSET_ROWS), random_state=0)
    usual = prepared_columns(path, rows, ()).reindex(columns=outputs)
    for name in rows if among is None else among:
        order = np.arange(len(rows))
        moved = order if among is None else order[rows[name].notna()]
        order[moved] = random.permutation(moved)
        with suppress(BasefitError):  # it may refuse rows that make no sense, such as an end before its start
            shuffled = rows.assign(**{name: rows[name].array.take(order)})
            for output in differences(usual, prepared_columns(path, shuffled, ())):
                inputs[output].add(name)
    return inputs


def _trials(rows: pd.DataFrame) -> list[np.ndarray]:
    """Positions of the rows to try together.

    Filling shows only in a row with a blank, and clipping only in one with an extreme. Both may be rare.
    """
    order = np.random.default_rng(0).permutation(len(rows))
    blank = rows.isna().to_numpy()[order]
    gaps = order[np.unique(blank.argmax(axis=0)[blank.any(axis=0)])]  # a row for each column with a blank
    numbers = rows.select_dtypes("number").dropna(axis=1, how="all").reset_index(drop=True)
    extremes = [np.unique(ends) for ends in (numbers.idxmin(), numbers.idxmax())] if numbers.size else []
    alone = dict.fromkeys([*order[-LONE_ROWS:], *gaps[:LONE_GAPS]])
    half = order[: min(SUBSET_ROWS, len(rows) // 2 + 1)]
    return [half, *(np.array([row]) for row in alone), *extremes, *[gaps] * (len(gaps) > LONE_GAPS)]


def completed(results: pd.DataFrame, unmade: Unmade) -> pd.DataFrame:
    lacking = {
        name: np.nan if value is None else value for name, value in unmade.items() if name not in results
    }
    return pd.concat([results, pd.DataFrame(lacking, results.index)], axis=1) if lacking else results


def try_on_parts(path: str, rows: pd.DataFrame, whole: pd.DataFrame) -> tuple[list[Finding], Unmade]:
    """Runs the function again on parts of the rows. One whose values change with the other rows is refused.

    One that fails there is only warned of: `predict` then refuses such rows. So is one that makes fewer
    columns, unless those would have been 0 or blank for these rows, as with `get_dummies`.
    """
    stored = pd.DataFrame({name: stored_form(values) for name, values in whole.items()})
    unmade: Unmade = {name: 0 if own.isin([0, 1]).all() else None for name, own in stored.items()}
    is_set = pd.DataFrame({n: own.notna() if unmade[n] is None else own == 1 for n, own in stored.items()})
    changed: dict[str, None] = {}
    failures, gaps, varies = [], [], False
    trials = _trials(rows)
    for subset in trials:
        blank = rows.columns[rows.iloc[subset[0]].isna()]
        row = f"one row with no {listing(map(repr, blank), 3)}" if len(blank) else "one row"
        part = row if len(subset) == 1 else "a part of the rows"
        try:
            again = prepared_columns(path, rows.iloc[subset], ())
        except BasefitError as refusal:
            failures.append(f"On {part}, {refusal}")
            continue
        changed |= dict.fromkeys(name for name in differences(whole, again) if name in again)
        lacking = [name for name in whole if name not in again]
        if set(again) - set(whole) or is_set[lacking].iloc[subset].any(axis=None):
            gaps += [f"On {part}, dataset.prepare={path} makes other columns."]
        if lacking and not varies:  # so each column gets a row that needs it
            varies, marks = True, is_set.to_numpy()
            alone = dict.fromkeys([marks.sum(axis=1).argmin(), *marks.argmax(axis=0)])
            trials += [np.array([row]) for row in alone][:LONE_COLUMNS]
    if changed:
        raise BasefitError(
            f"dataset.prepare={path} does not treat each row alone: {listing(map(repr, changed), 4)} changes "
            "with the other rows, or from call to call. So val rows would inform train rows, and `predict` "
            "would get other values. Move that part to model.transformer, which is fitted inside the fold."
        )
    findings = [
        Finding("prepare_across_rows", "warning", (), f"{text} So `predict` may fail too.")
        for text in [*failures, *gaps][:1]
    ]
    return findings, unmade if varies and not gaps else {}
