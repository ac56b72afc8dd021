"""Kill the service during its writes, and check that each acknowledged write is durable and whole.

It covers tokens, trips, follow-up, policy, webhooks and jobs; durability.py covers enrollment.
For PostgreSQL:
.ci/postgres sh -c 'python benchmarks/service_durability.py --db $ECGID_TEST_POSTGRES'
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from durability import WorkloadProcess
from fastapi.testclient import TestClient

from ecgid.driving.fleet.tables import deliveries
from ecgid.server.app import create_app
from ecgid.server.auth.tokens import create_token
from ecgid.server.service import Service
from ecgid.server.settings import Settings
from ecgid.server.tables import jobs
from ecgid.shared.database import Database, get_utc_now, metadata, open_database, transfer
from ecgid.shared.database.tables import data_keys

CALM_ROWS = "\n".join(["rr_ms", *["800", "820"] * 40])
EMERGENCY_ROWS = "\n".join([CALM_ROWS, *["280", "284"] * 120])
# No dispatcher runs, so deliveries stay in the outbox and nothing is sent.
WEBHOOK = {"name": "dispatch", "url": "http://127.0.0.1/", "kinds": ["needs_help"]}


def encode_expectation(path: str, keys: list[str | int], value: Any) -> str:
    """Encode that from now on `GET path` has `value` below `keys`."""
    return json.dumps([path, keys, value])


class ServiceDurabilityTest:
    """Each `write_*` method yields an expectation after each acknowledged write."""

    def __init__(self, store: str, directory: Path) -> None:
        self.directory = directory
        self.service = Service(store, Settings(requests_per_minute=10**6))
        headers = {"Authorization": f"Bearer {create_token(self.service.database, 'a', 'admin')}"}
        self.client = TestClient(create_app(self.service), "http://testserver/api", headers=headers)
        self.send("POST", "webhooks", json=WEBHOOK)
        self.writers = [self.write_tokens, self.write_trips, self.write_jobs, self.maintain_store]

    def send(self, method: str, path: str, **arguments: Any) -> Any:
        response = self.client.request(method, path, **arguments)
        assert response.is_success, (path, response.text)
        return response.json() if response.content else None

    def write_tokens(self, name: str) -> Iterator[str]:
        self.send("POST", "tokens", json={"name": name, "role": "device"})
        yield encode_expectation(f"tokens?search={name}", [0, "role"], "device")
        self.send("DELETE", f"tokens?name={name}")
        yield encode_expectation(f"tokens?search={name}&state=active", [], [])

    def write_trips(self, name: str) -> Iterator[str]:
        with self.client.websocket_connect(f"/api/live/drive?driver={name}") as socket:
            socket.send_text(EMERGENCY_ROWS)
            while not (update := socket.receive_json())["alerts"]:
                pass
            path = f"fleet/trips/{update['trip']}"
            alert_path = f"{path}?charts=false"
            yield encode_expectation(alert_path, ["alerts", 0, "alert", "kind"], "needs_help")
            self.send("PUT", f"{path}/alerts/1", json={"status": "coached", "note": name})
            yield encode_expectation(alert_path, ["alerts", 0, "note"], name)
            socket.send_text("")
            while "text" in socket.receive():
                pass
        rows = "\n".join([CALM_ROWS, *(str(800 + byte // 8) for byte in os.urandom(8))])
        fields = {"driver": f"{name} b", "save": "true"}
        stored = self.send("POST", "drive/score", data=fields, files={"file": rows})["stored"]
        self.send("DELETE", f"fleet/trips/{stored['trip']}")
        yield encode_expectation(f"fleet/trips?driver={name} b", [], [])
        self.send("PUT", "fleet/policy", json={"cutoff": 4})
        yield encode_expectation("fleet/policy", ["cutoff"], 4)

    def write_jobs(self, name: str) -> Iterator[str]:
        upload = {"data": {"head": "holter", "patient_id": name}, "files": {"file": CALM_ROWS}}
        path = f"jobs/{self.send('POST', 'jobs', **upload)['id']}"
        yield encode_expectation(path, ["patient_id"], name)
        while self.service.runner.run_next_job():
            pass
        time_s = self.send("GET", f"{path}/result")["beats"]["times_s"][9]
        self.send("POST", f"{path}/corrections", json={"time_s": time_s, "label": "V"})
        yield encode_expectation(f"{path}/result", ["beats", "labels", 9], "V")
        self.send("PUT", f"{path}/review", json={"reviewed": True, "conclusion": name})
        yield encode_expectation(f"{path}/result", ["sign_off", "conclusion"], name)
        path = f"jobs/{self.send('POST', 'jobs', **upload)['id']}"
        self.send("DELETE", path)
        yield encode_expectation(path, ["error", "kind"], "not_found")

    def maintain_store(self, name: str) -> Iterator[str]:
        self.service.repository.rotate_key()
        transfer.back_up_store(self.service.database, self.directory / name)
        transfer.restore_store(self.directory / name, self.service.database, replace=True)
        yield from ()

    def write_continuously(self, first_index: int) -> Iterator[str]:
        yield encode_expectation("me", ["name"], "a")  # signals the start
        while True:
            for writer in self.writers[first_index:]:
                yield from writer(os.urandom(6).hex())
            first_index = 0

    def check_expectations(self, expectations: set[str]) -> None:
        self.service.repository.check_key()  # takes the write lock, after a killed commit has ended
        for expectation in expectations:
            path, keys, expected = json.loads(expectation)
            value = self.client.get(path).json()
            for key in keys:
                value = value[key]
            assert value == expected, f"{path} has {value!r} at {keys}, expected {expected!r}"

    def check_consistency(self) -> None:
        """Assert that each data key has its row, and each stored emergency its deliveries."""
        with self.service.database.begin_read() as connection:
            used_key_ids = {
                key_id
                for table in metadata.tables.values()
                for foreign_key in table.foreign_keys
                if foreign_key.column is data_keys.c.id
                for key_id in connection.scalars(sa.select(foreign_key.parent))
            }
            assert used_key_ids == set(connection.scalars(sa.select(data_keys.c.id)))
            notified_trip_ids = set(connection.scalars(sa.select(deliveries.c.trip_id)))
        emergencies = self.send("GET", "fleet/trips?alert=needs_help")
        assert notified_trip_ids == {trip["id"] for trip in emergencies}

    def run_killed_writes(self, kill_count: int) -> str:
        expectations: set[str] = set()
        durations_s = []
        for writer in self.writers * 2:  # the first round imports and loads everything
            start_s = time.monotonic()
            expectations.update(writer(os.urandom(6).hex()))
            durations_s.append(time.monotonic() - start_s)
        rng = random.Random(0)
        for kill_index in range(kill_count):
            index = kill_index % len(self.writers)
            self.service.database.close()  # a forked process must open its own connections
            worker = WorkloadProcess(lambda index=index: self.write_continuously(index))
            worker.wait_for_acknowledgement()
            time.sleep(rng.uniform(0, 2 * durations_s[len(self.writers) + index]))
            acknowledged = worker.collect_acknowledgements(kill=True)
            self.check_expectations(acknowledged)
            self.check_consistency()
            expectations |= acknowledged
        self.check_expectations(expectations)
        return f"{kill_count} kills, with {len(expectations)} acknowledged writes"

    def finish_interrupted_jobs(self) -> str:
        with self.service.database.begin_write() as connection:
            connection.execute(jobs.update(), {"held_until": get_utc_now()})  # expires each lease
        while self.service.runner.run_next_job():
            pass
        with self.service.database.begin_read() as connection:
            statuses = connection.scalars(sa.select(jobs.c.status)).all()
        assert set(statuses) == {"done"}, statuses
        return f"all {len(statuses)} jobs are done"

    def compare_backup(self) -> str:
        expected_rows = read_all_rows(self.service.database)
        transfer.back_up_store(self.service.database, self.directory / "final.db")
        with open_database(self.directory / "final.db") as backup:
            assert read_all_rows(backup) == expected_rows
        return (
            f"a backup has every row of {sum(map(bool, expected_rows.values()))} non-empty tables"
        )


def read_all_rows(database: Database) -> dict[str, list[str]]:
    with database.begin_read() as connection:
        return {
            name: sorted(repr(tuple(row)) for row in connection.execute(table.select()))
            for name, table in metadata.tables.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="an empty PostgreSQL database; SQLite otherwise")
    parser.add_argument("--kills", type=int, default=80)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["ECGID_KEY_FILE"] = f"{directory}/keys.json"
        tempfile.tempdir = directory  # a killed worker leaves its temporary files behind
        test = ServiceDurabilityTest(options.db or f"{directory}/store.db", Path(directory))
        with closing(test.service):
            print("ok:", test.run_killed_writes(options.kills))
            print("ok:", test.finish_interrupted_jobs())
            print("ok:", test.compare_backup())


if __name__ == "__main__":
    main()
