from datetime import timedelta

import pytest
from playwright.sync_api import expect

from ecgid.biometric.storage.repository import begin_transaction
from ecgid.shared.database import get_utc_now
from ecgid.shared.simulation.ecg import simulate_ecg

pytestmark = pytest.mark.xdist_group("people_page")


@pytest.fixture
def encode_strip(encode_waveform):
    return lambda seed, day=0: encode_waveform(simulate_ecg(seed, day=day))


@pytest.fixture
def enroll_person(server, encode_strip):
    def post_enrollment(person, seed):
        files = {"file": ("ecg.csv", encode_strip(seed))}
        server.operator.post("/api/enroll", data={"person": person}, files=files).raise_for_status()

    return post_enrollment


def fill_name(page, action, person):
    form = page.get_by_role("form", name=action)
    form.get_by_label("Name").fill(person)
    return form


def test_results_are_shown_while_the_list_fails(sign_in, encode_strip, submit_files, markup):
    page = sign_in("operator")
    expect(page.locator("nav a")).to_have_text(["People", "Fleet", "Live", "Policy"])
    fill_name(page, "Enrol", markup)
    form = submit_files(page, "Enrol", {"ecg.csv": encode_strip(1)})
    expect(form).to_contain_text("is enrolled from 1")

    page.route("**/api/people?*", lambda route: route.abort())
    fill_name(page, "Verify", markup)
    form = submit_files(page, "Verify", {"ecg.csv": encode_strip(1, day=1)})
    expect(page.get_by_text("This list is out of date.")).to_be_visible()
    expect(form).to_contain_text("Accepted")
    page.unroute("**/api/people?*")
    expect(page.get_by_text("This list is out of date.")).to_be_hidden()
    fill_name(page, "Verify", "the next person")
    expect(form).not_to_contain_text("Accepted")

    form = submit_files(page, "Identify", {"ecg.csv": encode_strip(1, day=2)})
    expect(form).to_contain_text(f"Match: {markup}")


def test_replace_is_confirmed_and_then_reset(
    sign_in, enroll_person, encode_strip, submit_files, confirmations
):
    enroll_person("bo", 2)
    page = sign_in("operator")
    form = fill_name(page, "Enrol", "bo")
    form.get_by_role("combobox").select_option("replace")
    submit_files(page, "Enrol", {"ecg.csv": encode_strip(2, day=1)})
    expect(form).to_contain_text("bo is enrolled")
    assert confirmations[0].startswith("Replace the enrolment of bo?")
    expect(form.get_by_label("Name")).to_have_value("")
    expect(form.get_by_role("combobox")).to_have_value("")


def test_refused_enrollment_states_its_cause(sign_in, server, encode_strip, submit_files):
    page = sign_in("operator")
    form = fill_name(page, "Enrol", "cy")
    submit_files(page, "Enrol", {"a.csv": encode_strip(1, day=3), "b.csv": encode_strip(2, day=3)})
    expect(form.locator(".bad")).to_contain_text("does not match the other recordings")
    expect(form.locator(".bad")).to_contain_text("use “Force”")
    form.get_by_role("combobox").select_option("add")
    submit_files(page, "Enrol", {"a.csv": encode_strip(3)})
    expect(form.locator(".bad")).to_contain_text("Nobody is enrolled as 'cy'")
    assert "cy" not in server.service.registry


def test_search_and_filter_cover_every_page(sign_in, server, enroll_person, check_layout):
    enroll_person("dee", 4)
    registry = server.service.registry
    embedding = registry.get_template("dee")
    registry.add_templates({f"José {index}": embedding for index in range(120)})
    with begin_transaction(server.service.repository) as transaction:
        transaction.update_person("José 110", locked_until=get_utc_now() + timedelta(hours=1))
    page = sign_in("operator")
    rows = page.locator("tbody tr")
    page.get_by_label("Search").fill("jose")
    expect(page.locator(".pager").first).to_contain_text("1–50 of 120")
    page.get_by_role("button", name="Next").last.press("Enter")
    expect(rows.first).to_contain_text("José 50")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(20)
    page.reload()
    expect(page.locator(".pager").first).to_contain_text("101–120 of 120")
    page.get_by_label("Search").fill("11 JOSE")
    expect(rows).to_have_count(11)
    page.get_by_label("Locked only").check()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("José 110 locked")
    check_layout(page, "people")
    page.get_by_role("button", name="Unlock").press("Enter")
    expect(page.get_by_text("Nobody matches.")).to_be_visible()
    expect(page.locator("section").filter(has_text="Nobody matches.")).to_be_focused()


def test_deleting_a_driver_offers_to_erase_the_trips(
    sign_in, server, enroll_person, simulate_intervals
):
    enroll_person("eve", 5)
    fields = {"driver": "eve", "save": True}
    server.operator.post("/api/drive/score", data=fields, files={"file": simulate_intervals(3)})
    page = sign_in("operator")
    page.get_by_label("Search").fill("eve")
    expect(page.locator("tbody tr")).to_have_count(1)
    row = page.get_by_role("row").filter(has_text="eve")
    row.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("still has 1 trip of eve")).to_be_visible()
    expect(row).to_have_count(0)
    page.get_by_role("button", name="Erase the trips").click()
    expect(page.get_by_text("Erased 1 trip of eve.")).to_be_visible()
    assert server.operator.get("/api/fleet/trips", params={"driver": "eve"}).json() == []
