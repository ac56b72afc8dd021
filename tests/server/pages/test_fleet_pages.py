from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from ecgid.driving import Alert, score_trip
from ecgid.driving.duty import Duty
from tests.server.streaming import CALM_ROWS, TACHYCARDIA_ROWS

pytestmark = pytest.mark.xdist_group("fleet_pages")

MAX_TAB_PRESSES = 40


@pytest.fixture
def add_trip(server, simulate_intervals, tmp_path):
    (path := tmp_path / "trip.csv").write_bytes(simulate_intervals(2))
    template = score_trip(path)

    def store_copy(driver, start_time, hours=1, alerts=()):
        duty = Duty(driving_spans_s=((0, 3600 * hours),))
        score = replace(
            template, start_time=start_time, end_s=3600 * hours, duty=duty, alerts=alerts
        )
        return server.service.fleet.add_trip(driver, score, f"{driver}{start_time}", "a.csv").trip

    return store_copy


def test_uploaded_trip_appears_under_its_day_and_driver(
    sign_in, simulate_intervals, submit_files, check_layout, markup
):
    driver = f"{markup}/100%"
    page = sign_in("operator", "fleet")
    page.get_by_role("link", name="Add trips").click()
    page.get_by_label("Driver", exact=True).fill(driver)
    page.get_by_label("Start (optional)").fill("2026-03-31T04:00")
    content = simulate_intervals(30) + b"\n520\n524" * 900
    expect(submit_files(page, "Score", {"night.csv": content})).to_contain_text("is stored")
    check_layout(page, "upload")
    page.get_by_role("link", name="Days").click()
    page.get_by_role("link", name="2026-03-31").click()
    expect(page.get_by_role("link", name=driver)).to_have_count(2)
    check_layout(page, "day")
    page.get_by_role("link", name=driver).first.press("Enter")
    expect(page.get_by_role("heading", name=driver)).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="2026-03-30")).to_contain_text("0.8")
    expect(page.get_by_role("img", name="by hour of day")).to_be_visible()
    check_layout(page, "driver")
    page.get_by_role("button", name="Erase this driver").click()
    expect(page.get_by_text("with 1 trip.")).to_be_visible()


def test_forecast_follows_the_shift_and_the_stored_trips(sign_in, server, add_trip):
    add_trip("fay", datetime(2026, 5, 4, 7), hours=4)
    page = sign_in("operator", "driver/fay")
    expect(page.get_by_role("img", name="Fatigue risk")).to_be_visible()
    page.get_by_label("Shift start").fill("2026-05-04T11:05")
    page.get_by_label("Duration (h)").fill("2")
    expect(page.get_by_text("No rest falls due")).to_be_visible()
    expect(page.get_by_text("Plan a break by 11:30.")).to_be_visible()
    page.get_by_label("Shift start").fill("2026-05-10T23:00")
    page.get_by_label("Duration (h)").fill("7")
    page.get_by_label("Woke at").fill("06:00")
    page.get_by_label("Slept").fill("5")
    roster = b"driver,start,end,woke,slept_h\nfay,2026-05-10 23:00,06:00,06:00,5"
    (expected,) = server.operator.post("/api/fleet/forecast", files={"file": roster}).json()
    rest_due_text = f"from {expected['rest_due'][11:16]}"
    expect(page.get_by_text(f"Rest is due {rest_due_text}.")).to_be_visible()
    expect(page.get_by_text(expected["note"])).to_be_visible()

    page.goto(f"{server.url}/#fleet/forecast")
    roster += b"\ngus,2026-05-10 09:00,12:00,07:00,8"
    page.get_by_label("Roster").set_input_files(
        {"name": "roster.csv", "mimeType": "text/csv", "buffer": roster}
    )
    page.get_by_role("button", name="Forecast").click()
    expect(page.locator("tbody tr")).to_contain_text([rest_due_text, "gus"])


