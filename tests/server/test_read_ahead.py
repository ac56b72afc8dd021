import json
import threading

from websockets.sync.client import connect

from ecgid.driving import TripScorer
from ecgid.server import read_ahead
from tests.server.conftest import TIMEOUT_S
from tests.server.streaming import CALM_ROWS


def test_a_ping_is_answered_while_a_backlog_is_scored(server, monkeypatch):
    scoring_started = threading.Event()
    may_score = threading.Event()
    feed = TripScorer.feed

    def feed_when_allowed(*arguments):
        scoring_started.set()
        may_score.wait()
        return feed(*arguments)

    monkeypatch.setattr(TripScorer, "feed", feed_when_allowed)
    headers = {"Authorization": f"Bearer {server.tokens['device']}"}
    with (
        server.listen() as url,
        connect(f"ws{url[4:]}/api/live/drive", additional_headers=headers, proxy=None) as socket,
    ):
        try:
            socket.send(CALM_ROWS)
            assert scoring_started.wait(TIMEOUT_S)
            for message in ["800\n820"] * 20 + [""]:
                socket.send(message)
                assert socket.ping().wait(TIMEOUT_S)
        finally:
            may_score.set()
        assert any(json.loads(update)["windows"] for update in socket)


def test_a_full_buffer_loses_no_message(server, monkeypatch):
    monkeypatch.setattr(read_ahead, "MAX_BUFFERED_BYTES", 1)
    with server.device.websocket_connect("/api/live/drive") as socket:
        for message in ["rr_ms", *["1000"] * 90, ""]:
            socket.send_text(message)
        while "text" in socket.receive():
            pass
    (trip,) = server.operator.get("/api/fleet/trips").json()
    assert round(3600 * trip["hours"]) == 90
