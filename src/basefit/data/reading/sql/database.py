"""A query on a database, through SQLAlchemy. The database itself keeps it from writing."""

import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from basefit.config.passwords import HIDDEN, with_password, without_secrets_of
from basefit.data.reading.named import SqlQuery
from basefit.data.reading.rows import Rows
from basefit.data.reading.sql.refusals import ONE_SELECT, Unreachable, require_distinct
from basefit.data.reading.typed import frame_rows
from basefit.errors import BasefitError

# Each cell is a Python object until its block is converted.
BLOCK_CELLS = 2**19
READ_ONLY = {
    "postgresql": "set transaction read only",
    "oracle": "set transaction read only",
    "mysql": "set session transaction read only",
    "mariadb": "set session transaction read only",
}
EXAMPLES = "such as postgresql://user@host/shop or sqlite:///shop.db"


def database_blocks(query: SqlQuery, wanted: Collection[str]) -> Iterator[Rows]:
    """At least one block of the result. The rest stays on the server until it is asked for."""
    sql, url = _one_statement(query.sql), with_password(str(query.url))
    with _connected(url) as connection:
        try:
            result = _result(connection, sql)
            require_distinct(names := list(result.keys()))
            start, size = 0, max(1, BLOCK_CELLS // max(1, len(names)))
            while records := result.fetchmany(size):
                columns = dict(zip(names, map(_column, zip(*records, strict=True)), strict=True))
                yield frame_rows(pd.DataFrame(columns, copy=False), wanted, start)
                start += len(records)
            if not start:
                yield frame_rows(pd.DataFrame(columns=names))
        except SQLAlchemyError as error:
            raise BasefitError(
                f"The database refused the query: {_cause(error, url)}. Only a SELECT is run, and read-only."
            ) from None


def _one_statement(sql: str) -> str:
    """The query without its semicolon. Some drivers would run what follows, after a COMMIT."""
    ends = (mark.start() for mark in re.finditer(";", sql) if sqlite3.complete_statement(sql[: mark.end()]))
    end = next(ends, len(sql))
    if re.sub(r"(?s)--[^\n]*|/\*.*?\*/|[;\s]", "", sql[end:]):
        raise BasefitError(ONE_SELECT)
    return sql[:end]


def _result(connection: sa.Connection, sql: str) -> sa.CursorResult[Any]:
    dialect, as_written = connection.dialect.name, {"no_parameters": True}
    if dialect in READ_ONLY:
        connection.exec_driver_sql(READ_ONLY[dialect])
    # A read-only transaction lets COPY write a file. A server's cursor or a subquery can only be a SELECT.
    has_cursor = dialect == "postgresql" and connection.dialect.supports_server_side_cursors
    if dialect != "sqlite" and not has_cursor:
        connection.exec_driver_sql(f"select * from (\n{sql}\n) q where 1 = 0", None, as_written).close()
    result = connection.exec_driver_sql(sql, None, as_written | {"stream_results": True})
    if not result.returns_rows:
        raise BasefitError(ONE_SELECT)
    return result


@contextmanager
def _connected(url: str) -> Iterator[sa.Connection]:
    """A connection whose transaction is never committed."""
    engine = _engine(url)
    try:
        connection = engine.connect()
    except (SQLAlchemyError, ValueError) as error:
        hint = " No run stores its password: set DATABASE_URL to the whole URL." * (HIDDEN in url)
        raise Unreachable(f"The database cannot be opened: {_cause(error, url)}.{hint}") from None
    with connection:
        yield connection


def _engine(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(re.sub("^postgres:", "postgresql:", url))
        if parsed.get_backend_name() == "sqlite":
            return _sqlite(Path(parsed.database or "").expanduser())
        if "@" in (parsed.host or ""):
            raise BasefitError("The database's URL has an @ in its password. Write it as %40.")
        # Without one, the driver looks for a password in its own places, such as PGPASSWORD.
        hidden = [name for name, value in parsed.query.items() if value == HIDDEN]
        password = None if parsed.password == HIDDEN else parsed.password
        parts = (parsed.username, password, parsed.host, parsed.port, parsed.database)
        parsed = sa.URL.create(parsed.drivername, *parts, parsed.query).difference_update_query(hidden)
        return sa.create_engine(parsed, poolclass=sa.NullPool)
    except (SQLAlchemyError, ValueError):
        raise BasefitError(
            f"The URL is not that of a database that SQLAlchemy knows, {EXAMPLES}. Others may need a package."
        ) from None
    except ImportError as error:
        package = "'basefit[postgres]'" if error.name == "psycopg" else error.name
        raise BasefitError(f"This database needs its driver. Run: pip install {package}") from None


def _sqlite(path: Path) -> sa.Engine:
    if not path.is_file():
        raise Unreachable(
            f"There is no database {path}. Write sqlite:///shop.db, or sqlite:////data/shop.db."
        )

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write other files
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def _cause(error: Exception, url: str) -> str:
    lines = str(error.orig if isinstance(error, DBAPIError) else error).splitlines()
    return without_secrets_of(url, next(iter(lines), type(error).__name__)).rstrip(".")


def _column(cells: Sequence[object]) -> pd.Series:
    """A column in the type that a file would store it in. SQLite's may mix numbers and text."""
    values, kinds = pd.Series(cells, dtype=object), set(map(type, cells)) - {type(None)}
    if kinds == {int}:
        return values.infer_objects()
    if kinds == {str}:
        return values.astype("str")
    if kinds == {memoryview}:
        return values.map(bytes, na_action="ignore")
    # A float would lose digits of a long whole number, which may be an id.
    is_whole = kinds == {Decimal} and all(str(cell).lstrip("-").isdigit() for cell in values.dropna())
    return values.astype(float) if kinds and kinds <= {int, float, Decimal} and not is_whole else values
