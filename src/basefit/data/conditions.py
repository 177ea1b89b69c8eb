"""`dataset.query` on new rows, a condition at a time.

Some conditions say which kind of row the model is for. Others only chose the rows to learn from: one on the
target cannot hold for a row that has no label yet, nor one on the period for next month's rows.
"""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.expression import across_rows
from basefit.data.identifiers import is_identifier
from basefit.data.kind import declared_kind
from basefit.data.names import matches
from basefit.data.query import Query
from basefit.data.steps.record import Steps
from basefit.data.values.labels import NO_NUMBER, NO_VALUE, label_key, spelled_as
from basefit.errors import BasefitError, listing

MAX_SCOPE_LABELS = 50
MAX_LABEL_DEPENDENCE = 0.05
FIRST_YEAR, LAST_YEAR = 1900, 2200
YEAR = re.compile("(?i)(?<![a-z])(?:year|yr)(?![a-z])")
ROW_NUMBERS = {"index", "ilevel_0"}
# Given a condition and the value that keeps a row, the rows that it keeps.
Judge = Callable[[ast.expr, bool], np.ndarray]


def label_columns(config: Config, steps: Steps) -> set[str]:
    """The columns that a row lacks until its outcome is known."""
    melt = config.dataset.melt
    stacked = melt.columns if melt.value in config.target_columns else ()
    return {*config.target_columns, *stacked, *steps.target_sources}


def scope_of(kept: pd.DataFrame, config: Config, steps: Steps) -> str | None:
    """The part of the query that names kinds of row, such as a region; of which `kept` holds only a few.

    A bound on a number is no part of it, nor a condition that only takes out single rows by their id.
    """
    query = Query.on(kept, str(config.dataset.query), steps)
    expression, labels = query.expression, label_columns(config, steps)

    def names_a_kind(node: ast.expr) -> bool:
        columns = expression.part(node).columns.values()
        max_values = 1 if any(map(_is_bound, ast.walk(node))) else min(MAX_SCOPE_LABELS, len(kept) / 2)
        others = {*labels, *filter(None, [*config.dataset.id_columns, config.dataset.group])}
        return not _reads_other_rows(query, node) and not any(
            matches(name, others)
            or _is_time(name, query, config)
            or kept[name].nunique() > max_values
            or is_identifier(kept[name])
            for name in columns
        )

    def reduced(node: ast.expr, wanted: bool) -> ast.expr | None:
        if isinstance(node, ast.BoolOp):
            parts = [reduced(value, wanted) for value in node.values]
            left = [part for part in parts if part]
            if not left or (len(left) < len(parts) and isinstance(node.op, ast.And) != wanted):
                return None
            return ast.BoolOp(node.op, left) if left[1:] else left[0]
        if _is_negation(node):
            return (inner := reduced(node.operand, not wanted)) and ast.UnaryOp(ast.Not(), inner)  # type: ignore[attr-defined]
        return node if names_a_kind(node) else None

    if not (tree := reduced(expression.tree, True)):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and expression.columns.get(node.id, node.id) != node.id:
            node.id = f"`{expression.columns[node.id].replace('`', '``')}`"
    return ast.unparse(tree)


def ruled_out(frame: pd.DataFrame, text: str, config: Config, steps: Steps) -> np.ndarray:
    """The rows to predict whose own values break a condition. A blank or an absent column breaks none."""
    query, labels = Query.on(frame, text, steps), label_columns(config, steps)

    def judge(node: ast.expr, wanted: bool) -> np.ndarray:
        names = list(query.expression.part(node).columns.values())
        if _reads_other_rows(query, node) or any(n not in frame or matches(n, labels) for n in names):
            return np.ones(len(frame), bool)
        kept = _met(query, node, wanted) | _blank(query, names)
        kept |= np.any([spelled_as(frame[name], NO_VALUE) for name in names], axis=0)
        return kept | _after_period(query, node, wanted, config) if names == [config.dataset.time] else kept

    return ~_kept(query.expression.tree, True, judge)


