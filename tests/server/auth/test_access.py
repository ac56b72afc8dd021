import re

import pytest
from fastapi import APIRouter
from starlette.testclient import WebSocketDenialResponse

from ecgid.server.auth.access import GuardedRoute
from ecgid.server.auth.tokens import ROLES
from ecgid.server.settings import MIB, Settings

# The roles besides admin, which may call every route.
ROLES_BY_ROUTE = {
    "GET /api/me": "device operator clinician",
    "GET /api/audit": "",
    "GET /api/metrics": "operator",
    "GET /api/tokens": "",
    "POST /api/tokens": "",
    "DELETE /api/tokens": "",
    "POST /api/tokens/activate": "",
    "POST /api/enroll": "operator",
    "POST /api/verify": "device operator",
    "POST /api/identify": "device operator",
    "POST /api/match": "operator clinician",
    "GET /api/people": "operator",
    "DELETE /api/people": "operator",
    "POST /api/people/unlock": "operator",
    "POST /api/drive/score": "device operator",
    "POST /api/fleet/forecast": "operator",
    "GET /api/fleet/forecast": "operator",
    "GET /api/fleet/days": "operator",
    "GET /api/fleet/drivers": "operator",
    "GET /api/fleet/trips": "operator",
    "GET /api/fleet/trips/{number}": "operator",
    "PATCH /api/fleet/trips/{number}": "operator",
    "DELETE /api/fleet/trips/{number}": "operator",
    "PUT /api/fleet/trips/{number}/alerts/{alert}": "operator",
    "DELETE /api/fleet/drivers": "operator",
    "GET /api/fleet/trends": "operator",
    "GET /api/fleet/thresholds": "operator",
    "GET /api/fleet/live": "operator",
    "GET /api/fleet/report": "operator",
    "GET /api/fleet/policy": "operator",
    "PUT /api/fleet/policy": "operator",
    "GET /api/webhooks": "",
    "POST /api/webhooks": "",
    "DELETE /api/webhooks": "",
    "POST /api/medical/{head}": "clinician",
    "GET /api/medical/models": "clinician",
    "GET /api/retention": "",
    "PUT /api/retention": "",
    "POST /api/jobs": "clinician",
    "GET /api/jobs": "clinician",
    "GET /api/jobs/{id}": "clinician",
    "DELETE /api/jobs/{id}": "clinician",
    "GET /api/jobs/{id}/result": "clinician",
    "POST /api/jobs/{id}/reanalysis": "clinician",
    "GET /api/jobs/{id}/trace": "clinician",
    "GET /api/jobs/{id}/report": "clinician",
    "GET /api/jobs/{id}/comparison/{previous}": "clinician",
    "GET /api/jobs/{id}/recording": "clinician",
    "GET /api/jobs/{id}/overview": "clinician",
    "GET /api/jobs/{id}/beats": "clinician",
    "POST /api/jobs/{id}/corrections/batch": "clinician",
    "GET /api/jobs/{id}/groups": "clinician",
    "GET /api/jobs/{id}/corrections": "clinician",
    "POST /api/jobs/{id}/corrections": "clinician",
    "DELETE /api/jobs/{id}/corrections/{correction}": "clinician",
    "PUT /api/jobs/{id}/diary": "clinician",
    "PUT /api/jobs/{id}/review": "clinician",
}
WEBSOCKET_PATHS = ("/api/live/drive", "/api/live/watch?person=ada", "/api/live/verify?person=ada")


def test_each_route_enforces_its_roles(server):
    paths = server.anonymous.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == {*ROLES_BY_ROUTE, "GET /healthz"}
    for route, roles in ROLES_BY_ROUTE.items():
        method, path = re.sub("{.*?}", "0" * 16, route).split()
        assert server.anonymous.request(method, path).status_code == 401, route
        for role in ROLES:
            status = getattr(server, role).request(method, path).status_code
            expected_statuses = (200, 400, 404) if role in f"{roles} admin" else (403,)
            assert status in expected_statuses, (route, role)


