"""Trips and Holter analyses distinguish lead-off from asystole."""

import numpy as np
import pytest

from ecgid.driving import score_trip
from ecgid.medical.holter import analyse_holter
from ecgid.shared.analysis import analyse
from ecgid.shared.readers import read_recording
from ecgid.shared.recording import Recording
from ecgid.shared.signal.artifacts import find_artifacts
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg

RATE_HZ = 250
ONSET_S = 45
TIMES_S = np.arange(45 * RATE_HZ) / RATE_HZ
WHITE_NOISE = np.random.default_rng(0).normal(size=len(TIMES_S))
LEAD_OFF_SIGNALS = {
    "decay": 2 * np.exp(-TIMES_S / 0.7) + 0.01 * WHITE_NOISE,
    "fast negative decay": -3 * np.exp(-TIMES_S / 0.1) + 0.01 * WHITE_NOISE,
    "weak 50 Hz": 0.05 * np.sin(100 * np.pi * TIMES_S) + 0.01 * WHITE_NOISE,
    "strong 60 Hz": 2 * np.sin(120 * np.pi * TIMES_S) + 0.01 * WHITE_NOISE,
    "dither": 0.005 * WHITE_NOISE.round().clip(-1, 1),
    "line": (0.002 * TIMES_S).round(3),
    "baseline wander": 0.5 * np.sin(2 * TIMES_S) + 0.01 * WHITE_NOISE,
    "white noise": 0.1 * WHITE_NOISE,
}


def append_to_ecg(samples, gain=1):
    ecg = simulate_ecg(1, ONSET_S).read()[0]
    return Recording.from_samples(gain * np.concatenate([ecg, samples]), RATE_HZ)


def get_episode_kinds(recording):
    return [episode.kind for episode in analyse_holter(analyse(recording)).episodes]


def assert_signal_lost(recording):
    (alert,) = score_trip(recording).alerts
    assert alert.kind == "signal_lost" and alert.start_s == pytest.approx(ONSET_S, abs=10)
    assert get_episode_kinds(recording) == []


@pytest.mark.parametrize("gain", [1, -1000])
@pytest.mark.parametrize("kind", LEAD_OFF_SIGNALS)
def test_lead_off_raises_signal_lost(kind, gain):
    assert_signal_lost(append_to_ecg(LEAD_OFF_SIGNALS[kind], gain))


@pytest.mark.parametrize("rms_mv", [0.1, 0.3, 1])
@pytest.mark.parametrize("record", ["bw", "ma"])
def test_recorded_noise_replacing_the_ecg_raises_signal_lost(data, record, rms_mv):
    noise = read_recording(data / f"nstdb/{record}.hea").resampled(RATE_HZ, 1000, 1060)[0]
    assert_signal_lost(append_to_ecg((noise - noise.mean()) * rms_mv / noise.std()))


@pytest.mark.parametrize("background", ["weak 50 Hz", "baseline wander", "dither"])
def test_asystole_with_unchanged_background_raises_needs_help(background):
    beat_times_s = simulate_beat_times(ONSET_S)
    samples = simulate_ecg(1, 90, beat_times_s=beat_times_s).read()[0]
    samples = samples + np.append(LEAD_OFF_SIGNALS[background], LEAD_OFF_SIGNALS[background][::-1])
    recording = Recording.from_samples(samples, RATE_HZ)
    (alert,) = (alert for alert in score_trip(recording).alerts if alert.kind == "needs_help")
    assert alert.reason.startswith("The trace shows no heartbeat")
    assert get_episode_kinds(recording) == ["pause"]


def test_new_noise_bursts_raise_signal_lost():
    background = simulate_ecg(1, 90, beat_times_s=simulate_beat_times(ONSET_S)).read()[0]
    bursts = 0.03 * WHITE_NOISE * (TIMES_S % 3 > 2)
    assert_signal_lost(append_to_ecg(background[-len(TIMES_S) :] + bursts))


def test_asystole_with_unchanged_noise_bursts_raises_needs_help():
    samples = simulate_ecg(1, 90, beat_times_s=simulate_beat_times(ONSET_S)).read()[0]
    samples = samples + np.tile(0.03 * WHITE_NOISE * (TIMES_S % 3 > 2), 2)
    assert score_trip(Recording.from_samples(samples, RATE_HZ)).alerts[0].kind == "needs_help"


def test_asystole_followed_by_lead_off_raises_needs_help():
    samples = simulate_ecg(1, 55, beat_times_s=simulate_beat_times(ONSET_S)).read()[0]
    recording = Recording.from_samples(np.append(samples, LEAD_OFF_SIGNALS["decay"]), RATE_HZ)
    assert score_trip(recording).alerts[0].kind == "needs_help"


@pytest.mark.parametrize("decimals", [3, 7])
@pytest.mark.parametrize("start_s", [40, 40.3, 40.55])
def test_interpolated_dropout_is_missing_data(start_s, decimals):
    samples = simulate_ecg(1, 90).read()[0].round(decimals)
    start = round(start_s * RATE_HZ)
    stop = 44 * RATE_HZ
    samples[start:stop] = np.linspace(samples[start], samples[stop], stop - start).round(decimals)
    [[artifact]] = find_artifacts(samples[None], RATE_HZ, 0)
    assert artifact.kind == "missing"
    assert (artifact.start_s, artifact.end_s) == pytest.approx((start_s, 44), abs=0.03)
    holter = analyse_holter(analyse(Recording.from_samples(samples, RATE_HZ)))
    assert holter.episodes == () and holter.analysable_s < 87


def test_smooth_curve_is_not_an_interpolated_dropout():
    assert find_artifacts(np.sin(TIMES_S).astype(np.float32)[None], RATE_HZ, 0) == [[]]
