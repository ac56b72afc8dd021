"""Two servers run behind nginx, with the configuration of docs/deployment.md."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from tests.server.integration.endpoints import TIMEOUT_S, Endpoint, ServerProcess, stream_emergency

pytestmark = pytest.mark.xdist_group("postgres")

DEPLOYMENT_PAGE = Path(__file__).parents[3] / "docs" / "deployment.md"
MAIN_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    include site.conf;
}
"""


@pytest.fixture(scope="module")
def nginx_path():
    if not (path := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs nginx")
    return path


@pytest.fixture(scope="module")
def servers(nginx_path, store_url, admin_token):
    """The second server trusts only another proxy's forwarded headers."""
    options = ("--db", store_url, "--behind-proxy", "--path-prefix", "/ecg", "--proxy-address")
    with (
        ServerProcess(admin_token, *options, "127.0.0.1") as first,
        ServerProcess(admin_token, *options, "127.0.0.2") as second,
    ):
        yield first, second


def build_site_config(replacements):
    (config,) = re.findall(r"```nginx\n(.*?)```", DEPLOYMENT_PAGE.read_text("utf-8"), re.DOTALL)
    for documented, actual in replacements.items():
        assert documented in config
        config = config.replace(documented, actual)
    return config


@pytest.fixture(scope="module")
def proxy(nginx_path, servers, admin_token, certificate, tmp_path_factory, wait_until):
    directory = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    site_config = build_site_config(
        {
            "listen 443": f"listen {address}",
            "127.0.0.1:8001;": f"127.0.0.1:{servers[0].port};",
            "127.0.0.1:8002;": f"127.0.0.1:{servers[1].port};",
            "/etc/ssl/ecgid/certificate.pem": str(certificate.path),
            "/etc/ssl/ecgid/key.pem": str(certificate.key_path),
        }
    )
    (directory / "site.conf").write_text(site_config)
    (directory / "nginx.conf").write_text(MAIN_CONFIG)
    endpoint = Endpoint(f"https://{address}/ecg", admin_token, certificate.client_context)

    def is_ready():
        assert process.poll() is None
        with suppress(httpx2.ConnectError):
            return endpoint.http.get("/healthz").is_success

    command = [nginx_path, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(is_ready)
            yield endpoint
        finally:
            process.terminate()


def test_the_api_needs_a_token_below_the_prefix(proxy):
    assert proxy.get_json("/api/me")["name"] == "setup"
    for path in ("/api", "/api/me", "/api/no/such/route"):
        assert proxy.http.get(path, headers={"Authorization": ""}).status_code == 401
    with pytest.raises(InvalidStatus, match="401"), proxy.open_socket("/api/live/drive", "wrong"):
        pass


def test_generated_urls_have_the_prefix(proxy, simulate_intervals, wait_until):
    assert proxy.get_json("/openapi.json")["servers"] == [{"url": "/ecg"}]
    content = simulate_intervals(5) + b"\n" * 2_000_000  # above nginx's default limit
    response = proxy.upload("/api/jobs", content, head="holter")
    assert response.headers["Location"] == f"/ecg/api/jobs/{response.json()['id']}"
    job_url = response.url.join(response.headers["Location"])
    wait_until(lambda: proxy.get_json(job_url)["status"] == "done")


def test_forwarded_headers_apply_only_from_the_trusted_proxy(proxy):
    # nginx alternates between the servers, and overwrites the client's header.
    responses = [
        proxy.http.get("/api/me/", headers={"X-Forwarded-Proto": "http"}) for _ in range(2)
    ]
    trusted_url = f"{proxy.url}/api/me"
    locations = {response.headers["Location"] for response in responses}
    assert locations == {trusted_url, trusted_url.replace("https", "http")}


def test_a_websocket_passes_the_proxy(proxy):
    with proxy.open_socket("/api/live/drive?driver=ada") as stream:
        trip_id = stream_emergency(stream)
        assert proxy.get_json("/api/fleet/live")[0]["summary"]["id"] == trip_id
        stream.send("")
        assert list(stream)
    assert proxy.get_json("/api/fleet/live") == []


def test_pages_survive_one_server_and_recover_from_losing_both(proxy, servers, browser):
    first, second = servers
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(1000 * TIMEOUT_S)
        page = context.new_page()
        page.goto(f"{proxy.url}#live")  # without the trailing slash
        page.get_by_label("Token").fill(proxy.token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("No trip is in progress.")).to_be_visible()
        first.kill()
        page.get_by_role("link", name="Tokens").click()
        expect(page.get_by_role("row").filter(has_text="setup")).to_be_visible()
        second.kill()
        page.get_by_role("link", name="People").click()
        expect(page.get_by_text("The server is unreachable.")).to_be_visible()
        first.start()
        expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()
    second.start()
