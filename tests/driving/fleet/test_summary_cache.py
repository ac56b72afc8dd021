from datetime import date, datetime, timedelta

import pytest

from ecgid.driving.fleet import (
    FleetPolicy,
    TripFilter,
    acknowledge_alert,
    correct_trip,
    delete_trip,
    ranking,
    records,
)
from ecgid.driving.fleet.summary_cache import TripSummaryCache
from ecgid.driving.fleet.tables import trips
from ecgid.shared.database import get_utc_now

FILTERS = (TripFilter(driver="bo"), TripFilter(), TripFilter(since=date(2026, 4, 1)))


def test_listing_equals_the_fleets_after_each_kind_of_change(fleet, add_trip):
    cache = TripSummaryCache(fleet.repository)
    first_id = add_trip("ada", ("drowsiness", 60, 600))
    second_id = add_trip("bo", ("stress", 60, 60))
    changes = (
        cache.preload,
        lambda: acknowledge_alert(fleet, first_id, 1, "false"),
        lambda: fleet.set_policy(FleetPolicy(weights={"stress": 9})),
        lambda: correct_trip(fleet, first_id, driver="bo", clock=datetime(2026, 4, 2)),
        lambda: (delete_trip(fleet, second_id), add_trip("cy")),  # SQLite reuses the id
        lambda: fleet.delete_driver("bo"),
    )
    for apply_change in changes:
        apply_change()
        for trip_filter in FILTERS:
            assert cache.list_trips(trip_filter) == fleet.list_trips(trip_filter)


def test_unchanged_trips_are_not_decrypted_again(fleet, add_trip, monkeypatch):
    add_trip("ada")
    cache = TripSummaryCache(fleet.repository)
    cache.preload()
    monkeypatch.setattr(records, "read_summaries", lambda *_: pytest.fail("decrypted again"))
    assert [trip.driver for trip in cache.list_trips(TripFilter())] == ["ada"]


def test_a_live_trip_ends_with_its_lease(fleet, add_trip, monkeypatch):
    add_trip("ada")
    live_until = get_utc_now() + timedelta(minutes=3)
    with fleet.database.begin_write() as connection:
        connection.execute(trips.update(), {"live_until": live_until})
    cache = TripSummaryCache(fleet.repository)
    assert cache.list_trips(TripFilter())[0].is_live
    monkeypatch.setattr(ranking, "get_utc_now", lambda: live_until)
    assert not cache.list_trips(TripFilter())[0].is_live
