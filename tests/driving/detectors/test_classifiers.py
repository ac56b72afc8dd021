from datetime import datetime

import numpy as np
import pytest

from ecgid.driving import TripOptions, Vehicle, score_trip
from tests.driving.builders import simulate_intervals, simulate_vehicle_columns


def test_erratic_steering_raises_distraction():
    vehicle = Vehicle.from_columns(simulate_vehicle_columns(600, (300, 420)))
    (alert,) = score_trip(simulate_intervals((600, 70)), TripOptions(vehicle=vehicle)).alerts
    assert alert.kind == "distraction" and 300 < alert.start_s <= 375 and "Steering" in alert.reason


def test_high_perclos_raises_drowsiness():
    columns = {"time_s": np.arange(300), "perclos": np.repeat([0.02, 0.3], 150)}
    options = TripOptions(vehicle=Vehicle.from_columns(columns))
    (alert,) = score_trip(simulate_intervals((300, 70)), options).alerts
    assert alert.kind == "drowsiness" and "eyes" in alert.reason and 150 < alert.raised_s <= 210


@pytest.mark.parametrize("rate_bpm", [72, 86, 125])
def test_a_steady_rhythm_raises_no_drowsiness_in_the_evening(rate_bpm):
    options = TripOptions(clock=datetime(2026, 3, 2, 22))
    alerts = score_trip(simulate_intervals((900, rate_bpm)), options).alerts
    assert "drowsiness" not in {alert.kind for alert in alerts}
