import http.client
import json
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2
import pytest
from fastapi.testclient import TestClient
from websockets.sync.client import connect

from ecgid.server.hosting import build_config, list_trusted_proxies
from ecgid.server.routes import driving
from ecgid.server.settings import Settings
from ecgid.server.workloads import MAX_RUNNING_PER_WORKLOAD
from ecgid.shared.simulation.ecg import simulate_ecg

TIMEOUT_S = 30


def open_connection(stack, url):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=TIMEOUT_S)
    stack.enter_context(closing(connection)).connect()
    return connection


def start_upload(connection, token, path="/api/drive/score"):
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": "1000000",
    }
    connection.request("POST", path, b"--b\r\n", headers)


def send_slowly_until_closed(client_socket, wait_until):
    def is_closed():
        try:
            client_socket.sendall(b"x")
            return select.select([client_socket], [], [], 0)[0] and not client_socket.recv(1)
        except ConnectionError:
            return True

    wait_until(is_closed)


def test_slow_headers_and_bodies_time_out(create_server, wait_until):
    server = create_server(settings=Settings(read_timeout_s=0.5))
    with server.listen() as url, ExitStack() as stack:
        silent = open_connection(stack, url)

        slow_headers = open_connection(stack, url)
        slow_headers.send(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        send_slowly_until_closed(slow_headers.sock, wait_until)
        assert silent.sock.recv(1) == b""

        unauthorized = open_connection(stack, url)
        start_upload(unauthorized, "invalid")
        response = unauthorized.getresponse()
        assert (response.status, json.load(response)["error"]["kind"]) == (401, "unauthorized")
        send_slowly_until_closed(unauthorized.sock, wait_until)

        stalled = open_connection(stack, url)
        start_upload(stalled, server.tokens["device"])
        response = stalled.getresponse()
        assert (response.status, json.load(response)["error"]["kind"]) == (408, "request_timeout")
        assert response.will_close
    assert server.service.workloads.pending_count == 0


def test_read_timeout_does_not_apply_to_slow_responses_or_websockets(create_server, monkeypatch):
    server = create_server(settings=Settings(read_timeout_s=0.5))
    monkeypatch.setattr(server.service.jobs, "count_unfinished", lambda: time.sleep(0.8))
    headers = {"Authorization": f"Bearer {server.tokens['device']}"}
    with (
        server.listen() as url,
        connect(f"ws{url[4:]}/api/live/drive", additional_headers=headers, proxy=None) as stream,
    ):
        assert httpx2.get(f"{url}/healthz", trust_env=False).status_code == 200
        assert stream.ping().wait(TIMEOUT_S)


def test_connection_limit_drops_idle_connections_then_returns_503(create_server, monkeypatch):
    server = create_server(settings=Settings(max_connections=2))
    entered = threading.Semaphore(0)
    resume = threading.Event()

    def block_health_check():
        entered.release()
        resume.wait(TIMEOUT_S)

    monkeypatch.setattr(server.service.jobs, "count_unfinished", block_health_check)
    with server.listen() as url, ExitStack() as stack:
        stack.callback(resume.set)
        idle = open_connection(stack, url)
        active_connections = []
        for _ in range(2):
            active_connections.append(open_connection(stack, url))
            active_connections[-1].request("GET", "/healthz")
            assert entered.acquire(timeout=TIMEOUT_S)
        assert idle.sock.recv(1) == b""

        rejection = httpx2.get(f"{url}/healthz", trust_env=False)
        assert (rejection.status_code, rejection.json()["error"]["kind"]) == (503, "unavailable")
        resume.set()
        assert [connection.getresponse().status for connection in active_connections] == [200, 200]


def test_logins_and_analyses_do_not_queue_behind_trips(
    create_server, monkeypatch, encode_waveform, wait_until
):
    trip_count = 48  # more than the 40 threads of the default pool
    server = create_server(settings=Settings(max_connections=2 * (trip_count + 1)))
    started_trips = []
    resume = threading.Event()

    def block_trip(recording, _):
        started_trips.append(recording)
        resume.wait(TIMEOUT_S)
        return {}

    monkeypatch.setattr(driving, "score_trip", block_trip)
    enrollment, probe = (encode_waveform(simulate_ecg(1, 15, day=day)) for day in range(2))
    server.operator.post("/api/enroll", data={"person": "ada"}, files={"file": enrollment})
    with server.admin as client, ThreadPoolExecutor(trip_count + 1) as pool, ExitStack() as stack:
        stack.callback(resume.set)

        def post_trip():
            return client.post("/api/drive/score", files={"file": b"rr_ms" + b"\n800" * 99})

        futures = [pool.submit(post_trip) for _ in range(trip_count)]
        wait_until(lambda: server.service.workloads.pending_count == trip_count)
        wait_until(lambda: len(started_trips) >= MAX_RUNNING_PER_WORKLOAD)
        login = client.post("/api/verify", data={"person": "ada"}, files={"file": probe})
        assert login.json()["decision"] == "accept"
        assert client.post("/api/medical/rhythm", files={"file": probe}).status_code == 200
        assert len(started_trips) == MAX_RUNNING_PER_WORKLOAD

        futures.append(pool.submit(post_trip))
        wait_until(lambda: server.service.workloads.pending_count > trip_count)
        rejection = post_trip()
        assert (rejection.status_code, rejection.headers["Retry-After"]) == (429, "5")
    assert {future.result().status_code for future in futures} == {200}


@pytest.mark.parametrize(
    ("behind_proxy", "addresses", "expected_scheme"),
    [
        (True, [], "https"),
        (True, ["192.0.2.7"], "https"),
        (True, ["198.51.100.1", "192.0.2.0/24"], "https"),
        (True, ["198.51.100.1"], "http"),
        (False, [], "http"),
    ],
)
def test_trusted_proxy_sets_redirect_scheme(server, behind_proxy, addresses, expected_scheme):
    proxies = list_trusted_proxies(behind_proxy, addresses)
    app = build_config(server.service, trusted_proxies=proxies).loaded_app
    client = TestClient(app, client=("192.0.2.7", 50000), follow_redirects=False)  # no socket
    response = client.get("/healthz/", headers={"X-Forwarded-Proto": "https"})
    assert response.headers["Location"] == f"{expected_scheme}://testserver/healthz"


def test_invalid_proxy_address_is_rejected(ecgid):
    assert "needs --behind-proxy" in ecgid("serve", "--proxy-address", "127.0.0.1").err
    assert "IP address" in ecgid("serve", "--behind-proxy", "--proxy-address", "gateway").err


def test_invalid_path_prefix_is_rejected(ecgid):
    assert "--path-prefix needs --behind-proxy" in ecgid("serve", "--path-prefix", "ecg/").err
    assert "URL path" in ecgid("serve", "--behind-proxy", "--path-prefix", "/ecg?a").err
