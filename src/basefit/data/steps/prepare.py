"""`dataset.prepare`: the user's own function, from a DataFrame to the same rows with other columns."""

import re
import traceback
import zlib
from collections.abc import Collection

import numpy as np
import pandas as pd

from basefit.config.user_code import import_object, working_directory_importable
from basefit.data.steps.operands import differing, stored_form
from basefit.data.steps.record import Unmade
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing

SAMPLE_ROWS = 1000
MADE = "made by dataset.prepare: "  # starts the name of a result in the sample


def prepared_columns(
    path: str, rows: pd.DataFrame, withheld: Collection[str], first: bool = False, sealed: bool = False
) -> pd.DataFrame:
    """The function's result for these rows, under their index and in their order.

    The `first` call also tries whether a function that makes a new index keeps the order.
    `withheld` are the columns that it is never handed. An error on `sealed` rows is not quoted, since it
    may quote them.
    """
    function, setting = import_object(path, "dataset.prepare:"), f"dataset.prepare={path}"
    # Unlike 0, 1, 2, this index shows whether a sort or a merge has put a fresh one in its place.
    given = rows.set_axis(pd.RangeIndex(1, len(rows) + 1))
    try:
        with working_directory_importable():
            result = function(given.copy())
    except Exception as error:  # the function is the user's, and may raise anything
        calls = [
            call for call in traceback.extract_tb(error.__traceback__) if call.name == path.split(".")[-1]
        ]
        place = f" in line {calls[-1].lineno}" if calls else ""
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
    """The rows of a `sample_of`, without their results."""
    return sample[[name for name in sample if not name.startswith(MADE)]]


def check_sample(path: str, sample: pd.DataFrame) -> None:
    """Refuses a function that no longer gives the results in its `sample_of`."""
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
    return pd.DataFrame({n: checksums(made) if made.dtype == "str" else made for n, made in columns.items()})


def completed(results: pd.DataFrame, unmade: Unmade) -> pd.DataFrame:
    """The results, with those columns filled in that the function makes only when a row needs them."""
    lacking = {
        name: np.nan if value is None else value for name, value in unmade.items() if name not in results
    }
    return pd.concat([results, pd.DataFrame(lacking, results.index)], axis=1) if lacking else results
