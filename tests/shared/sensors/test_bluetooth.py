import json
import struct
import sys

import numpy as np
import pytest
import serialx
from bumble.profiles.heart_rate_service import HeartRateService

from ecgid.shared.analysis import analyse
from ecgid.shared.readers import ReadOptions, read_recording
from ecgid.shared.sensors import read_sensor
from ecgid.shared.sensors.bluetooth import parse_heart_rate_measurement
from ecgid.shared.simulation.ecg import simulate_ecg

Measurement = HeartRateService.HeartRateMeasurement

RR_S = np.round(870 + np.random.default_rng(0).normal(0, 30, 520)) / 1024
BEAT_TIMES_S = RR_S.cumsum()
POLAR_FRAME_LENGTH = 73


def build_interval_events(first_second=1, stop_second=430, has_contact=True):
    """Build one notification per second, with the intervals that ended in that second."""
    return [
        (second, Measurement(70, has_contact, None, RR_S[np.ceil(BEAT_TIMES_S) == second].tolist()))
        for second in range(first_second, stop_second)
    ]


def build_polar_events(samples_uv, rate_hz=130):
    """Build PMD frames: type 0 (ECG), the last sample's time in ns, format 0, 24-bit samples."""
    events = []
    for stop in range(POLAR_FRAME_LENGTH, len(samples_uv), POLAR_FRAME_LENGTH):
        values = samples_uv[stop - POLAR_FRAME_LENGTH : stop].tolist()
        frame = struct.pack("<BQB", 0, 599_616_000 * 10**9 + round(stop / rate_hz * 1e9), 0)
        frame += b"".join(value.to_bytes(3, "little", signed=True) for value in values)
        events.append((stop / rate_hz, frame))
    return events


def simulate_polar_samples(duration_s, rate_hz=130):
    return (simulate_ecg(3, duration_s, rate_hz).read()[0] * 1000).round().astype(int)


def collect_values(result, key):
    assert result.status == 0, result.err
    return [value for line in result.out.splitlines() for value in json.loads(line)[key]]


@pytest.mark.parametrize("heart_rate_bpm", [70, 300])
@pytest.mark.parametrize("has_contact", [None, False, True])
@pytest.mark.parametrize("energy_kj", [None, 900])
@pytest.mark.parametrize("rr_s", [None, (0.75, 1 + 1 / 1024)])
def test_every_flag_combination_is_parsed(heart_rate_bpm, has_contact, energy_kj, rr_s):
    data = bytes(Measurement(heart_rate_bpm, has_contact, energy_kj, rr_s))
    measurement = parse_heart_rate_measurement(data)
    assert measurement.heart_rate_bpm == heart_rate_bpm
    assert measurement.rr_s == (rr_s or ())
    assert measurement.has_contact == (has_contact is not False)


def test_drive_live_gives_the_windows_of_the_file(add_strap, ecgid, tmp_path):
    add_strap(build_interval_events())
    np.savetxt(path := tmp_path / "rr.csv", 1000 * RR_S, "%.8f", header="rr_ms", comments="")
    arguments = ["--duration", 420, "--clock", "2026-07-01 03:00", "--json"]
    expected = collect_values(ecgid("drive", "score", path, *arguments), "windows")
    live_result = ecgid("drive", "live", "--sensor", "heart-rate", *arguments)
    assert any(window["drowsiness"] is not None for window in expected)
    assert collect_values(live_result, "windows") == expected


def test_a_disconnection_raises_signal_lost_and_reconnects(add_strap, ecgid):
    events = [*build_interval_events(1, 120), (120, None), *build_interval_events(210)]
    strap = add_strap(events)
    result = ecgid("drive", "live", "--sensor", "heart-rate", "--duration", 400, "--json")
    alerts = collect_values(result, "alerts")
    assert {alert["kind"] for alert in alerts} == {"signal_lost"}
    assert 110 <= alerts[-1]["start_s"] <= 150 and 210 <= alerts[-1]["end_s"] <= 260
    assert strap.connection_count == 2
    assert "reconnecting" in result.err


def test_a_loss_of_contact_is_saved_as_a_gap(add_strap, ecgid, tmp_path):
    events = build_interval_events(1, 30) + build_interval_events(30, 50, has_contact=False)
    add_strap(events + build_interval_events(50, 90))
    path = tmp_path / "rr.csv"
    assert ecgid("record", path, "--sensor", "heart-rate", "--duration", 80).status == 0
    recording = read_recording(path)
    (gap,) = recording.gaps
    assert (gap.start_s, gap.end_s) == pytest.approx((29, 49), abs=1.5)
    assert recording.times_s[1:30] == pytest.approx(BEAT_TIMES_S[:29])
    assert recording.start_time is not None


def test_a_sensor_without_intervals_gives_heart_rate(add_strap, ecgid, tmp_path):
    add_strap([(second, Measurement(64)) for second in range(40)], "Watch")
    path = tmp_path / "rate.csv"
    result = ecgid("record", path, "--sensor", "heart-rate:watch", "--duration", 30, "--json")
    summary = json.loads(result.out)
    assert (summary["kind"], summary["heart_rate_bpm"]) == ("heart_rate", 64)
    assert summary["usable_fraction"] == 1
    assert read_recording(path).times_s.tolist() == list(range(31))


