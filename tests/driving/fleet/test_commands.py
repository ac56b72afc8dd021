"""The fleet's commands, with input as operators write it."""

import csv
from datetime import date, timedelta
from pathlib import Path

import pytest

from ecgid.driving.duty import parse_sleep_hours
from ecgid.driving.fleet import find_trips


def test_one_recording_is_imported_with_its_driver_and_vehicle_data(
    ecgid, save_intervals, tmp_path
):
    path = save_intervals("Monday.csv", (60, 70), (60, 210))
    rows = [f"{time_s},80,52.5,13.4" for time_s in range(120)]
    (tmp_path / "monday.vehicle.csv").write_text("\n".join(["time_s,speed_kmh,lat,lon", *rows]))
    assert "set --driver" in ecgid("fleet", "import", path).err
    assert "imported, ada, trip 1" in ecgid("fleet", "import", path, "--driver", "ada").out
    assert "has no date" in ecgid("fleet", "correct", 1, "--clock", "22:15").err
    ecgid("fleet", "correct", 1, "--clock", "2026-03-31 23:59:30")
    ecgid("fleet", "acknowledge", 1, 1, "--as", "coached", "--note", "Called")
    text = ecgid("fleet", "show", 1).out
    assert "Monday.csv" in text and "alert 1 (coached: Called), 0:01:00 to" in text
    assert text.count("needs_help") == 1 and "(at 52.50000, 13.40000)" in text
    ecgid("fleet", "export", tmp_path / "alerts.csv", "--rows", "alerts")
    alerts = csv.DictReader((tmp_path / "alerts.csv").read_text("utf-8-sig").splitlines())
    assert next(alerts)["alert_time"] == "2026-04-01T00:00:30"


def test_listed_trips_get_the_files_beside_them_but_not_another_drivers_baseline(
    save_intervals, tmp_path
):
    for name in ("ada/1", "ada/1.vehicle", "ada/baseline", "all/2", "all/3", "all/baseline"):
        save_intervals(f"trips/{name}.csv", (40, 70))
    manifest = "driver,file\nada,ada/1.csv\nbo,all/2.csv\ncy,all/3.csv"
    (tmp_path / "trips/manifest.csv").write_text(manifest)
    ada, bo, cy = find_trips(tmp_path / "trips")
    assert (Path(ada.vehicle).name, Path(ada.baseline).name) == ("1.vehicle.csv", "baseline.csv")
    assert bo.vehicle is bo.baseline is cy.baseline is None


def test_import_summary_names_missing_and_doubtful_drivers(ecgid, save_intervals, tmp_path):
    for seed, duration_s in enumerate((40, 40, 40, 5)):
        save_intervals(f"trips/{seed}.csv", (duration_s, 70), seed=seed)
    (tmp_path / "trips/manifest.csv").write_text("driver,file\nada,0.csv\nAda,1.csv")
    notices = ecgid("fleet", "import", tmp_path / "trips").err
    assert "3 imported, 1 failed." in notices and "again with --driver" in notices
    assert "Ada and ada count as different drivers." in notices


def test_days_are_selected_by_name_and_by_range(ecgid, save_intervals):
    days = [date.today() - timedelta(age_days) for age_days in range(3)]
    for seed, day in enumerate(days):
        path = save_intervals(f"{seed}.csv", (40, 70), seed=seed)
        ecgid("drive", "score", path, "--save", "--clock", f"{day} 09:00", "--slept", "7:30")

    def list_days(*flags):
        return {line["day"] for line in ecgid("fleet", "trips", *flags, "--json").lines}

    assert list_days("--day", "Today") == {str(days[0])}
    assert list_days("--since", days[2], "--until", "yesterday") == {str(days[1]), str(days[2])}
    assert ecgid("fleet", "trips", "--since", "today", "--until", "yesterday").status == 2


def test_policy_accepts_kinds_as_lists_show_them(ecgid):
    flags = ("--disable", "Signal lost", "--weight", "rest-due=8")
    (policy,) = ecgid("fleet", "policy", *flags, "--json").lines
    assert policy["disabled_kinds"] == ["signal_lost"] and policy["weights"]["rest_due"] == 8


@pytest.mark.parametrize("text", ["7.5", "7,5", "7:30", "07:30:00"])
def test_sleep_duration_is_a_number_or_hours_and_minutes(text):
    assert parse_sleep_hours(text) == 7.5
