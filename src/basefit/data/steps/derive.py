"""`dataset.derive`: a column computed from the other values of each row."""

import ast
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from basefit.data.expression import FUNCTIONS, Expression, across_rows, checked_expression
from basefit.data.query import as_asked
from basefit.data.reading.plain import from_typed
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError

# Like `.str[ ]`, these take text out of lists.
OUT_OF_LISTS = ("get", "join")
COMPARISONS = ("isin", "between", "eq", "ne", "lt", "le", "gt", "ge")
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.USub: operator.neg, ast.UAdd: operator.pos},
    ast.In: lambda values, among: values.isin(among),
    ast.NotIn: lambda values, among: ~values.isin(among),
    ast.And: lambda one, other: _truth(one) & _truth(other),
    ast.Or: lambda one, other: _truth(one) | _truth(other),
    ast.Not: lambda values: ~_truth(values),
    ast.Invert: lambda values: ~_truth(values),
}


def _truth(values: pd.Series) -> pd.Series:
    """A column of 0 and 1, such as an earlier comparison, counts as false and true."""
    return values.astype("boolean")


def _where(condition: pd.Series, then: Any, otherwise: Any) -> pd.Series:
    truth = _truth(condition)
    return pd.Series(then, truth.index).where(truth.fillna(False), otherwise).mask(truth.isna())


NAMES: dict[str, Any] = {
    name: getattr(np, name) for name in (*FUNCTIONS, "minimum", "maximum", "log2", "sign")
}
NAMES |= {"where": _where, "inf": np.inf, "pi": np.pi, "int": "Int64", "float": float, "str": "str"}


def checked_derivation(
    name: str, text: str, columns: Collection[str], targets: Collection[str]
) -> Expression:
    """The expression of a derived column. One that reads the target or other rows is refused."""
    expression = checked_expression(f"dataset.derive.{name}", text, columns, NAMES)
    learned = "What is learned from {} belongs inside the fold: use model.transformer."
    if read := [column for column in expression.columns.values() if column in targets]:
        raise BasefitError(
            f"{expression.setting} reads the target {read[0]!r}, which is not known when you predict. "
            + learned.format("the target")
        )
    if not expression.columns:
        raise BasefitError(f"{expression.setting} reads no column, so it is the same in every row.")
    if part := across_rows(expression.tree, expression.columns):
        raise BasefitError(
            f"{expression.setting} reads other rows through {part}, and so would carry val and test rows "
            f"into train. {learned.format('other rows')}"
        )
    return expression


def derived(
    expression: Expression, operands: Mapping[str, pd.Series], raw: pd.DataFrame, is_label: bool = False
) -> pd.Series:
    """The expression's value in each row.

    In a label, a comparison with a blank is blank: an unknown delay is not a short one.
    """
    key, _, text = expression.setting.partition("=")
    values = {alias: as_asked(name, operands[name], text, key) for alias, name in expression.columns.items()}
    written = {
        alias: raw[name] if operands[name].dtype.kind == "M" else operands[name]
        for alias, name in expression.columns.items()
    }
    try:
        with np.errstate(all="ignore"):
            result = _Interpreter(values, written, is_label).value(expression.tree)
    except Exception as error:  # the expression is the user's, and may raise anything
        kinds = ", ".join(f"{name!r} holds {_described(cells)}" for name, cells in operands.items())
        raise BasefitError(f"{expression.setting} cannot be evaluated: {error}. Here {kinds}.") from None
    if not isinstance(result, pd.Series) or not result.index.equals(raw.index):
        raise BasefitError(f"{expression.setting} must give one value for each row, as in kg / m ** 2.")
    return result


def _described(values: pd.Series) -> str:
    kinds = {"f": "numbers", "M": "dates", "b": "true and false"}
    return kinds.get(values.dtype.kind, "text (dataset.numeric reads it as numbers)")