def test_lists_are_paged_and_keep_their_filter_on_back(sign_in, add_trip, check_layout):
    for index in range(60):
        add_trip(f"Courier {index}", datetime(2026, 6, 1, 8) + timedelta(days=index))
    page = sign_in("operator", "fleet")
    rows = page.locator("tbody tr")
    page.get_by_label("Search").fill("courier")
    expect(page.locator(".pager").first).to_contain_text("1–50 of 60")
    check_layout(page, "fleet")
    page.get_by_role("link", name="Trips", exact=True).click()
    page.get_by_label("Order").select_option("latest")
    page.get_by_label("Search").fill("courier")
    expect(page.locator(".pager").first).to_contain_text("1–50 of 60")
    expect(rows.first).to_contain_text("Courier 59")
    page.get_by_role("button", name="Next").first.click()
    expect(rows).to_have_count(10)
    check_layout(page, "trips")
    page.get_by_role("link", name="Courier 0").click()
    expect(page.get_by_role("heading", name="Courier 0")).to_be_visible()
    page.go_back()
    expect(page.locator(".pager").first).to_contain_text("51–60 of 60")
    page.get_by_label("From").fill("2026-07-29")
    expect(rows).to_contain_text(["Courier 59", "Courier 58"])
    expect(rows).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")


def test_trip_without_a_driver_is_corrected_and_deleted(sign_in, server, add_trip):
    trip_id = add_trip(None, datetime(2026, 2, 1, 8))
    page = sign_in("operator", "fleet/trips")
    page.get_by_label("No driver").check()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=f"Trip {trip_id}").click()
    page.get_by_text("Correct or delete").press("Enter")
    page.get_by_label("Correct driver").fill("hal")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="hal")).to_be_visible()
    page.get_by_role("button", name="Delete this trip").click()
    expect(page.get_by_text("The trip is deleted.")).to_be_visible()
    assert server.operator.get(f"/api/fleet/trips/{trip_id}").status_code == 404