@pytest.mark.parametrize(
    "corrupt_frame",
    [
        pytest.param(lambda frame: frame[:0], id="empty"),
        pytest.param(lambda frame: frame[:-1], id="truncated"),
        pytest.param(lambda frame: b"\x02" + frame[1:], id="acceleration"),
        pytest.param(lambda frame: frame[:9] + b"\x80" + frame[10:], id="compressed"),
    ],
)
def test_polar_ecg_keeps_its_timing_across_a_lost_frame(add_strap, corrupt_frame):
    samples_uv = simulate_polar_samples(12)
    events = build_polar_events(samples_uv)
    events[5] = (events[5][0], corrupt_frame(events[5][1]))
    strap = add_strap(events)
    chunks = list(read_sensor("polar:1a2b3c4d", ReadOptions(duration_s=10)))
    expected_mv = samples_uv[:1300] / 1000
    expected_mv[5 * POLAR_FRAME_LENGTH : 6 * POLAR_FRAME_LENGTH] = np.nan
    samples_mv = np.concatenate([chunk.read()[0] for chunk in chunks])
    np.testing.assert_allclose(samples_mv, expected_mv, atol=1e-6)
    # Start ECG at 130 Hz and 14 bits, and then stop it.
    assert [request.hex() for request in strap.control_requests] == ["02000001820001010e00", "0300"]


@pytest.mark.parametrize("rate_hz", [124, 130.17, 136])
def test_polar_rate_comes_from_the_timestamps(add_strap, ecgid, tmp_path, rate_hz):
    add_strap(build_polar_events(simulate_polar_samples(14, rate_hz), rate_hz))
    path = tmp_path / "ecg.csv"
    assert ecgid("record", path, "--sensor", "polar", "--duration", 12).status == 0
    expected_s = analyse(simulate_ecg(3, 14, rate_hz).crop(0, 12)).beat_times_s
    np.testing.assert_allclose(analyse(path).beat_times_s, expected_s, atol=0.005)


def test_polar_reconnects_to_a_stream_that_is_still_running(add_strap):
    events = build_polar_events(simulate_polar_samples(12))
    strap = add_strap([*events[:5], (3, None), *events[10:]])
    strap.start_status = 6  # ERROR_ALREADY_IN_STATE
    chunks = list(read_sensor("polar", ReadOptions(duration_s=10)))
    is_missing = np.isnan(np.concatenate([chunk.read()[0] for chunk in chunks]))
    assert np.flatnonzero(is_missing).tolist() == list(range(365, 730))
    assert strap.connection_count == 2


@pytest.mark.parametrize(("status", "expected"), [(10, "ERROR_INVALID_MTU"), (14, "status 14")])
def test_a_refusal_to_start_is_named(add_strap, ecgid, tmp_path, status, expected):
    add_strap().start_status = status
    result = ecgid("record", tmp_path / "ecg.csv", "--sensor", "polar")
    assert result.status == 2
    assert expected in result.err


def test_record_shows_quality_and_saves_the_ecg(add_strap, ecgid, tmp_path, monkeypatch):
    add_strap(build_polar_events(simulate_polar_samples(14)))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    path = tmp_path / "ecg.csv"
    result = ecgid("record", path, "--sensor", "polar", "--duration", 12)
    assert result.status == 0
    assert "0:12  ########## 100% usable" in result.err
    recording = read_recording(path)
    assert (recording.rate_hz, recording.units, recording.duration_s) == (130, "mV", 12)
    expected_bpm = analyse(simulate_ecg(3, 14, 130).crop(0, 12)).heart_rate_bpm
    assert analyse(recording).heart_rate_bpm == pytest.approx(expected_bpm, abs=1)
    assert "--overwrite" in ecgid("record", path, "--sensor", "polar").err


def test_watch_verifies_the_wearer(add_strap, ecgid, save_csv):
    assert ecgid("enroll", "ada", save_csv(simulate_ecg(3, 30, 130))).status == 0
    add_strap(build_polar_events(simulate_polar_samples(42, 131.37), 131.37))
    result = ecgid("watch", "ada", "--sensor", "polar", "--duration", 40, "--json")
    assert [json.loads(line)["kind"] for line in result.out.splitlines()] == ["verified"]


def test_a_strap_without_contact_times_out_and_keeps_the_old_file(add_strap, ecgid, tmp_path):
    add_strap(build_interval_events(1, 40, has_contact=False))
    (path := tmp_path / "old.csv").write_text("old")
    result = ecgid("record", path, "--sensor", "heart-rate", "--overwrite")
    assert (result.status, path.read_text()) == (3, "old")
    assert "moisten" in result.err


@pytest.mark.parametrize(
    ("strap_count", "sensor", "message"),
    [
        (0, "heart-rate", "Found no Bluetooth heart-rate sensor"),
        (2, "heart-rate", "Found 2 matching sensors"),
        (1, "polar:FFFF", "Found no Polar H10 matching 'FFFF'"),
        (1, "garmin", "--sensor must be"),
    ],
)
def test_an_unclear_sensor_is_rejected(add_strap, ecgid, tmp_path, strap_count, sensor, message):
    for _ in range(strap_count):
        add_strap()
    result = ecgid("record", tmp_path / "ecg.csv", "--sensor", sensor)
    assert result.status == 2
    assert message in result.err


def test_sensors_lists_each_signal(add_strap, ecgid, monkeypatch):
    monkeypatch.setattr(serialx, "list_serial_ports", list)
    add_strap()
    add_strap(name="TICKR 12")
    assert [json.loads(line)["sensor"] for line in ecgid("sensors", "--json").out.splitlines()] == [
        "polar:F5:F4:F3:F2:F1:00",
        "heart-rate:F5:F4:F3:F2:F1:00",
        "heart-rate:F5:F4:F3:F2:F1:01",
    ]


def test_a_missing_extra_is_named(ecgid, monkeypatch):
    monkeypatch.setitem(sys.modules, "serialx", None)
    result = ecgid("sensors")
    assert result.status == 2
    assert "[sensors]" in result.err
