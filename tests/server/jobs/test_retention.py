from datetime import timedelta

import pytest

from ecgid.server.jobs import retention
from ecgid.shared.database import audit, get_utc_now


def test_only_an_explicit_policy_deletes_jobs(
    create_server, store, simulate_intervals, monkeypatch
):
    server = create_server(store)
    signed, unsigned = (server.add_job("holter", simulate_intervals(2), patient_id=x) for x in "AB")
    server.run_jobs()
    server.clinician.put(f"{signed}/review", json={"reviewed": True})
    queued = server.add_job("holter", simulate_intervals(2))

    def list_kept_jobs(days_later):
        now = get_utc_now() + timedelta(days_later)
        monkeypatch.setattr(retention, "get_utc_now", lambda: now)
        server.service.runner.delete_expired_jobs()
        return [job for job in (signed, unsigned, queued) if server.clinician.get(job).is_success]

    assert server.admin.get("/api/retention").json() == {"signed_days": None, "unsigned_days": None}
    assert list_kept_jobs(40_000) == [signed, unsigned, queued]
    preview = server.admin.put("/api/retention?dry_run=true", json={"signed_days": 30})
    assert preview.json()["expired_jobs"] == 1
    assert list_kept_jobs(40_000) == [signed, unsigned, queued]

    server.admin.put("/api/retention", json={"signed_days": 30})
    assert list_kept_jobs(29) == [signed, unsigned, queued]
    assert list_kept_jobs(31) == [unsigned, queued]
    assert len(list(audit.iter_entries(server.service.database, "A", "expire_job"))) == 1
    server.admin.put("/api/retention", json={"unsigned_days": 60})
    assert list_kept_jobs(61) == [queued]


def test_retention_counts_from_the_last_change(server, simulate_intervals):
    job = server.add_job("holter", simulate_intervals(2))
    server.run_jobs()
    with server.service.database.begin_write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET changed_at = '2001-01-01 00:00:00'")
    server.admin.put("/api/retention", json={"signed_days": 1})
    server.clinician.put(f"{job}/review", json={"reviewed": True})
    server.service.runner.delete_expired_jobs()
    assert server.clinician.get(job).is_success


@pytest.mark.parametrize("days", [0, -1, 1.5, True, "7"])
def test_invalid_period_is_rejected(server, days):
    assert server.admin.put("/api/retention", json={"signed_days": days}).status_code == 400
