"""A query over files, run by DuckDB. It may open the files that it names, and nothing else."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from basefit.data.reading.arrow import BATCH_ROWS, arrow_rows
from basefit.data.reading.combine import disagreement
from basefit.data.reading.files import files_of, is_glob, paths_of
from basefit.data.reading.formats import format_of_all
from basefit.data.reading.named import DUCKDB, SqlQuery
from basefit.data.reading.rows import Rows
from basefit.data.reading.sql.refusals import ONE_SELECT, Unreachable, require_distinct
from basefit.errors import BasefitError, listing
from basefit.memory import out_of_memory

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
    # With more, the order of the rows and the last digits of sums vary, and the split with them.
    "threads": 1,
}
QUERY_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE")
# Other table functions may change settings or write logs.
READERS = ("read_parquet", "parquet_scan", "read_csv", "read_csv_auto", "read_json", "read_json_auto")
TABLE_FUNCTIONS = (*READERS, "read_ndjson", "range", "generate_series", "unnest", "json_each", "json_tree")
# By itself, DuckDB rounds 1.5 if the first rows or the first file hold only whole numbers.
WHOLE_READERS = {
    "parquet": "read_parquet({}, union_by_name=true)",
    "json": "read_json({}, union_by_name=true, sample_size=-1)",
    # Without BOOLEAN, so that the labels yes and no stay as they are written.
    None: "read_csv({}, union_by_name=true, sample_size=-1, "
    "auto_type_candidates=['BIGINT', 'DOUBLE', 'TIME', 'DATE', 'TIMESTAMP', 'TIMESTAMPTZ', 'VARCHAR'])",
}


@dataclass(frozen=True)
class Named:
    """Files that a query reads as one table."""

    patterns: tuple[str, ...]
    reader: str | None = None  # None for a bare name, as in `from 'logs/*.csv'`
    has_options: bool = False


def embedded_blocks(query: SqlQuery, zone: str | None, wanted: Collection[str]) -> Iterator[Rows]:
    """At least one block of the result, with its times in this zone."""
    file = (query.url or "").removeprefix(DUCKDB).removeprefix("/")
    try:
        with (
            tempfile.TemporaryDirectory() as spill,
            duckdb.connect(file or ":memory:", read_only=bool(file), config=SETTINGS) as engine,
        ):
            named = _files_named(engine, query.sql, has_tables=bool(file))
            allowed = _paths(named)
            settings = {"TimeZone": zone or "UTC", "temp_directory": spill, "allowed_paths": allowed}
            for name, value in (settings | {"enable_external_access": False}).items():
                engine.execute(f"set {name} = ?", [value])
            engine.execute("set lock_configuration = true")
            for table in named:
                _prepare(engine, table)
            engine.execute("begin transaction read only")
            batches, start = engine.sql(query.sql).to_arrow_reader(BATCH_ROWS), 0
            require_distinct(batches.schema.names)
            for batch in batches:
                places = pd.RangeIndex(start, start := start + len(batch))
                yield arrow_rows(_plain(pa.table(batch)), wanted, places)
            if not start:
                yield arrow_rows(_plain(batches.schema.empty_table()), wanted)
    except (MemoryError, duckdb.OutOfMemoryException):
        raise out_of_memory() from None
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise BasefitError(f"DuckDB cannot run the query. {cause}") from None


def _files_named(engine: Any, sql: str, has_tables: bool) -> list[Named]:
    """The files in the query, as DuckDB's parser sees it. All but one SELECT that only reads is refused."""
    parsed = json.loads(engine.execute("select json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if parsed.get("error_type") == "parser":
        raise BasefitError(f"DuckDB cannot run the query: {parsed['error_message']}.")
    nodes = list(_nodes(parsed.get("statements")))
    kinds = {node["type"] for node in nodes if str(node.get("type")).endswith("_NODE")}
    if len(parsed.get("statements", ())) != 1 or kinds - set(QUERY_NODES):
        raise BasefitError(ONE_SELECT)
    defined = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
    named = []
    for node in nodes:
        if node.get("type") == "BASE_TABLE" and (name := node["table_name"]).lower() not in defined:
            if not has_tables or (Path(name).suffix and (is_glob(name) or paths_of(name))):
                named.append(Named((name,)))
        elif node.get("type") == "TABLE_FUNCTION":
            function, arguments = node["function"]["function_name"].lower(), node["function"]["arguments"]
            if function not in TABLE_FUNCTIONS:
                raise BasefitError(
                    f"A query may not call {function}(). It may call {listing(TABLE_FUNCTIONS)}. For a "
                    "database, set dataset.url."
                )
            if function.startswith(("read_", "parquet_")):
                texts = tuple(part["text"] for part in _nodes(arguments[:1]) if part.get("kind") == "STRING")
                named.append(Named(texts, function, len(arguments) > 1))
    return list(dict.fromkeys(named))


def _paths(named: list[Named]) -> list[str]:
    """The names and globs, and the files that they stand for."""
    patterns = [pattern for table in named for pattern in table.patterns]
    try:
        files = [str(file.path) for pattern in patterns for file in files_of(pattern)]
    except BasefitError as absent:
        raise Unreachable(*absent.args) from None
    return [os.path.abspath(os.path.expanduser(path)) for path in (*patterns, *files)]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(branch)


def _prepare(engine: Any, table: Named) -> None:
    """Refuses files that DuckDB would misread, unless the query has options that say how to read them."""
    if table.has_options or not table.patterns:
        return
    files, name = [file for pattern in table.patterns for file in files_of(pattern)], table.patterns[0]
    kind = format_of_all(name, files)
    if kind not in WHOLE_READERS:
        raise BasefitError(f"A query reads CSV, Parquet and JSON files, and {name} is none of them.")
    reader, first = WHOLE_READERS[kind].partition("(")[0], dict[str, str]()
    for file in files:
        described = engine.execute(f"describe from {reader}({_quoted(file.path)})").fetchall()
        types = {column: stored for column, stored, *_ in described}
        first = first or types
        fault = disagreement(str(file.path), list(types), str(files[0].path), list(first))
        if table.reader and not fault and (other := [c for c in types if types[c] != first[c]]):
            fault = f"The files' columns disagree: {other[0]!r} has another type in {file.path}."
        if fault:
            raise BasefitError(
                f"{fault} To read them anyway, write {reader}({_quoted(name)}, union_by_name=true)."
            )
        if kind is None and {"DATE", "TIMESTAMP"} & set(types.values()):
            _refuse_guessed_dates(engine, file.path, name)
    if not table.reader:
        paths = f"[{', '.join(_quoted(file.path) for file in files)}]"
        view = name.replace('"', '""')
        engine.execute(f'create temp view "{view}" as from {WHOLE_READERS[kind].format(paths)}')


def _refuse_guessed_dates(engine: Any, path: Path, name: str) -> None:
    """Where the dates do not show whether the day or the month comes first, DuckDB picks one."""
    found = engine.execute(f"select DateFormat, TimestampFormat from sniff_csv({_quoted(path)})").fetchall()
    for option, guess in zip(("dateformat", "timestampformat"), found[0], strict=True):
        if guess and not guess.startswith("%Y"):
            raise BasefitError(
                f"The dates of {path} do not start with the year, so DuckDB would guess their format. Give "
                f"it in the query, as in read_csv({_quoted(name)}, {option}='{guess}', sample_size=-1)."
            )


def _quoted(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def _plain(table: pa.Table) -> pa.Table:
    """The table with floats for decimals, and durations for intervals. A month is 30 days, as in DuckDB."""
    for at, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if pa.types.is_decimal(values.type) and values.type.scale:
            table = table.set_column(at, name, values.cast(pa.string()).cast(pa.float64()))
        elif pa.types.is_interval(values.type):
            spans = [
                span and timedelta(30 * span[0] + span[1], 0, span[2] / 1000) for span in values.to_pylist()
            ]
            table = table.set_column(at, name, pa.array(spans, pa.duration("us")))
    return table
