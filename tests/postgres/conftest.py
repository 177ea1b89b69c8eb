import os
import secrets

import pytest
import sqlalchemy as sa


@pytest.fixture
def database():
    """An engine on a new, empty database. Its user is a superuser, so no lack of rights stops a write."""
    if not (server := os.environ.get("BASEFIT_POSTGRES")):
        pytest.skip("make test-postgres starts the server")
    name, options = (
        f"shop_{secrets.token_hex(4)}",
        {"isolation_level": "AUTOCOMMIT", "poolclass": sa.NullPool},
    )
    with sa.create_engine(server, **options).connect() as connection:
        connection.exec_driver_sql(f"create database {name}")
    return sa.create_engine(sa.make_url(server).set(database=name), **options)


@pytest.fixture
def url(database):
    return database.url.render_as_string(hide_password=False)
