"""A server terminates TLS itself."""

import ssl

import httpx2
import pytest

from tests.server.integration.endpoints import Endpoint, ServerProcess, stream_emergency

pytestmark = pytest.mark.xdist_group("postgres")


@pytest.fixture(scope="module")
def server(store_url, admin_token, certificate):
    options = ("--certificate", certificate.path, "--private-key", certificate.key_path)
    with ServerProcess(
        admin_token, "--db", store_url, *options, tls_context=certificate.client_context
    ) as process:
        yield process


def test_uploads_and_streams_work_over_tls(server, waveform_csv):
    assert server.url.startswith("https://")
    assert server.upload("/api/enroll", waveform_csv, person="ada").json()["recordings"] == 1
    with server.open_socket("/api/live/drive") as socket:
        trip_id = stream_emergency(socket)
        assert server.get_json("/api/fleet/live")[0]["summary"]["id"] == trip_id
    assert server.http.get("/api/me/").headers["Location"] == f"{server.url}/api/me"


def test_plain_http_and_a_failed_handshake_get_no_response(server):
    plain_endpoint = Endpoint(server.url.replace("https", "http"), "")
    with pytest.raises(httpx2.TransportError):
        plain_endpoint.http.get("/healthz")
    untrusting_endpoint = Endpoint(server.url, "", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    with pytest.raises(httpx2.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        untrusting_endpoint.http.get("/healthz")
    assert server.get_json("/healthz") == {"status": "ok"}
