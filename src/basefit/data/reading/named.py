"""The sources that a config or a command line names: a path, or a query."""

from collections.abc import Mapping
from dataclasses import dataclass

from basefit.config.schema import Dataset, Join
from basefit.errors import BasefitError

BUNDLED, DUCKDB = "bundled:", "duckdb://"


@dataclass(frozen=True)
class SqlQuery:
    """A SELECT, and the database that runs it. Without one, DuckDB runs it over files."""

    sql: str
    url: str | None = None

    @property
    def is_embedded(self) -> bool:
        return not self.url or self.url.startswith(DUCKDB)

    def __str__(self) -> str:
        """A name for summaries and model cards, without the query's values, the host or the login."""
        database = (self.url or "").rpartition("@")[2].partition("?")[0].rpartition("/")[2]
        return f"a query of {database or ('files' if self.is_embedded else 'a database')}"


@dataclass(frozen=True)
class Renamed:
    """New rows whose columns are to be given other `names`, by their old ones."""

    source: str | SqlQuery
    names: Mapping[str, str]


def source_of(dataset: Dataset) -> str | SqlQuery | None:
    """Where the config's table comes from, if it says."""
    bundled = dataset.bundled and BUNDLED + dataset.bundled
    return _path_or_query("dataset", dataset, dataset.url) or bundled


def source_of_join(name: str, dataset: Dataset) -> str | SqlQuery:
    """Where a join's other table comes from."""
    join, key = dataset.join[name], f"dataset.join.{name}"
    if source := _path_or_query(key, join, join.url or dataset.url):
        return source
    raise BasefitError(f"{key} needs the other table. Set {key}.path or {key}.sql.")


def _path_or_query(key: str, given: Dataset | Join, url: str | None) -> str | SqlQuery | None:
    if given.path and given.sql:
        raise BasefitError(f"{key}.path and {key}.sql each name a table. Set one of them to null.")
    if given.url and not given.path and not given.sql:
        raise BasefitError(f"{key}.url needs a query. Set it, as in '{key}.sql=select * from customers'.")
    return SqlQuery(given.sql, url) if given.sql else given.path
