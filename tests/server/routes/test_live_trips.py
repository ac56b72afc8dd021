"""Live trips are stored as they run, and their alerts reach a receiver on loopback."""

import json
from datetime import timedelta

import pytest
from standardwebhooks import Webhook

from ecgid.driving.fleet.webhooks import outbox
from ecgid.driving.fleet.webhooks.dispatcher import WebhookDispatcher
from tests.server.streaming import CALM_ROWS, TACHYCARDIA_ROWS, run_webhook_receiver

URL = "/api/live/drive?driver=ada&clock=2026-03-31 10:00"
TIMEOUT_S = 20


@pytest.fixture
def receiver():
    with run_webhook_receiver() as server:
        yield server


def add_webhook(server, receiver, *kinds):
    body = {"name": "dispatch", "url": receiver.url, "kinds": kinds}
    return server.admin.post("/api/webhooks", json=body).json()["secret"]


def stream_emergency(socket):
    socket.send_text(CALM_ROWS)
    socket.send_text(TACHYCARDIA_ROWS)
    while not (update := socket.receive_json())["alerts"]:
        pass
    assert update["alerts"][0]["kind"] == "needs_help"
    return update["trip"]


def drop_connection(server, socket, wait_until):
    socket.close()
    wait_until(lambda: server.service.stream_count == 0)


def finish_stream(socket, rows):
    socket.send_text(rows)
    socket.send_text("")
    updates = []
    while "text" in (message := socket.receive()):
        updates.append(json.loads(message["text"]))
    return updates


def test_a_trip_is_visible_while_it_runs_and_survives_a_dropped_connection(
    create_server, store, wait_until
):
    server = create_server(store)
    with server.device.websocket_connect(URL) as socket:
        trip_id = stream_emergency(socket)
        trip_url = f"/api/fleet/trips/{trip_id}"
        (live_trip,) = server.operator.get("/api/fleet/live").json()
        assert [alert["kind"] for alert in live_trip["active_alerts"]] == ["needs_help"]
        assert server.operator.delete(trip_url).status_code == 400
        server.operator.put(f"{trip_url}/alerts/1", json={"status": "coached"})
        drop_connection(server, socket, wait_until)
    assert server.operator.get("/api/fleet/live").json() == []
    before = server.operator.get(trip_url).json()["score"]
    open_kinds = [alert["kind"] for alert in before["alerts"] if alert["end_s"] is None]
    assert open_kinds == ["needs_help", "signal_lost"]

    resume_url = f"{URL.replace('10:00', '10:10')}&trip={trip_id}"
    with server.device.websocket_connect(resume_url) as socket:
        assert {update["trip"] for update in finish_stream(socket, CALM_ROWS)} == {trip_id}
    assert len(server.operator.get("/api/fleet/trips").json()) == 1
    after = server.operator.get(trip_url).json()
    windows = after["score"]["windows"]
    assert windows[: len(before["windows"])] == before["windows"]
    assert windows[len(before["windows"])]["start_s"] == 600
    assert [(row["alert"]["end_s"], row["status"]) for row in after["alerts"]] == [
        (600, "coached"),
        (600, "open"),
    ]
    assert after["summary"]["coverage"] < 0.3


def test_only_the_same_caller_and_driver_resume_a_trip(server):
    with server.device.websocket_connect(URL) as socket:
        trip_id = finish_stream(socket, CALM_ROWS)[-1]["trip"]
    for client, url in ((server.operator, URL), (server.device, URL.replace("ada", "bo"))):
        with client.websocket_connect(f"{url}&trip={trip_id}") as socket:
            assert socket.receive_json()["error"]["kind"] == "not_found"


def test_save_false_stores_nothing(server):
    with server.device.websocket_connect(f"{URL}&save=false") as socket:
        assert finish_stream(socket, CALM_ROWS)[-1]["trip"] is None
    assert server.operator.get("/api/fleet/trips").json() == []


def test_an_alert_is_signed_retried_and_has_no_medical_detail(server, receiver):
    secret = add_webhook(server, receiver, "needs_help")
    receiver.statuses = [307]
    with (
        WebhookDispatcher(server.service.repository),
        server.device.websocket_connect(URL) as socket,
    ):
        trip_id = stream_emergency(socket)
        attempts = [receiver.requests.get(timeout=TIMEOUT_S) for _ in range(2)]
    assert [path for path, _, _ in attempts] == ["/hook-credential"] * 2
    assert attempts[0][1]["Webhook-Id"] == attempts[1][1]["Webhook-Id"]
    _, headers, body = attempts[1]
    event = Webhook(secret).verify(body, headers)
    assert event["type"] == "alert.raised"
    data = event["data"]
    assert (data["trip"], data["driver"], data["kind"]) == (trip_id, "ada", "needs_help")
    assert set(data) == {"trip", "driver", "kind", "start_time", "start_s", "end_s", "lat", "lon"}


def test_a_delivery_survives_a_kill_during_its_attempt_and_a_key_rotation(
    create_server, store, receiver, wait_until, monkeypatch
):
    first = create_server(store)
    secret = add_webhook(first, receiver, "needs_help")
    with first.device.websocket_connect(URL) as socket:
        stream_emergency(socket)
        drop_connection(first, socket, wait_until)
    monkeypatch.setattr(outbox, "LEASE", timedelta(seconds=0.5))
    assert outbox.claim_delivery(first.service.repository, "dispatch")
    first.service.repository.rotate_key()
    second = create_server(store, tokens=first.tokens)
    with second.listen():
        _, headers, body = receiver.requests.get(timeout=TIMEOUT_S)
        wait_until(lambda: second.admin.get("/api/webhooks").json()[0]["pending"] == 0)
    assert Webhook(secret).verify(body, headers)["type"] == "alert.raised"


def test_deleting_a_driver_deletes_their_deliveries(server, receiver, wait_until, tmp_path):
    secret = add_webhook(server, receiver)
    with server.device.websocket_connect(URL) as socket:
        stream_emergency(socket)
        drop_connection(server, socket, wait_until)
    assert server.admin.get("/api/webhooks").json()[0]["pending"] == 2
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    assert secret.encode() not in stored
    assert b"hook-credential" not in stored
    server.operator.delete("/api/fleet/drivers?driver=ada")
    assert server.admin.get("/api/webhooks").json()[0]["pending"] == 0


@pytest.mark.parametrize(
    "url", ["http://example.org/", "file:///tmp/x", "https://user@example.org", "https://", "x"]
)
def test_a_url_without_tls_or_host_is_refused(server, url):
    response = server.admin.post("/api/webhooks", json={"name": "dispatch", "url": url})
    assert response.status_code == 400


def test_the_policy_applies_to_scoring(server):
    assert server.operator.put("/api/fleet/policy", json={"cutoff": -1}).status_code == 400
    url = URL.replace("driver=ada&", "").replace("10:00", "04:00&woke=07:00&slept=3")

    def list_alert_kinds():
        with server.device.websocket_connect(url) as socket:
            updates = finish_stream(socket, CALM_ROWS)
        return {alert["kind"] for update in updates for alert in update["alerts"]}

    assert "rest_due" in list_alert_kinds()
    server.operator.put("/api/fleet/policy", json={"disabled_kinds": ["rest_due"]})
    assert "rest_due" not in list_alert_kinds()
