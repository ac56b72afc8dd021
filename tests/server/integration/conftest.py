"""The service as it is deployed: separate processes on one PostgreSQL store, all on loopback.

The tests of a module share its store and servers, so each uses names of its own.
"""

import ssl
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from ecgid.server.auth.tokens import create_token
from ecgid.shared.database import open_database
from tests.databases import create_postgres_store
from tests.server.pages.conftest import browser, isolated_home

__all__ = ["browser", "isolated_home"]

OPENSSL_COMMAND = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1"
    " -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
)


class Certificate(NamedTuple):
    path: Path
    key_path: Path
    client_context: ssl.SSLContext  # trusts only this certificate


@pytest.fixture(scope="module")
def store_url(isolated_home):
    with create_postgres_store() as url:
        yield url


@pytest.fixture(scope="module")
def admin_token(store_url):
    with open_database(store_url) as database:
        return create_token(database, "setup", "admin")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tls")
    path = directory / "certificate.pem"
    key_path = directory / "key.pem"
    command = [*OPENSSL_COMMAND.split(), "-out", path, "-keyout", key_path]
    subprocess.run(command, check=True, capture_output=True)
    return Certificate(path, key_path, ssl.create_default_context(cafile=path))
