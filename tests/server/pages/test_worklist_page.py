import re

import numpy as np
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("worklist_page")


def test_analysis_follows_from_the_file_and_can_be_changed(sign_in, data, submit_files):
    content = (data / "formats/philips_sierra/129DYPRG.XML").read_bytes()
    page = sign_in("clinician")
    submit_files(page, "Analyse", {"cart.xml": content})
    row = page.get_by_role("row").filter(has_text="cart.xml")
    expect(row).to_contain_text("Resting ECG")
    expect(row).to_contain_text("ST elevation")
    expect(row.locator(".badge")).to_have_text("immediate")

    expect(row).to_contain_text("1112010721168bdc")  # the patient ID in the file
    row.get_by_role("link").click()
    form = page.get_by_role("form", name="Change analysis")
    form.get_by_role("combobox").select_option("waves")
    form.get_by_role("button").click()
    expect(page.get_by_text("Waves and intervals of cart.xml")).to_be_visible()
    page.locator("nav a").click()
    expect(row).to_contain_text("Waves and intervals")


def test_every_field_resets_after_an_upload(sign_in, waveform_csv, submit_files):
    page = sign_in("clinician")
    form = page.get_by_role("form", name="Analyse")
    form.get_by_text("Sampling rate, units and lead").click()
    values = {"patient_id": "P-1", "age": "50", "lead": "ecg", "units": "mV", "rate": "250"}
    for name, value in (values | {"clock": "08:30"}).items():
        form.locator(f"[name={name}]").fill(value)
    form.locator("[name=head]").select_option("rhythm")
    form.locator("[name=sex]").select_option("male")
    submit_files(page, "Analyse", {"strip.csv": waveform_csv})
    expect(form).to_contain_text("Added strip.csv")
    assert set(form.evaluate("form => [...new FormData(form).values()]")) == {""}


def test_signal_file_without_header_names_the_missing_file(sign_in, submit_files):
    samples = np.random.default_rng(0).integers(-500, 500, 2000, np.int16).tobytes()
    form = submit_files(sign_in("clinician"), "Analyse", {"100.dat": samples})
    expect(form.locator(".bad")).to_contain_text("choose 100.hea together with it")


def test_worklist_is_searched_filtered_and_paged(
    sign_in, server, wait_until, simulate_intervals, check_layout, markup
):
    pause = simulate_intervals(2) + b"\n4200" + b"\n800\n810" * 30
    server.add_job("holter", pause, "night.csv", patient_id=markup)
    for index in range(51):
        server.add_job("holter", b"nothing", f"broken-{index}.csv")
    wait_until(lambda: not server.service.jobs.count_unfinished())
    page = sign_in("clinician")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    check_layout(page, "worklist")
    page.get_by_label("Search").fill("BROKEN")
    expect(page.get_by_text("1–50 of 51").first).to_be_visible()
    page.get_by_role("button", name="Next").first.click()
    expect(rows).to_have_text([re.compile("broken-50.csv")])

    page.get_by_label("Search").fill("")
    page.get_by_role("search").get_by_label("Type").select_option("holter")
    page.get_by_role("search").get_by_label("Urgency").select_option("soon")
    expect(rows).to_have_text([re.compile(f"{re.escape(markup)}.*Pause: one episode")])
    page.get_by_role("search").get_by_label("Status").select_option("Signed")
    expect(page.get_by_text("No recording matches.")).to_be_visible()


def test_administrator_confirms_a_retention_policy_that_deletes(
    sign_in, server, wait_until, confirmations, check_layout
):
    job = server.add_job("holter", b"nothing")
    wait_until(lambda: server.clinician.put(f"{job}/review", json={"reviewed": True}).is_success)
    with server.service.database.begin_write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET changed_at = '2001-01-01 00:00:00'")
    page = sign_in("admin", "retention")
    expect(page.get_by_label("Keep signed cases")).to_have_value("")
    page.get_by_label("Keep signed cases").fill("365")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert "deletes 1 case now" in confirmations[0]
    assert server.admin.get("/api/retention").json() == {"signed_days": 365, "unsigned_days": None}
    check_layout(page, "retention")