def test_emergency_is_prominent_and_can_be_acknowledged(
    sign_in, server, simulate_intervals, check_layout
):
    fields = {"driver": "bo", "clock": "2026-04-02 22:00", "save": True}
    content = simulate_intervals(10) + f"\n{TACHYCARDIA_ROWS}".encode()
    score = server.operator.post("/api/drive/score", data=fields, files={"file": content}).json()
    (reason,) = (alert["reason"] for alert in score["alerts"] if alert["kind"] == "needs_help")
    trip_id = score["stored"]["trip"]
    page = sign_in("operator", f"trip/{trip_id}")
    expect(page.get_by_role("alert")).to_contain_text("Needs help at 22:")
    expect(page.get_by_role("alert")).to_contain_text(reason)
    expect(page.locator("path.threshold")).to_have_count(4)
    expect(page.get_by_text("Score: fatigue risk")).to_contain_text("threshold 0.75")
    check_layout(page, "trip")

    row = page.get_by_role("row").filter(has_text="needs help")
    row.get_by_role("combobox").select_option("false")
    row.get_by_label("Note").fill("A loose electrode")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("Saved.")
    expect(row).to_contain_text("False alert by a operator")
    expect(row.get_by_label("Note")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    alerts = server.operator.get(f"/api/fleet/trips/{trip_id}").json()["alerts"]
    assert ("false", "A loose electrode") in [(alert["status"], alert["note"]) for alert in alerts]


def test_live_board_shows_an_emergency_until_its_follow_up(sign_in, server, check_layout):
    page = sign_in("operator", "live")
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()
    with server.device.websocket_connect("/api/live/drive?driver=cy") as socket:
        socket.send_text(CALM_ROWS)
        socket.send_text(TACHYCARDIA_ROWS)
        expect(page.get_by_role("alert")).to_contain_text("cy needs help.")
        expect(page.locator("tbody tr")).to_contain_text("needs help")
        check_layout(page, "live")
        socket.close()
        expect(page.get_by_text("No trip is in progress.")).to_be_visible()
    banner = page.get_by_role("alert")
    expect(banner).to_contain_text("cy needed help")
    expect(page).to_have_title("(1) Needs help · Live · ecgid")
    banner.get_by_role("link").click()
    page.get_by_role("button", name="Mark all open alerts").click()
    expect(page.get_by_text("Coached by a operator")).to_have_count(2)
    page.go_back()
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()
    expect(banner).to_have_count(0)


def test_chart_has_a_gap_where_a_resumed_trip_was_disconnected(sign_in, server):
    query = "driver=di&clock=2026-03-20T10:00"
    for _ in range(2):
        with server.device.websocket_connect(f"/api/live/drive?{query}") as socket:
            socket.send_text(CALM_ROWS)
            socket.send_text("")
            trip_id = socket.receive_json()["trip"]
            while "text" in socket.receive():
                pass
        query = f"driver=di&clock=2026-03-20T10:30&trip={trip_id}"
    page = sign_in("operator", f"trip/{trip_id}")
    line = page.get_by_role("img", name="Score: fatigue risk").locator("path").last
    assert line.get_attribute("d").count("M") == 2


def test_policy_is_saved(sign_in, server, check_layout):
    expected = server.operator.get("/api/fleet/policy").json()
    expected |= {"disabled_kinds": ["distraction"], "sensitivity": "high"}
    expected["weights"]["drowsiness"] = 8
    page = sign_in("operator", "policy")
    page.get_by_role("checkbox", name="distraction").press("Space")
    page.get_by_role("combobox").select_option("high")
    page.get_by_label("Points for drowsiness").fill("8")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The policy is saved.")).to_be_visible()
    assert server.operator.get("/api/fleet/policy").json() == expected
    check_layout(page, "policy")
    page.get_by_role("button", name="Restore the defaults").click()
    expect(page.get_by_label("Points for drowsiness")).to_have_value("5")


def test_ventricular_fibrillation_is_uploaded_and_shown_with_its_cause(sign_in, server, data):
    page = sign_in("operator", "fleet/upload")
    form = page.get_by_role("form", name="Score")
    for suffixes, expected_text in (
        ([".dat"], "choose 426.hea together with it"),
        ([".hea", ".dat"], "needs help"),
    ):
        paths = [data / "vfdb" / f"426{suffix}" for suffix in suffixes]
        form.locator(".drop input").set_input_files(paths)
        form.get_by_role("button", name="Score").click()
        expect(form.locator(".notice.bad")).to_contain_text(expected_text)
    trip_link = form.get_by_role("link")
    trip_id = trip_link.inner_text().removeprefix("Trip ")
    trip_link.click()
    expect(page.get_by_role("alert").first).to_contain_text("fast, continuous waves")
    expect(page.get_by_role("alert").first).to_be_in_viewport()
    expect(page.locator("path.threshold")).to_have_count(4)
    server.operator.delete(f"/api/fleet/trips/{trip_id}").raise_for_status()


def test_alert_is_found_and_acknowledged_by_keyboard_alone(sign_in, add_trip):
    alert = Alert(kind="stress", start_s=60, end_s=120, reason="", raised_s=90)
    trip_id = add_trip("ida", datetime(2026, 1, 5, 8), alerts=(alert,))
    page = sign_in("operator", "fleet")

    def press_tab_until(locator):
        expect(locator).to_be_visible()
        for _ in range(MAX_TAB_PRESSES):
            page.keyboard.press("Tab")
            if locator.evaluate("(element) => element.matches(':focus-visible')"):
                return
        pytest.fail(f"Tab does not reach {locator}")

    press_tab_until(page.get_by_label("Search"))
    page.keyboard.type("ida")
    expect(page.locator("tbody tr")).to_have_count(1)
    for link_name in ("ida", f"Trip {trip_id}"):
        press_tab_until(page.get_by_role("link", name=link_name, exact=True))
        page.keyboard.press("Enter")
    press_tab_until(page.get_by_role("form", name="Save").get_by_role("combobox"))
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Coached by a operator")).to_be_visible()


def test_live_board_admits_that_the_server_does_not_respond(sign_in):
    page = sign_in("operator")
    page.clock.install()
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("No trip is in progress.")).to_be_visible()
    with page.expect_request("**/fleet/live?*"):
        page.route("**/fleet/live?*", lambda _: None)  # never answered
        page.clock.run_for(3000)
    page.clock.run_for(10_000)
    expect(page.get_by_text("out of date. The server is not responding.")).to_be_visible()
