"""The administrator's pages, and the failures that every page shares."""

import pytest
from playwright.sync_api import expect

from ecgid.server.auth.tokens import create_token, revoke_token
from ecgid.server.tables import tokens
from ecgid.shared.database import audit, get_utc_now

pytestmark = pytest.mark.xdist_group("admin_pages")


def test_token_is_created_revoked_and_audited(sign_in, server, check_layout, markup):
    page = sign_in("admin", "tokens")
    page.get_by_label("Name", exact=True).fill(markup)
    page.keyboard.press("Enter")
    headers = {"Authorization": f"Bearer {page.locator('.notice code').inner_text()}"}
    assert server.anonymous.get("/api/me", headers=headers).json()["role"] == "device"
    check_layout(page, "tokens")
    row = page.get_by_role("row").filter(has_text=markup)
    row.get_by_role("button", name="Revoke").press("Enter")
    expect(row).to_contain_text("revoked")
    assert server.anonymous.get("/api/me", headers=headers).status_code == 401

    page.get_by_role("link", name="Audit log").click()
    expect(row).to_have_count(2)
    check_layout(page, "audit")
    page.get_by_label("Search").fill("revoke token")
    expect(row).to_have_count(1)
    expect(row).to_contain_text("a admin")


def test_suspended_token_is_activated(sign_in, server):
    database = server.service.database
    headers = {"Authorization": f"Bearer {create_token(database, 'van 7', 'device')}"}
    with database.begin_write() as connection:
        update = tokens.update().where(tokens.c.name == "van 7")
        connection.execute(update, {"suspended_at": get_utc_now()})
    page = sign_in("admin", "tokens")
    expect(page.get_by_text("A restore suspends")).to_be_visible()
    page.get_by_label("State").select_option("suspended")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert server.anonymous.get("/api/me", headers=headers).status_code == 401
    page.get_by_role("button", name="Activate").press("Enter")
    expect(page.get_by_text("No token matches.")).to_be_visible()
    assert server.anonymous.get("/api/me", headers=headers).status_code == 200
    (entry,) = server.admin.get("/api/audit?action=activate_token").json()
    assert entry["actor"] == "a admin"


def test_new_audit_entries_do_not_shift_the_next_page(sign_in, server):
    def record_unlocks(indices):
        with server.service.database.begin_write() as connection:
            for index in indices:
                audit.record_event(connection, "unlock", f"guard {index}")

    record_unlocks(range(60))
    page = sign_in("admin", "audit")
    page.get_by_label("Search").fill("guard unlock")
    expect(page.locator(".pager").first).to_contain_text("1–50 of 60")
    record_unlocks(range(60, 70))
    page.get_by_role("button", name="Next").first.click()
    expect(page.locator("tbody tr")).to_have_count(10)
    expect(page.locator("tbody tr").first).to_contain_text("guard 9")
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No entry matches.")).to_be_visible()


def test_webhook_is_added_and_removed(sign_in, server, check_layout):
    page = sign_in("admin", "webhooks")
    page.get_by_label("Name").fill("dispatch")
    page.get_by_label("URL").fill(f"{server.url}/hook")
    page.get_by_label("needs help").check()
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".notice code")).to_contain_text("whsec_")
    expect(page.locator("tbody tr")).to_contain_text("needs help")
    check_layout(page, "webhooks")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("There are no webhooks.")).to_be_visible()


def test_page_recovers_when_the_server_returns(sign_in):
    page = sign_in("operator")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
    page.route("**/api/**", lambda route: route.abort())
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("The server is unreachable.")).to_be_visible()
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    page.unroute("**/api/**")
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()


def test_page_recovers_from_a_failed_module_download(sign_in):
    page = sign_in("operator")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
    page.route("**/fleet/summaries.js", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("The page could not be loaded.")).to_be_visible()
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()


def test_revoked_token_leads_to_sign_in_and_back(sign_in, server):
    page = sign_in(create_token(server.service.database, "laptop", "operator"), "live")
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()
    revoke_token(server.service.database, "laptop")
    expect(page.get_by_text("invalid or revoked")).to_be_visible()
    page.get_by_label("Token").fill(server.tokens["operator"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live trips")).to_be_visible()


def test_invalid_address_gets_a_plain_message(sign_in, server):
    page = sign_in("operator")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
    for fragment, expected_text in (
        ("case/xyz", "There is no page at this address."),
        ("tokens", "This page needs the admin role."),
        ("driver/%", "There is no page at this address."),
        ("driver/nobody", "The fleet has no trips of nobody."),
        ("trip/999", "There is no trip 999."),
        ("day/yesterday", "There is no page at this address."),
    ):
        page.goto(f"{server.url}/#{fragment}")
        expect(page.locator(".notice").first).to_have_text(expected_text)
    page.get_by_role("link", name="Go to the start page").click()
    expect(page.get_by_role("heading", name="People")).to_be_visible()
