"""Two server processes share one PostgreSQL store."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from ecgid.server.tables import jobs
from ecgid.shared.database import get_utc_now, open_database
from ecgid.shared.simulation.ecg import simulate_ecg
from tests.server.integration.endpoints import ServerProcess, receive_json, stream_emergency
from tests.server.streaming import CALM_ROWS, run_webhook_receiver

pytestmark = pytest.mark.xdist_group("postgres")


@pytest.fixture(scope="module")
def servers(store_url, admin_token):
    with (
        ServerProcess(admin_token, "--db", store_url) as first,
        ServerProcess(admin_token, "--db", store_url) as second,
    ):
        yield first, second


@pytest.fixture
def encode_strip(encode_waveform):
    return lambda seed, day=0: encode_waveform(simulate_ecg(seed, day=day))


def verify_concurrently(servers, person, contents):
    """Send all `contents` at once, alternating the server. Count each reason or acceptance."""

    def verify_content(server, content):
        result = server.upload("/api/verify", content, person=person).json()
        return "accept" if result["decision"] == "accept" else result["reason"]

    with ThreadPoolExecutor(len(contents)) as pool:
        return Counter(pool.map(verify_content, cycle(servers), contents))


def test_a_recording_is_accepted_once_across_servers(servers, encode_strip):
    servers[0].upload("/api/enroll", encode_strip(1), person="ada")
    outcomes = verify_concurrently(servers, "ada", [encode_strip(1, day=1)] * 4)
    assert outcomes == {"accept": 1, "replay": 3}


def test_rejections_on_both_servers_count_toward_one_lockout(servers, encode_strip):
    first, second = servers
    first.upload("/api/enroll", encode_strip(2), person="bo")
    impostors = [encode_strip(1, day) for day in range(2, 10)]
    assert verify_concurrently(servers, "bo", impostors) == {"no_match": 5, "locked": 3}
    genuine = [encode_strip(2, day) for day in (1, 2, 3)]
    assert verify_concurrently(servers, "bo", genuine[:2]) == {"locked": 2}
    first.http.post("/api/people/unlock?person=bo").raise_for_status()
    assert verify_concurrently([second], "bo", genuine[2:]) == {"accept": 1}


def test_identification_follows_the_other_servers_enrollments(servers, encode_strip):
    first, second = servers

    def list_candidates():
        result = second.upload("/api/identify", encode_strip(3, day=1)).json()
        return [candidate["person"] for candidate in result["candidates"]]

    first.upload("/api/enroll", encode_strip(4), person="dee")
    assert "cy" not in list_candidates()
    first.upload("/api/enroll", encode_strip(3), person="cy")
    assert list_candidates()[0] == "cy"
    first.http.delete("/api/people?person=cy").raise_for_status()
    assert "cy" not in list_candidates()


def test_each_job_runs_once_and_is_read_and_deleted_anywhere(
    servers, store_url, waveform_csv, wait_until
):
    first, second = servers
    job_ids = [
        server.upload("/api/jobs", waveform_csv, head="rhythm").json()["id"]
        for server in servers * 3
    ]
    paths = [f"/api/jobs/{job_id}" for job_id in job_ids]
    for path in paths:
        wait_until(lambda path=path: second.get_json(path)["status"] == "done")
    with open_database(store_url) as database, database.begin_read() as connection:
        attempt_counts = connection.scalars(
            sa.select(jobs.c.attempts).where(jobs.c.id.in_(job_ids))
        )
        assert list(attempt_counts) == [1] * len(job_ids)
    for part in ("result", "trace"):
        assert first.get_json(f"{paths[0]}/{part}") == second.get_json(f"{paths[0]}/{part}")
    first.http.delete(paths[0]).raise_for_status()
    assert second.http.get(f"{paths[0]}/trace").status_code == 404


def test_a_live_trip_is_listed_and_resumed_on_the_other_server(servers):
    first, second = servers
    path = "/api/live/drive?driver=eve&clock=2026-03-31T10:00"
    with first.open_socket(path) as stale_socket:
        trip_id = stream_emergency(stale_socket)
        (live_trip,) = second.get_json("/api/fleet/live")
        assert live_trip["summary"]["id"] == trip_id
        assert [alert["kind"] for alert in live_trip["active_alerts"]] == ["needs_help"]
        with second.open_socket(f"{path.replace('10:00', '10:10')}&trip={trip_id}") as socket:
            socket.send(CALM_ROWS)
            socket.send("")
            assert {json.loads(message)["trip"] for message in socket} == {trip_id}
        stale_socket.send("")  # its final write must not replace the resumed trip
        list(stale_socket)
    assert first.get_json("/api/fleet/live") == []
    assert first.get_json(f"/api/fleet/trips/{trip_id}", charts=False)["score"]["end_s"] > 600

    def count_emergencies():
        (trip,) = first.get_json("/api/fleet/trips", driver="eve")
        return trip["alerts"]["needs_help"]

    assert count_emergencies() == 1
    second.http.put(f"/api/fleet/trips/{trip_id}/alerts/1", json={"status": "false"})
    assert count_emergencies() == 0


def test_each_webhook_event_is_sent_once(servers, wait_until):
    first, second = servers
    # The delay exceeds the outbox's poll interval, so both servers poll during each delivery.
    with run_webhook_receiver(delay_s=0.4) as receiver:
        webhook = {"name": "dispatch", "url": receiver.url, "kinds": ["needs_help"]}
        secret = first.http.post("/api/webhooks", json=webhook).json()["secret"]
        trip_ids = []
        for server in servers * 2:
            with server.open_socket("/api/live/drive") as socket:
                trip_ids.append(stream_emergency(socket))
                socket.send("")
                list(socket)
        wait_until(lambda: second.get_json("/api/webhooks")[0]["pending"] == 0)
        second.http.delete("/api/webhooks?name=dispatch").raise_for_status()
    events = [Webhook(secret).verify(body, headers) for _, headers, body in receiver.requests.queue]
    assert sorted((event["data"]["trip"], event["type"]) for event in events) == [
        (trip_id, event_type)
        for trip_id in trip_ids
        for event_type in ("alert.ended", "alert.raised")
    ]


def test_revocation_ends_requests_and_streams_on_the_other_server(servers):
    first, second = servers
    token = first.http.post("/api/tokens", json={"name": "van", "role": "device"}).json()["secret"]
    headers = {"Authorization": f"Bearer {token}"}
    path = "/api/live/drive?save=false"
    assert second.http.get("/api/me", headers=headers).status_code == 200
    with second.open_socket(path, token) as socket:
        stream_emergency(socket)
        first.http.delete("/api/tokens?name=van").raise_for_status()
        socket.send("800")
        while "error" not in (message := receive_json(socket)):
            pass
        assert "revoked" in message["error"]["message"]
        with pytest.raises(ConnectionClosedError, match="1008"):
            receive_json(socket)
    assert second.http.get("/api/me", headers=headers).status_code == 401
    with pytest.raises(InvalidStatus, match="401"), second.open_socket(path, token):
        pass


def test_both_servers_continue_after_a_key_rotation(servers, store_url, encode_strip, ecgid):
    servers[0].upload("/api/enroll", encode_strip(5), person="fay")
    assert ecgid("keys", "rotate", "--db", store_url).status == 0
    contents = [encode_strip(5, day) for day in (1, 2)]
    assert verify_concurrently(servers, "fay", contents) == {"accept": 2}


def test_a_killed_servers_job_is_finished_by_the_other(
    servers, store_url, waveform_csv, wait_until
):
    first, second = servers
    job_id = first.upload("/api/jobs", waveform_csv, head="holter").json()["id"]
    first.kill()
    with open_database(store_url) as database, database.begin_write() as connection:
        expiry = jobs.update().where(jobs.c.id == job_id).values(held_until=get_utc_now())
        connection.execute(expiry)  # instead of waiting 20 s for the lease
    wait_until(lambda: second.get_json(f"/api/jobs/{job_id}")["status"] == "done")
    first.start()
    assert first.get_json(f"/api/jobs/{job_id}/result")["beats"]["times_s"]