def counted(frame: pd.DataFrame, config: Config, steps: Steps, scored: bool) -> tuple[np.ndarray, list[str]]:
    """The rows that count in a score, an aggregate or a history; with notes.

    Only a history may lack the query's columns.
    """
    dataset, notes = config.dataset, []
    query, labels = Query.on(frame, str(dataset.query), steps), label_columns(config, steps)
    are_history = declared_kind(config).needs_history
    sums_up = bool(dataset.aggregate.functions) and not are_history
    # The rows that follow a history hold only what is known ahead.
    target = frame.reindex(columns=list(config.target_columns[:1])).squeeze(axis=1)
    coming = (target.isna().to_numpy() | spelled_as(target, NO_NUMBER)) & are_history

    def judge(node: ast.expr, wanted: bool) -> np.ndarray:
        names = list(dict.fromkeys(query.expression.part(node).columns.values()))
        outcomes, absent = [n for n in names if matches(n, labels)], [n for n in names if n not in frame]
        if lacking := [name for name in absent if name not in (*outcomes, dataset.time)]:
            if scored or dataset.aggregate.functions:
                raise BasefitError(
                    f"The rows lack {listing(map(repr, lacking))}, so dataset.query={dataset.query} cannot "
                    "tell which of them count. Add what is missing, as the training table has it."
                )
            notes.append(
                f"The rows lack {listing(map(repr, lacking))}, so they are taken to meet dataset.query."
            )
        if absent or _reads_row_numbers(query, node):
            kept = unlabelled = np.ones(len(frame), bool)
        else:
            unlabelled = _blank(query, outcomes)
            # Beside a label, they are left out as in training.
            if outcomes and sums_up and not dataset.aggregate.period:
                unlabelled = unlabelled & ~_with_earlier(~unlabelled, frame, names[0], config)
            kept = _met(query, node, wanted) | unlabelled | (coming & _blank(query, names))
            if len(names) == 1 and (later := _after_period(query, node, wanted, config)).any():
                later = later & ~_with_earlier(kept, frame, names[0], config)
                kept |= later
                period = (
                    f"The query's bound on {names[0]!r} ends the period learned from, so later rows count."
                )
                notes.extend([period] * bool(later.any() and names[0] != dataset.time))
        if (
            outcomes
            and unlabelled.any()
            and sums_up
            and (share := steps.label_dependence or not steps.rules.knows_label_dependence)
        ):
            cause = f"dataset.query reads {listing(map(repr, outcomes))}, which is not known for some rows."
            if steps.label_dependence > MAX_LABEL_DEPENDENCE and not scored:
                raise BasefitError(
                    f"{cause} In training, that changed the features of {share:.0%} of the aggregated rows. "
                    "Run again with a query on what is known beforehand. Or give only the rows that count, "
                    "each with a label that meets the query."
                )
            notes.append(
                f"{cause} They count in dataset.aggregate, though training left a few such rows out."
            )
        return kept

    return _kept(query.expression.tree, True, judge), notes


def _kept(node: ast.expr, wanted: bool, judge: Judge) -> np.ndarray:
    if isinstance(node, ast.BoolOp):
        combine = np.all if isinstance(node.op, ast.And) == wanted else np.any
        return np.asarray(combine([_kept(value, wanted, judge) for value in node.values], axis=0))
    return _kept(node.operand, not wanted, judge) if _is_negation(node) else judge(node, wanted)  # type: ignore[attr-defined]


def _is_negation(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert)


def _is_bound(node: ast.AST) -> bool:
    method = node.attr if isinstance(node, ast.Attribute) else None
    return isinstance(node, ast.Lt | ast.LtE | ast.Gt | ast.GtE) or method in (
        "between",
        "lt",
        "le",
        "gt",
        "ge",
    )


def _met(query: Query, node: ast.expr, wanted: bool) -> np.ndarray:
    values = pd.Series(query.value(node), query.index)
    return np.asarray(values.ne(0).astype("boolean").eq(wanted).fillna(False), bool)


def _blank(query: Query, names: Collection[str]) -> np.ndarray:
    blanks = (query.operands[name].isna().to_numpy() for name in names)
    return np.asarray(np.any([np.zeros(len(query.index), bool), *blanks], axis=0))


def _reads_row_numbers(query: Query, node: ast.expr) -> bool:
    names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
    return bool(names & ROW_NUMBERS - set(query.expression.columns))


def _reads_other_rows(query: Query, node: ast.expr) -> bool:
    return _reads_row_numbers(query, node) or bool(across_rows(node, query.expression.columns))


def _is_time(name: str, query: Query, config: Config) -> bool:
    """Whether the column is the declared time, or holds dates or years."""
    kind = query.operands[name].dtype.kind
    return kind == "M" or (kind in "if" and (name == config.dataset.time or bool(YEAR.search(name))))


def _after_period(query: Query, node: ast.expr, wanted: bool, config: Config) -> np.ndarray:
    """The rows after the last time that meets a condition. One that recurs, as on weekdays, has no last."""
    (name,) = set(query.expression.part(node).columns.values())
    values, none = query.operands[name], np.zeros(len(query.index), bool)
    if not _is_time(name, query, config) or _reads_other_rows(query, node):
        return none
    if values.dtype.kind == "M":
        times = pd.Series(pd.date_range(str(FIRST_YEAR), str(LAST_YEAR)))
    else:
        named = [v for n in ast.walk(node) if isinstance(v := getattr(n, "value", None), int | float)]
        times = pd.Series(np.unique([*np.add.outer(named, [-1, 0, 1]).ravel(), *(2**52 + np.arange(1500))]))
    met = _met(replace(query, operands={name: times}, index=times.index), node, wanted)
    return none if not met.any() or met[-1500:].any() else (values > times[met].max()).to_numpy()


def _with_earlier(within: np.ndarray, frame: pd.DataFrame, name: str, config: Config) -> np.ndarray:
    """The rows for which a period's end stands, since they come with rows `within` it.

    An aggregate then covers what it covered in training. A date that is not the declared time may be a
    birthday, so its bound is taken for a period's only if no row meets it.
    """
    dataset = config.dataset
    if name == dataset.time and (dataset.aggregate.period or not dataset.aggregate.functions):
        return np.zeros(len(frame), bool)
    return beside(within, frame, [n for key in dataset.aggregate.by for n in matches(key, frame.columns)])


def beside(marked: np.ndarray, frame: pd.DataFrame, by: list[str]) -> np.ndarray:
    """The rows that share their values of `by` with a marked one."""
    keys = [label_key(frame[key]).to_numpy() for key in by] or [np.zeros(len(frame))]
    return np.asarray(pd.Series(marked).groupby(keys, dropna=False).transform("any"))
