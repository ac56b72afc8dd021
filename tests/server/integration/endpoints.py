"""Real `ecgid serve` processes on loopback, and clients for them."""

import json
import subprocess
import sys
import threading

import httpx2
from websockets.sync.client import connect

from tests.server.streaming import CALM_ROWS, TACHYCARDIA_ROWS

TIMEOUT_S = 120


class Endpoint:
    """An admin's HTTP and WebSocket clients for one base URL."""

    def __init__(self, url, token, tls_context=None):
        self.url = url
        self.token = token
        self.tls_context = tls_context
        self.http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=tls_context or True,
            timeout=TIMEOUT_S,
            limits=httpx2.Limits(max_keepalive_connections=0),
            trust_env=False,
        )

    def get_json(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def upload(self, path, content, **fields):
        files = {"file": ("ecg.csv", content)}
        return self.http.post(path, data=fields, files=files).raise_for_status()

    def open_socket(self, path, token=None):
        return connect(
            f"ws{self.url.removeprefix('http')}{path}",
            additional_headers={"Authorization": f"Bearer {token or self.token}"},
            ssl=self.tls_context,
            proxy=None,
            open_timeout=TIMEOUT_S,
        )


class ServerProcess(Endpoint):
    """A process with the command line `options`. A restart keeps its port."""

    def __init__(self, token, *options, tls_context=None):
        self.options = options
        self.port = 0
        self.log_lines = []
        super().__init__(self.start(), token, tls_context)

    def start(self):
        command = [sys.executable, "-m", "ecgid.cli", "serve", "--port", self.port, *self.options]
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        first_line = self.process.stderr.readline()
        assert first_line.startswith("Serving "), first_line + self.process.stderr.read()
        self._log_reader = threading.Thread(
            target=self.log_lines.extend, args=[self.process.stderr]
        )
        self._log_reader.start()
        url = first_line.split()[-1]
        self.port = httpx2.URL(url).port
        return url

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._log_reader.join()
        self.process.stderr.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert not self.log_lines, "".join(self.log_lines)


def receive_json(socket):
    return json.loads(socket.recv(TIMEOUT_S))


def stream_emergency(socket):
    """Send rows until `needs_help` is raised, and return the trip's id."""
    socket.send(CALM_ROWS)
    socket.send(TACHYCARDIA_ROWS)
    while not (update := receive_json(socket))["alerts"]:
        pass
    assert update["alerts"][0]["kind"] == "needs_help"
    return update["trip"]