@dataclass(frozen=True)
class _Interpreter:
    """Evaluates a checked tree. `pandas.eval` cannot take a result's member, as in `(b - a).dt.days`."""

    columns: Mapping[str, pd.Series]
    written: Mapping[str, pd.Series]  # what `.str` works on
    keeps_blanks: bool

    def value(self, node: ast.AST | None) -> Any:
        """A node's value, in a dtype that does not depend on the other rows, as it would in pandas."""
        result = self._computed(node)
        if not isinstance(result, pd.Series):
            return result
        if self.keeps_blanks and result.dtype.kind == "b":
            for operand in map(self.value, _tested(node)):
                if isinstance(operand, pd.Series):
                    result = result.astype("boolean").mask(operand.isna())
        match node:
            case ast.Subscript() if result.isna().all():
                return result.astype("str")
            case ast.Call(func=ast.Attribute(attr=member)) if member in OUT_OF_LISTS and result.isna().all():
                return result.astype("str")
        if result.dtype == object and (result.isna().all() or pd.api.types.infer_dtype(result) == "string"):
            return result.astype("str")
        # A blank among whole numbers makes floats of them, which neither overflow nor divide alike.
        return result.astype(float) if result.dtype in (np.int32, np.int64) else result

    def _computed(self, node: ast.AST | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return self.columns[name] if name in self.columns else NAMES[name]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(item) for item in items]
            case ast.Slice():
                return slice(self.value(node.lower), self.value(node.upper), self.value(node.step))
            case ast.Subscript():
                return self.value(node.value)[self.value(node.slice)]
            case ast.Attribute(value=ast.Name(id=name), attr="str") if name in self.columns:
                return as_text(self.written[name]).str
            case ast.Attribute(attr="str"):
                cells = self.value(node.value)
                are_lists = any(isinstance(cell, list | tuple) for cell in cells.dropna()[:1])
                return (cells if are_lists else _text(cells)).str
            case ast.Call(func=ast.Attribute(attr="astype") as member, args=[kind]) if self.value(kind) in (
                "str",
                "string",
            ):
                return _text(self.value(member.value))
            case ast.Attribute():
                return getattr(self.value(node.value), node.attr)
            case ast.Call():
                named = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
                function = NAMES[node.func.id] if isinstance(node.func, ast.Name) else self.value(node.func)
                return function(*map(self.value, node.args), **named)
            case ast.UnaryOp():
                return OPERATORS[type(node.op)](self.value(node.operand))
            case ast.BoolOp():
                return reduce(OPERATORS[type(node.op)], map(self.value, node.values))
            case ast.BinOp():
                return _arithmetic(node.op, self.value(node.left), self.value(node.right))
            case ast.Compare():
                sides = [self.value(side) for side in (node.left, *node.comparators)]
                return reduce(operator.and_, map(_compared, node.ops, sides, sides[1:]))
        raise TypeError(type(node).__name__)


def _tested(node: ast.AST | None) -> list[ast.expr]:
    """The values that a comparison, or a method such as `.isin`, would call false where they are blank."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="str") as text)):
            return [text.value]
        case ast.Attribute(value=ast.Attribute(attr="dt") as date):
            return [date.value]
        case ast.Call(func=ast.Attribute() as member) if member.attr in COMPARISONS:
            return [member.value, *node.args]
    return []


def _text(values: pd.Series) -> pd.Series:
    """Each value as text, by itself: pandas writes 7.0 beside a blank, and 00:00:00 beside another hour."""
    return as_text(from_typed(values))


def _is_text(value: Any) -> bool:
    return isinstance(value, str | list) or getattr(value, "dtype", None) == "str"


def _arithmetic(sign: ast.operator, left: Any, right: Any) -> Any:
    sides = [left, right]
    if any(isinstance(side, pd.Series) and side.dtype.kind == "M" for side in sides):
        sides = [pd.Timestamp(side) if isinstance(side, str) else side for side in sides]
    if not (isinstance(sign, ast.Add) and all(map(_is_text, sides))):  # blanks alone are no text
        sides = [
            s.astype(float) if isinstance(s, pd.Series) and _is_text(s) and s.isna().all() else s
            for s in sides
        ]
    if not isinstance(sign, ast.Add) and any(map(_is_text, sides)):
        raise TypeError("text is no number")  # pandas would repeat it
    # Added as they are, two comparisons would give "either" and not a count.
    counted = (s.astype("Float64") if isinstance(s, pd.Series) and s.dtype.kind == "b" else s for s in sides)
    return OPERATORS[type(sign)](*counted)


def _compared(sign: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(right, list) and isinstance(sign, ast.Eq | ast.NotEq):
        sign = ast.In() if isinstance(sign, ast.Eq) else ast.NotIn()
    if type(sign) not in OPERATORS:
        raise TypeError("`is` compares no values; use == or .isna()")
    return OPERATORS[type(sign)](left, right)
