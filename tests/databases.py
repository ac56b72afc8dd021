"""The `store` fixture: an empty store, parametrised over SQLite and PostgreSQL."""

import os
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa


@contextmanager
def create_postgres_store():
    """Yield the URL of a new database on the server `$ECGID_TEST_POSTGRES`; see `.ci/postgres`."""
    if not (server := os.environ.get("ECGID_TEST_POSTGRES")):
        pytest.skip("ECGID_TEST_POSTGRES is not set; run the tests through .ci/postgres")
    url = sa.make_url(server)
    name = f"ecgid_test_{uuid.uuid4().hex}"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        isolation_level="AUTOCOMMIT",
        poolclass=sa.NullPool,
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    yield url.set(database=name).render_as_string(hide_password=False)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_store():
    with create_postgres_store() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """Return a path or URL for `--db` and `open_database`."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    return request.getfixturevalue("postgres_store")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assign all PostgreSQL tests to one xdist worker, because one of them crashes the server."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        selected = (parameters.get("store"), parameters.get("source"))
        if "postgresql" in selected or "postgres_store" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("postgres"))
