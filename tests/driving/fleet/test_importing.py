import csv
import pickle
import shutil
import stat
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from ecgid.biometric import Registry
from ecgid.driving.fleet import (
    Fleet,
    TripFilter,
    find_trips,
    import_trips,
    importing,
    recording_cache,
)
from ecgid.shared.database import audit, open_database
from ecgid.shared.errors import EcgidError
from ecgid.shared.readers import read_recording
from ecgid.shared.simulation.ecg import simulate_ecg

FORMULA = "=SUM(A1)<b>"


@pytest.fixture
def trip_directory(save_intervals, tmp_path):
    """Cy's trip has a tachycardia, Bo's second is stressful, and Ada's is calm."""
    save_intervals("trips/ada/1.csv", (300, 70), seed=1)
    save_intervals("trips/bo/1.csv", (300, 62), seed=2)
    save_intervals("trips/bo/2.csv", (300, 100), seed=3)
    save_intervals("trips/2026-03-02/cy/1.csv", (200, 70), (60, 210), seed=4)
    return tmp_path / "trips"


@pytest.fixture
def manifest(trip_directory, tmp_path):
    """A spreadsheet export with trips of today, yesterday and last month."""
    rows = (("Zoë Quist", "bo/2", 0), ("Zoë Quist", "bo/1", 30), (FORMULA, "ada/1", 1))
    lines = [
        f"{driver};trips\\{file}.csv;{date.today() - timedelta(age_days):%d.%m.%Y} 09:00;"
        + ("N/A" if age_days else "7,5")
        for driver, file, age_days in rows
    ]
    path = tmp_path / "list.csv"
    path.write_text("\n".join(["Driver;File;Start;Slept (h)", *lines, ";;;"]), "utf-8-sig")
    return path


def test_import_is_idempotent_and_ranks_drivers(ecgid, trip_directory, store):
    def run_import(*flags):
        run = ecgid("fleet", "import", trip_directory, "--db", store, "--json", *flags)
        return [line["outcome"] for line in run.lines]

    assert run_import() == ["imported"] * 4
    shutil.copy(trip_directory / "ada/1.csv", trip_directory / "ada/copy.csv")
    assert run_import() == ["duplicate"] * 5
    assert run_import("--replace") == ["imported"] * 5
    drivers = ecgid("fleet", "drivers", "--db", store, "--json").lines
    assert [(row["driver"], row["trips"]) for row in drivers] == [("cy", 1), ("bo", 2), ("ada", 1)]
    assert drivers[1]["alerts"]["stress"] == 1
    assert drivers[1]["alerts_per_hour"] == pytest.approx(
        sum(drivers[1]["alerts"].values()) * 6, 0.02
    )
    top_trip = ecgid("fleet", "trips", "--driver", "bo", "--db", store, "--json").lines[0]
    assert "earlier trips" in ecgid("fleet", "show", top_trip["id"], "--db", store).out
    assert ecgid("fleet", "show", 10**12, "--db", store).status == 1


def test_interrupted_import_resumes_to_the_same_state(trip_directory, tmp_path):
    def map_through_pickle(function, tasks):
        return (
            pickle.loads(pickle.dumps(function(task))) for task in pickle.loads(pickle.dumps(tasks))
        )

    trips = find_trips(trip_directory)
    with Fleet(tmp_path / "a.db") as fleet:
        list(import_trips(fleet, trips))
        expected = [fleet.get_trip(trip.id) for trip in fleet.list_trips()]
    with Fleet(tmp_path / "b.db") as fleet:
        next(import_trips(fleet, trips))
    with Fleet(tmp_path / "b.db") as fleet:
        outcomes = [
            result.outcome for _, result in import_trips(fleet, trips, mapper=map_through_pickle)
        ]
        assert outcomes == ["duplicate", "imported", "imported", "imported"]
        assert [fleet.get_trip(trip.id) for trip in fleet.list_trips()] == expected


@pytest.mark.parametrize("max_bytes", [1 << 20, 0])
def test_trips_are_scored_in_order_of_start_and_read_once_within_the_cache_limit(
    tmp_path, monkeypatch, max_bytes
):
    (tmp_path / "trips/ada").mkdir(parents=True)
    for name, hour in (("a", 11), ("b", 10), ("c", 9)):
        rows = [f"2026-03-02 {hour}:00:{second:02},{70 + second % 3}" for second in range(60)]
        rows += [row.replace(":00:", ":01:") for row in rows]
        (tmp_path / f"trips/ada/{name}.csv").write_text("\n".join(["time,heart_rate_bpm", *rows]))
    read = Mock(wraps=read_recording)
    monkeypatch.setattr(recording_cache, "MAX_CACHED_BYTES", max_bytes)
    for module in (importing, recording_cache):
        monkeypatch.setattr(module, "read_recording", read)
    with Fleet(tmp_path / "a.db") as fleet:
        results = list(import_trips(fleet, find_trips(tmp_path / "trips")))
        baselines = [fleet.get_trip(result.trip).score.baseline for _, result in results]
    assert [Path(trip_file.file).stem for trip_file, _ in results] == ["c", "b", "a"]
    assert baselines[0] == "this_trip" and baselines[2] == "earlier_trips"
    assert read.call_count == (3 if max_bytes else 6)


