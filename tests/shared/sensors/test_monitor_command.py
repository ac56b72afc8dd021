"""`ecgid medical monitor --sensor`, with the virtual strap."""

import pytest

from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg
from tests.shared.sensors.test_bluetooth import (
    Measurement,
    build_interval_events,
    build_polar_events,
)


def run_monitor(ecgid, sensor, duration_s):
    result = ecgid("medical", "monitor", "--sensor", sensor, "--duration", duration_s, "--json")
    assert result.status == 0, result.err
    assert {line["input"] for line in result.lines} == {sensor}
    return result.lines


def test_asystole_in_a_strap_ecg_is_reported_before_it_ends(add_strap, ecgid):
    times_s = simulate_beat_times(50)
    recording = simulate_ecg(3, 50, 130, beat_times_s=times_s[(times_s < 20) | (times_s > 32)])
    add_strap(build_polar_events((1000 * recording.read()[0]).round().astype(int)))
    started, ended = (
        line for line in run_monitor(ecgid, "polar", 48) if line["kind"] == "asystole"
    )
    assert (started["state"], started["urgency"], ended["state"]) == (
        "started",
        "immediate",
        "ended",
    )
    assert started["start_s"] == pytest.approx(20, abs=1.5) and started["time_s"] < 30
    assert ended["end_s"] == pytest.approx(32, abs=1.5)


def test_tachycardia_in_strap_intervals_needs_an_ecg(add_strap, ecgid):
    fast_events = [(second, Measurement(240, True, None, [0.25] * 4)) for second in range(30, 70)]
    add_strap(build_interval_events(1, 30) + fast_events)
    (line,) = run_monitor(ecgid, "heart-rate", 60)
    assert (line["kind"], line["state"]) == ("tachy", "started")
    assert "needs an ECG" in line["message"]


def test_loss_of_contact_is_signal_loss_and_no_pause(add_strap, ecgid):
    events = build_interval_events(1, 30) + build_interval_events(30, 50, has_contact=False)
    add_strap(events + build_interval_events(50, 90))
    transitions = [(line["kind"], line["state"]) for line in run_monitor(ecgid, "heart-rate", 80)]
    assert transitions == [("signal_lost", "started"), ("signal_lost", "ended")]


def test_a_file_with_a_sensor_is_rejected(ecgid):
    result = ecgid("medical", "monitor", "ecg.csv", "--sensor", "polar")
    assert result.status == 2 and "not both" in result.err