@pytest.mark.parametrize("path", WEBSOCKET_PATHS)
def test_each_websocket_enforces_its_roles(server, path):
    for client, status in ((server.anonymous, 401), (server.clinician, 403)):
        with pytest.raises(WebSocketDenialResponse) as denial, client.websocket_connect(path):
            pass
        assert denial.value.status_code == status
    for client in (server.device, server.operator, server.admin):
        with client.websocket_connect(path) as socket:
            socket.send_text("")
            message = socket.receive_json()
        if path.startswith("/api/live/verify"):
            assert message["reason"] == "unknown_person"
        else:
            assert message["error"]["kind"] in ("unreadable", "not_found")


def test_only_health_openapi_and_static_files_are_unauthenticated(server):
    for path in ("/healthz", "/openapi.json", "/", "/pages/app.js", "/pages/heads.json"):
        assert server.anonymous.get(path).status_code == 200
    for header in ("", "Bearer", "Bearer wrong", f"Basic {server.tokens['admin']}"):
        for path in ("/api", "/api/", "/api/me", "/api/no/such/route"):
            response = server.anonymous.get(path, headers={"Authorization": header})
            assert (response.status_code, response.json()["error"]["kind"]) == (401, "unauthorized")
    assert "token" in server.anonymous.get("/openapi.json").json()["components"]["securitySchemes"]


def test_route_without_roles_cannot_be_declared():
    with pytest.raises(KeyError):
        APIRouter(route_class=GuardedRoute).get("/api/new")(lambda: None)


def test_token_is_stored_hashed_and_revocation_is_immediate(create_server, store, ecgid):
    server = create_server(store)
    secret = ecgid("tokens", "create", "door 7", "--role", "device", "--db", store).out.strip()
    headers = {"Authorization": f"Bearer {secret}"}
    assert server.anonymous.get("/api/me", headers=headers).json()["name"] == "door 7"
    with server.service.database.begin_read() as connection:
        assert secret[6:] not in str(connection.exec_driver_sql("SELECT * FROM tokens").all())

    assert ecgid("tokens", "revoke", "door 7", "--db", store).status == 0
    assert server.anonymous.get("/api/me", headers=headers).status_code == 401
    assert ecgid("tokens", "list", "--json", "--db", store).lines[-1]["revoked_at"]
    assert ecgid("tokens", "create", "door 7", "--role", "admin", "--db", store).status == 2
    assert ecgid("tokens", "revoke", "door 8", "--db", store).status == 2


def test_rate_limit_is_per_token(create_server):
    server = create_server(settings=Settings(requests_per_minute=3))
    responses = [server.device.get("/api/me") for _ in range(7)]  # at least four fall in one window
    rejected = next(response for response in responses if response.status_code != 200)
    assert responses.index(rejected) >= 3
    assert rejected.status_code == 429 and 1 <= int(rejected.headers["Retry-After"]) <= 60
    assert server.operator.get("/api/me").status_code == 200


def test_oversized_upload_is_rejected_with_or_without_content_length(create_server):
    server = create_server(settings=Settings(upload_mib=1))
    request = server.clinician.build_request("POST", "/api/jobs", files={"file": bytes(MIB)})
    body = request.read()
    headers = {"Content-Type": request.headers["Content-Type"]}
    for content in (body, iter([body])):
        response = server.clinician.post("/api/jobs", content=content, headers=headers)
        assert response.status_code == 413 and "1 MiB" in response.json()["error"]["message"]


def test_metrics_count_requests_by_route_without_personal_names(server):
    server.operator.delete("/api/people", params={"person": "ada"})
    text = server.operator.get("/api/metrics").text
    assert 'ecgid_request_seconds_count{route="delete_person",status="404"} 1.0' in text
    assert "ecgid_unfinished_jobs 0.0" in text and "ada" not in text


def test_non_loopback_host_requires_tls(ecgid):
    run = ecgid("serve", "--host", "0.0.0.0", "--far", "7")  # the invalid FAR is a second guard
    assert run.status == 2 and "TLS" in run.err
