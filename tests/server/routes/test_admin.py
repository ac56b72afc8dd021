from datetime import timedelta, timezone

import pytest

from ecgid.shared.database import audit, get_utc_now


def test_audit_log_is_searched_and_paged(create_server, store):
    server = create_server(store)
    with server.service.database.begin_write() as connection:
        for person in ("ada", "bo", "cy", "100%"):
            audit.record_event(connection, "verify", person, "reject", "Door 7")
        audit.pseudonymise_person(connection, "cy")
        pseudonym = audit.compute_pseudonym(connection, "cy")

    def list_people(**query):
        response = server.admin.get("/api/audit", params=query).raise_for_status()
        return [entry["person"] for entry in response.json()], response.headers["X-Total-Count"]

    assert list_people(search="REJECT door", last=2, offset=1) == (["bo", pseudonym], "4")
    assert list_people(search="cy") == ([pseudonym], "1")
    assert list_people(search="%") == (["100%"], "1")
    earlier = (get_utc_now() - timedelta(hours=1)).astimezone(timezone(timedelta(hours=9)))
    assert list_people(action="verify", since=earlier.isoformat(), last=1) == (["100%"], "4")
    assert list_people(until=earlier.isoformat()) == ([], "0")


@pytest.mark.parametrize(
    "path",
    [
        "audit?since=0001-01-01T00:00%2B09:00",
        "audit?since=2026-03-31T10:00",
        "audit?search=%00",
        "people?person=%00",
        "fleet/trips?alert=tired",
        "fleet/drivers?offset=-1",
        "fleet/forecast?driver=ada&start=2026-03-31T10:00&end=2026-03-31T09:00",
        "fleet/forecast?driver=ada&start=2026-03-31T10:00&end=2026-03-31T11:00&slept=nan",
        "fleet/forecast?driver=ada&start=9999-12-31T22:00&end=9999-12-31T23:00",
    ],
)
def test_invalid_query_is_rejected(server, path):
    assert server.admin.get(f"/api/{path}").status_code == 400


def test_revoked_token_cannot_be_activated(server):
    server.admin.delete("/api/tokens?name=a device")
    assert server.admin.post("/api/tokens/activate?name=a device").status_code == 400
    assert server.device.get("/api/me").status_code == 401
