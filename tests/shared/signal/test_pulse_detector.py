import numpy as np
import pytest

from ecgid import Recording, analyse
from ecgid.shared.evaluation.metrics import match_times
from ecgid.shared.report.plot import draw_recording
from ecgid.shared.simulation.ppg import simulate_ppg

UPSTROKES_S = np.cumsum(np.random.default_rng(0).uniform(0.7, 0.95, 71))


def analyse_ppg(samples, rate_hz=64):
    return analyse(Recording.from_samples(samples, rate_hz, "PPG"))


@pytest.mark.parametrize("rate_hz", [25, 64, 100.3, 256])
@pytest.mark.parametrize(("gain", "offset"), [(1e-3, 0), (-500, 2e5)])
def test_intervals_are_independent_of_rate_gain_offset_and_polarity(rate_hz, gain, offset):
    analysis = analyse_ppg(offset + gain * simulate_ppg(UPSTROKES_S, 60, rate_hz), rate_hz)
    assert analysis.beat_times_s == pytest.approx(UPSTROKES_S, abs=0.05)
    assert analysis.rr_ms[1:] == pytest.approx(1000 * np.diff(UPSTROKES_S), abs=15)


@pytest.mark.parametrize("integration_count", [0, 1, 2])
def test_noise_has_no_pulses(integration_count):
    samples = np.random.default_rng(1).normal(size=60 * 64)
    for _ in range(integration_count):
        samples = np.cumsum(samples)
    assert len(analyse_ppg(samples).beat_times_s) == 0


@pytest.mark.parametrize(("value", "expected_kind"), [(np.nan, "missing"), (0, "flat")])
def test_no_interval_spans_a_dropout(value, expected_kind):
    samples = simulate_ppg(UPSTROKES_S, 60, 64)
    samples[20 * 64 : 30 * 64] = value
    analysis = analyse_ppg(samples)
    assert (expected_kind, 20, 30) in [(s.kind, s.start_s, s.end_s) for s in analysis.unusable]
    assert np.nanmax(analysis.rr_ms) < 1000


def test_clipped_peaks_keep_their_pulses():
    samples = simulate_ppg(UPSTROKES_S, 60, 64)
    analysis = analyse_ppg(samples.clip(None, np.quantile(samples, 0.7)))
    assert len(match_times(UPSTROKES_S, analysis.beat_times_s)[0]) == len(UPSTROKES_S)


@pytest.mark.parametrize("view", ["paper", "raw"])
def test_a_plot_marks_each_pulse_on_the_waveform(view):
    recording = Recording.from_samples(2e5 + simulate_ppg(UPSTROKES_S, 60, 64), 64, "PPG")
    labels = [getattr(shape, "text", "") for shape in draw_recording(recording, view).shapes]
    assert labels.count("|") == len(UPSTROKES_S)
    assert labels.count("PPG") == 6