def test_unreadable_file_is_reported_and_the_import_continues(ecgid, trip_directory):
    (trip_directory / "ada/0.csv").write_text("not a recording")
    run = ecgid("fleet", "import", trip_directory)
    assert (run.status, run.out.count("imported")) == (2, 4) and "0.csv" in run.err


def test_sibling_files_are_vehicle_data_and_baseline(trip_directory):
    for name in ("1.vehicle.csv", "baseline.json"):
        (trip_directory / "bo" / name).write_text("time_s,speed_kmh\n0,50")
    first, second = (trip for trip in find_trips(trip_directory) if trip.driver == "bo")
    assert (Path(first.vehicle).name, second.vehicle) == ("1.vehicle.csv", None)
    assert first.baseline == second.baseline == str(trip_directory / "bo/baseline.json")


def test_unassigned_trip_is_identified_or_assigned_by_a_later_manifest(ecgid, save_csv, tmp_path):
    ecgid("enroll", "ada", save_csv(simulate_ecg(1, 30)))
    (tmp_path / "unassigned").mkdir()
    for person in (1, 4):
        save_csv(simulate_ecg(person, 35, day=1), f"unassigned/{person}.csv")
    run = ecgid("fleet", "import", tmp_path / "unassigned", "--json")
    assert [line["driver"] for line in run.lines] == ["ada", None]
    (tmp_path / "unassigned/manifest.csv").write_text("driver,file\nbo,4.csv\n")
    ecgid("fleet", "import", tmp_path / "unassigned")
    assert {line["driver"] for line in ecgid("fleet", "trips", "--json").lines} == {"ada", "bo"}


def test_manifest_sets_days_and_exports_escape_driver_names(ecgid, manifest, tmp_path):
    assert ecgid("fleet", "import", manifest).status == 0
    (today,) = ecgid("fleet", "trips", "--day", date.today(), "--json").lines
    assert today["driver"] == "Zoë Quist" and today["alerts"]["stress"] == 1
    for rows, min_count in (("trips", 3), ("drivers", 2), ("windows", 3 * 18), ("alerts", 1)):
        assert ecgid("fleet", "export", tmp_path / f"{rows}.csv", "--rows", rows).status == 0
        table = list(csv.DictReader((tmp_path / f"{rows}.csv").read_text("utf-8-sig").splitlines()))
        assert min_count <= len(table) <= min_count + 3
        assert {row["driver"] for row in table} <= {"Zoë Quist", f"'{FORMULA}"}
    assert ecgid("fleet", "export", manifest).status == 2

    assert ecgid("fleet", "report", tmp_path / "fleet.html").status == 0
    for name in ("fleet.html", "trips.csv"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    page = (tmp_path / "fleet.html").read_text("utf-8")
    assert "No trip needs attention" in page and "&lt;b&gt;" in page and "Alerts per hour" in page
    assert not any(part in page for part in ("<b>", "<script", "src=", "href="))


def test_retention_erases_old_trips_and_prevents_their_import(ecgid, manifest, store):
    ecgid("fleet", "import", manifest, "--db", store)
    assert ecgid("fleet", "retention", 7, "--db", store).status == 2
    assert ecgid("fleet", "retention", 7, "--yes", "--db", store, "--json").lines == [
        {"days": 7, "erased": 1}
    ]
    reimported = ecgid("fleet", "import", manifest, "--db", store, "--json").lines
    assert sorted(line["outcome"] for line in reimported) == ["duplicate", "duplicate", "expired"]
    with Fleet(store) as fleet:
        assert [day.day for day in fleet.list_days()] == [
            date.today() - timedelta(n) for n in (0, 1)
        ]


def test_deleting_a_driver_erases_all_their_data(ecgid, manifest, save_csv, store):
    name = "Zoë Quist"
    rest = save_csv(simulate_ecg(1, 61))
    for command in (
        ["enroll", name, rest],
        ["drive", "baseline", rest, "--driver", name],
        ["fleet", "import", manifest],
    ):
        assert ecgid(*command, "--db", store).status == 0
    assert ecgid("fleet", "delete", name, "--db", store).status == 2
    assert ecgid("fleet", "delete", name, "--yes", "--db", store, "--json").lines[0]["trips"] == 2
    assert ecgid("fleet", "delete", name, "--yes", "--db", store).status == 1
    with Fleet(store) as fleet:
        profile = fleet.get_driver_profile(name)
        assert (profile.template, profile.baseline, profile.trips) == (None, None, ())
        assert len(fleet.list_trips()) == len(fleet.list_trips(TripFilter(FORMULA))) == 1
        assert name not in {entry.person for entry in audit.iter_entries(fleet.database)}
        if path := fleet.database.path:
            assert not any(
                b"Quist" in file.read_bytes() for file in path.parent.glob(f"{path.name}*")
            )


def test_fleet_shares_a_registry_only_on_the_same_database(tmp_path):
    with open_database(tmp_path / "a.db") as database:
        registry = Registry(database, tmp_path / "keys.json")
        fleet = Fleet(database, registry=registry)
        assert fleet.database is database and fleet.registry is registry
        assert fleet.repository.key_file.path == registry.key_file.path
        with pytest.raises(EcgidError, match=r"registry\.database"):
            Fleet(tmp_path / "b.db", registry=registry)
