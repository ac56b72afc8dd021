"""Everything that release 0.1.0 stored is still readable, without loss."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from ecgid.biometric.matching import verification
from ecgid.biometric.storage import repository
from ecgid.server.app import create_app
from ecgid.server.service import Service

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "release_0_1_0"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())


def assert_contains(actual, expected):
    """Assert equality, except that objects in `actual` may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


@pytest.fixture(params=["migrated", "restored", "postgresql"], autouse=True)
def source(request, ecgid, tmp_path, monkeypatch):
    """Select the release's store: migrated, restored from its backup, or copied to PostgreSQL."""
    monkeypatch.chdir(shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "release"))
    monkeypatch.setenv("ECGID_DB", "store.db")
    monkeypatch.setenv("ECGID_KEY_FILE", "keys.json")
    if request.param == "restored":
        monkeypatch.setenv("ECGID_DB", "restored.db")
        monkeypatch.setenv("ECGID_KEY_FILE", "imported.json")
        assert ecgid("keys", "import", "recovery.key").status == 0
        assert ecgid("db", "restore", "backup.db").status == 0
        assert ecgid("tokens", "activate", "--all").status == 0
    elif request.param == "postgresql":
        url = request.getfixturevalue("postgres_store")
        assert ecgid("db", "copy", url).status == 0
        monkeypatch.setenv("ECGID_DB", url)
    return request.param


def test_people_verify_and_replays_are_rejected(ecgid):
    def verify_signal(person, name):
        return ecgid("verify", person, f"signals/{name}.edf", "--json").lines[0]["reason"]

    assert verify_signal("ada", "ada_enrollment") == "replay"
    assert verify_signal("ada", "ada_login") == "replay"
    assert verify_signal("ada", "bo_unused") == "no_match"
    assert verify_signal("ada", "ada_unused") == "match"
    assert verify_signal("bo", "bo_unused") == "match"
    assert ecgid("identify", "signals/cy_enrollment.edf", "--json").lines[0]["person"] == "cy"


def test_lockout_is_preserved(ecgid, monkeypatch):
    locked_until = datetime.fromisoformat(EXPECTED["people"][2]["locked_until"])
    for module in (verification, repository):
        monkeypatch.setattr(module, "get_utc_now", lambda: locked_until - timedelta(seconds=30))
    assert_contains(ecgid("people", "list", "--json").lines, EXPECTED["people"])
    result = ecgid("verify", "cy", "signals/ada_unused.edf", "--json").lines[0]
    assert result["reason"] == "locked"


def test_trips_and_the_audit_log_are_unchanged(ecgid):
    assert_contains(ecgid("fleet", "trips", "--json").lines, EXPECTED["fleet_trips"])
    for trip_id, expected in enumerate(EXPECTED["trips"], 1):
        assert_contains(ecgid("fleet", "show", trip_id, "--json").lines[0], expected)
    audit_entries = ecgid("audit", "--json").lines
    assert_contains(audit_entries[: len(EXPECTED["audit"])], EXPECTED["audit"])


def test_baselines_and_model_cards_load(ecgid, monkeypatch):
    monkeypatch.setenv("ECGID_MODELS", "models")
    command = ("drive", "score", "signals/trip.csv", "--json")
    from_store = ecgid(*command, "--driver", "ada").lines[0]
    from_file = ecgid(*command, "--baseline", "baseline.json").lines[0]
    assert from_store["baseline"] == from_file["baseline"] == "recording"
    expected = [window["stress"] for window in EXPECTED["trips"][0]["score"]["windows"]]
    for result in (from_store, from_file):
        stress = [window["stress"] for window in result["windows"]]
        assert stress == pytest.approx(expected, abs=1e-3)


def test_tokens_and_the_corrected_job_are_served(ecgid):
    assert_contains(ecgid("tokens", "list", "--json").lines, EXPECTED["tokens"])
    job_url = f"/api/jobs/{EXPECTED['job']['id']}"
    with TestClient(create_app(service := Service())) as client:

        def get_with_token(token_name, url):
            secret = EXPECTED["token_secrets"][token_name]
            return client.get(url, headers={"Authorization": f"Bearer {secret}"})

        assert get_with_token("retired", "/api/me").status_code == 401
        assert get_with_token("door", "/api/me").json()["role"] == "device"
        assert_contains(get_with_token("ward", job_url).json(), EXPECTED["job"])
        assert_contains(get_with_token("ward", f"{job_url}/result").json(), EXPECTED["job_result"])
        assert get_with_token("ward", f"{job_url}/trace").json()["leads"]
        assert len(get_with_token("ward", f"{job_url}/overview").json()["corrections"]) == 2
        report = get_with_token("ward", f"{job_url}/report?format=html").text
        assert "corrections applied: 2" in report
        assert "60 (98.4%)" in report  # the S beats of the relabelled group
    service.close()


def test_the_corrected_job_takes_further_corrections():
    headers = {"Authorization": f"Bearer {EXPECTED['token_secrets']['ward']}"}
    job_url = f"/api/jobs/{EXPECTED['job']['id']}"
    client = TestClient(create_app(service := Service()), headers=headers)
    assert "Confirmed by ward" in client.get(f"{job_url}/report?format=html").text
    change = {"group": EXPECTED["job_result"]["groups"][0]["name"], "label": "N"}
    deletion = {"action": "delete", "time_s": 31}
    assert client.post(f"{job_url}/corrections", json=deletion).status_code == 204
    service.workspaces.evict_job(EXPECTED["job"]["id"])
    released, _, added = client.get(f"{job_url}/corrections").json()
    assert client.delete(f"{job_url}/corrections/{released['id']}").status_code == 400
    assert client.delete(f"{job_url}/corrections/{added['id']}").status_code == 204
    assert_contains(
        client.get(f"{job_url}/result").json()["episodes"], EXPECTED["job_result"]["episodes"]
    )
    assert client.post(f"{job_url}/corrections", json=change).status_code == 204
    assert client.get(f"{job_url}/result").json()["counts"] == {
        "N": 60,
        "S": 0,
        "V": 1,
        "F": 0,
        "Q": 0,
    }
    service.close()
