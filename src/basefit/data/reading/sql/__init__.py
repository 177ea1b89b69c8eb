"""The result of a query as `Rows`: from DuckDB over files (`embedded`), or from a `database`.

Neither lets a query write. `order` gives a database's rows an order that does not vary.
"""
