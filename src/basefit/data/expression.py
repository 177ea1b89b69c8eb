"""A user's pandas expression, checked to compute values from columns and to do nothing else."""

import ast
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from basefit.errors import BasefitError, listing

SYNTAX = (
    *(ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Name, ast.Load, ast.Attribute, ast.Call),
    *(ast.keyword, ast.Subscript, ast.Slice, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop, ast.Compare),
    *(ast.cmpop, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTIONS = _words(
    """abs sqrt exp expm1 log log1p log10 floor ceil sin cos tan sinh cosh tanh arcsin arccos arctan arctan2
    arcsinh arccosh arctanh"""
)
CONSTANTS = _words("index ilevel_0 inf Inf")
# Members of a column, a group, a window, a time or a text that only give a value.
MEMBERS = _words(
    """isna isnull notna notnull isin between eq ne lt le gt ge duplicated equals any all empty hasnans
    is_unique abs round clip add sub mul div truediv floordiv mod pow subtract multiply divide radd rsub
    rmul rdiv fillna ffill bfill interpolate dropna drop_duplicates where mask replace map combine_first
    astype convert_dtypes copy mean median mode min max sum prod std var sem skew kurt kurtosis quantile
    count nunique unique value_counts describe corr cov autocorr idxmin idxmax argmin argmax argsort
    nlargest nsmallest rank cumsum cumprod cummin cummax cumcount diff shift pct_change rolling expanding
    ewm groupby ngroup first last nth head tail sample sort_values sort_index reset_index reindex
    first_valid_index last_valid_index
    index values array size shape iloc loc iat at item tolist to_list to_numpy to_series
    str dt cat codes categories capitalize casefold center contains endswith extract find findall fullmatch
    get isalnum isalpha isascii isdecimal isdigit islower isnumeric isspace istitle isupper join len ljust
    lower lstrip match normalize pad partition removeprefix removesuffix rfind rjust rpartition rsplit
    rstrip slice slice_replace split startswith strip swapcase title upper zfill
    year quarter month week day hour minute second microsecond nanosecond date time weekday isoweekday
    dayofweek day_of_week dayofyear day_of_year days_in_month daysinmonth day_name month_name isocalendar
    is_leap_year is_month_start is_month_end is_quarter_start is_quarter_end is_year_start is_year_end floor
    ceil strftime to_period to_timestamp start_time end_time tz_localize tz_convert
    as_unit days seconds microseconds components total_seconds"""
)
# Members that look at one value at a time. Those after `.str` and `.dt` all do, but for ACROSS_TEXTS.
OF_ONE_ROW = frozenset(
    {"isna", "isnull", "notna", "notnull", "isin", "between", "eq", "ne", "lt", "le", "gt", "ge", "abs"}
    | {"round", "clip", "add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "subtract"}
    | {"multiply", "divide", "radd", "rsub", "rmul", "rdiv", "fillna", "where", "mask", "replace"}
    | {"combine_first", "astype", "str", "dt", "year", "week", "day"}
)
ACROSS_TEXTS = ("cat", "index")
# These look a value up in all of a column that they are given.
LOOKUPS = ("isin", "replace")
# These call the method that their argument names.
DISPATCHERS = _words("transform agg aggregate apply")
CHANGING_KEYWORDS = ("inplace", "out")
MAX_POWER = 400
TOKENS = re.compile(
    r"""(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|`(?P<name>(?:``|[^`])*)`|(?P<logic>[&|])""", re.DOTALL
)


@dataclass(frozen=True)
class Expression:
    """An expression that `checked_expression` has accepted."""

    setting: str  # the key and its value as the user wrote them, for messages
    source: str  # as it was checked, with an identifier for each name in backticks
    columns: Mapping[str, str]  # the columns that it reads, by identifier

    @property
    def tree(self) -> ast.expr:
        return ast.parse(self.source, mode="eval").body

    def part(self, node: ast.AST) -> "Expression":
        """One node of the tree, as an expression that reads only the columns in it."""
        names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        columns = {alias: name for alias, name in self.columns.items() if alias in names}
        return Expression(self.setting, ast.unparse(node), columns)

    def evaluate(self, columns: Mapping[str, pd.Series], index: pd.Index) -> Any:
        frame = pd.DataFrame({alias: columns[name] for alias, name in self.columns.items()}, index=index)
        try:
            return frame.eval(self.source, engine="python", local_dict={}, global_dict={})
        except Exception as error:  # the expression is the user's, and may raise anything
            raise BasefitError(
                f"{self.setting} cannot be evaluated: {error}. Check that each step suits its column's type."
            ) from None


def checked_expression(
    key: str, text: str, columns: Collection[str], names: Collection[str] = FUNCTIONS | CONSTANTS
) -> Expression:
    """The expression that the config gives for `key`, or a refusal. Beside columns, it may use `names`."""
    # Python reads an identifier in its NFKC form.
    known = {unicodedata.normalize("NFKC", name): name for name in columns} | {name: name for name in columns}
    setting, quoted = f"{key}={text}", dict[str, str]()

    def unreadable(cause: str) -> BasefitError:
        return BasefitError(
            f"{setting} cannot be evaluated: {cause}. Put text in quotes, and a name with spaces in "
            f"backticks. The columns are: {listing(columns, 25)}."
        )

    def as_python(token: re.Match[str]) -> str:
        """Leaves pandas no backtick and no operator to rewrite, so that it runs the tree that was checked."""
        if token["name"] is None:
            return {"&": " and ", "|": " or "}.get(token[0], token[0].replace("`", r"\x60"))
        alias = f"column_{len(quoted)}"
        while alias in text or alias in known:
            alias += "_"
        quoted[alias] = token["name"].replace("``", "`")
        return f" {alias} "

    source = " ".join(TOKENS.sub(as_python, text).strip().splitlines())
    try:
        nodes = list(ast.walk(ast.parse(source, mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if "@" in TOKENS.sub("", text):
            raise BasefitError(f"{setting} may use columns and plain values only.") from None
        raise unreadable(getattr(error, "msg", str(error))) from None
    called: dict[ast.AST, ast.Call] = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    if fault := next(filter(None, (_fault(node, called.get(node), names) for node in nodes)), None):
        raise BasefitError(
            f"{setting} may use columns and plain values only, with operators and methods that compute a "
            f"value, such as .isna(), .between() or .str.contains(). It cannot use {fault}."
        )
    used = {}
    for alias in (node.id for node in nodes if isinstance(node, ast.Name) and node not in called):
        if (name := quoted.get(alias, alias)) in known:
            used[alias] = known[name]
        elif name not in names:
            raise unreadable(f"{name!r} is no column")
    return Expression(setting, source, used)


def names_in(text: str) -> set[str]:
    """The words of an expression that may be columns, before any table is at hand."""
    quoted = {token["name"].replace("``", "`") for token in TOKENS.finditer(text) if token["name"]}
    return quoted | set(re.findall(r"(?<![\w.])\w+\b(?!\s*\()", TOKENS.sub(" ", text)))


def _fault(node: ast.AST, call: ast.Call | None, names: Collection[str]) -> str | None:
    """What is not allowed in this node. `call` is the call that it is the function of."""
    if not isinstance(node, SYNTAX):
        return f"Python's {type(node).__name__}"
    if isinstance(node, ast.Attribute):
        if node.attr in DISPATCHERS and call and len(call.args) == 1 and not call.keywords:
            named = call.args[0]
            return None if isinstance(named, ast.Constant) and named.value in MEMBERS else ast.unparse(call)
        return None if node.attr in MEMBERS else f".{node.attr}"
    if call and not (isinstance(node, ast.Name) and node.id in names and node.id not in CONSTANTS):
        return f"{ast.unparse(node)}()"
    if isinstance(node, ast.keyword) and node.arg in (None, *CHANGING_KEYWORDS):
        return ast.unparse(node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and _endless_power(node):
        return f"a number as large as {ast.unparse(node)}"
    return None


def across_rows(tree: ast.AST, columns: Collection[str]) -> str | None:
    """The innermost part of an expression that reads other rows, if any does."""
    return next(filter(None, (_across_rows(node, columns) for node in reversed(list(ast.walk(tree))))), None)


def _across_rows(node: ast.AST, columns: Collection[str]) -> str | None:
    def reads(*parts: ast.AST) -> bool:
        return any(isinstance(n, ast.Name) and n.id in columns for part in parts for n in ast.walk(part))

    match node:
        case ast.Attribute(value=ast.Attribute(attr="str" | "dt"), attr=member):
            return f".{member}" if member in ACROSS_TEXTS else None
        case ast.Attribute(attr=member) if member not in OF_ONE_ROW:
            return f".{member}"
        case ast.Subscript(value=ast.Attribute(attr="str"), slice=place) if not reads(place):
            return None
        case ast.Subscript():
            return "[ ]"
        case ast.Call(func=ast.Attribute(attr=member)) if member in LOOKUPS and reads(
            *node.args, *node.keywords
        ):
            return f".{member} of a column"
        case ast.Compare(ops=signs, comparators=others):
            among = (
                other
                for sign, other in zip(signs, others, strict=True)
                if isinstance(sign, ast.In | ast.NotIn)
            )
            return "`in` a column" if reads(*among) else None
        case ast.List() | ast.Tuple() if reads(node):
            return "a list of columns"
    return None


def _endless_power(power: ast.BinOp) -> bool:
    """Whether it is a power of constants such as 9 ** 9 ** 9, of which Python would work out every digit."""
    if any(isinstance(node, ast.Name) for node in ast.walk(power)):
        return False
    numbers = [getattr(node, "value", None) for node in ast.walk(power.right)]
    nested = sum(isinstance(node, ast.Pow) for node in ast.walk(power)) > 1
    return nested or any(isinstance(number, int) and number > MAX_POWER for number in numbers)
