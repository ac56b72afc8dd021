import numpy as np
import pytest
from hypothesis import given, strategies as st

from ecgid.shared.analysis import analyse
from ecgid.shared.datasets.nstdb import load_noise_tracks
from ecgid.shared.evaluation.beats import count_detection_errors
from ecgid.shared.readers.formats.wfdb_annotations import read_beat_labels
from ecgid.shared.recording import Recording
from ecgid.shared.signal import qrs_detector
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg

RATE_HZ = 250
TIMES_S = np.arange(30 * RATE_HZ) / RATE_HZ
REFERENCE_S = simulate_beat_times(30)
WHITE_NOISE = np.random.default_rng(0).normal(size=len(TIMES_S))


def simulate_clean_lead():
    return simulate_ecg(duration_s=30).read()[0].copy()


def analyse_samples(samples, rate_hz=RATE_HZ):
    return analyse(Recording.from_samples(samples, rate_hz))


def make_gaussians(centres_s, std_s):
    return np.exp(-0.5 * ((TIMES_S - centres_s[:, None]) / std_s) ** 2).sum(0)


@given(
    rate_hz=st.sampled_from([100, 128, 130.2, 250, 513.578, 1000]),
    gain=st.sampled_from([1e-3, -1e-3, 1, -1, 4000]),
    person=st.integers(0, 50),
)
def test_detection_is_invariant_to_rate_gain_and_polarity(rate_hz, gain, person):
    samples = simulate_ecg(person, 20, 1000).resampled(rate_hz)
    analysis = analyse_samples(gain * (samples + 3), rate_hz)
    expected_s = simulate_beat_times(20, seed=1000 * person)
    np.testing.assert_allclose(analysis.beat_times_s, expected_s, atol=0.02)
    assert analysis.usable_fraction > 0.99


def test_detection_is_invariant_to_chunk_boundaries(monkeypatch):
    recording = simulate_ecg(3, 130, 513.578, noise_mv=0.05)
    expected_s = analyse(recording).beat_times_s
    monkeypatch.setattr(qrs_detector, "CHUNK_S", 28)
    np.testing.assert_allclose(analyse(recording).beat_times_s, expected_s, atol=1e-3)


def test_beat_times_of_a_crop_count_from_the_start_of_the_file():
    detected_s = analyse(simulate_ecg(duration_s=30).crop(9.3, 21.5)).beat_times_s
    expected_s = REFERENCE_S[(REFERENCE_S > 9.3) & (REFERENCE_S < 21.5)]
    np.testing.assert_allclose(detected_s, expected_s, atol=0.02)


@pytest.mark.parametrize("heart_rate_bpm", [25, 35, 190, 230])
def test_extreme_bradycardia_and_tachycardia_are_detected(heart_rate_bpm):
    analysis = analyse(simulate_ecg(duration_s=30, heart_rate_bpm=heart_rate_bpm))
    expected_s = simulate_beat_times(30, heart_rate_bpm)
    assert count_detection_errors(expected_s, analysis.beat_times_s) == 0


INTERFERENCE = {
    "T taller than R": 1.6 * make_gaussians(REFERENCE_S + 0.26, 0.045),
    "pacing spikes": (
        4 * make_gaussians(REFERENCE_S - 0.05, 0.002) + 3 * make_gaussians(REFERENCE_S - 0.2, 0.002)
    ),
    "50 Hz": 10 * np.sin(2 * np.pi * 50 * TIMES_S),
    "60 Hz": 10 * np.sin(2 * np.pi * 60 * TIMES_S),
    "baseline wander": 3 * np.sin(2 * np.pi * 0.3 * TIMES_S),
    "start-up transient": 200 * np.exp(-TIMES_S / 0.02),
}


@pytest.mark.parametrize("kind", INTERFERENCE)
def test_interference_causes_no_detection_errors(kind):
    analysis = analyse_samples(simulate_clean_lead() + INTERFERENCE[kind])
    assert count_detection_errors(REFERENCE_S, analysis.beat_times_s) == 0


@pytest.mark.parametrize(
    ("start_s", "end_s", "value", "kind"),
    [
        (10, 10.004, np.nan, "missing"),
        (10, 14, np.nan, "missing"),
        (10, 10.8, 0, "flat"),
        (10, 16, 0, "flat"),
        (0, 5, 0.7, "flat"),
        (10, 11, 5, "clipped"),
    ],
)
def test_an_artifact_makes_only_its_own_span_unusable(start_s, end_s, value, kind):
    samples = simulate_clean_lead() + 0.6
    samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] = value
    analysis = analyse_samples(samples)
    (span,) = analysis.unusable
    assert (span.kind, span.start_s, span.end_s) == (kind, start_s, pytest.approx(end_s))
    expected_s = REFERENCE_S[(start_s > REFERENCE_S) | (end_s < REFERENCE_S)]
    assert count_detection_errors(expected_s, analysis.beat_times_s) == 0
    assert np.nanmax(analysis.rr_ms) < 1000


@pytest.mark.parametrize("pr_interval_s", [0.16, 0.2, 0.22])
def test_a_p_wave_taller_than_the_qrs_complex_is_no_beat(pr_interval_s):
    samples = 2.5 * make_gaussians(REFERENCE_S - pr_interval_s, 0.018) + 0.03 * WHITE_NOISE
    samples += make_gaussians(REFERENCE_S, 0.012) - 0.6 * make_gaussians(REFERENCE_S + 0.025, 0.008)
    samples += 0.6 * make_gaussians(REFERENCE_S + 0.42, 0.1)
    np.testing.assert_allclose(analyse_samples(samples).beat_times_s, REFERENCE_S, atol=0.04)


def test_a_pause_is_usable_and_has_no_beats():
    expected_s = REFERENCE_S[(REFERENCE_S < 10) | (REFERENCE_S > 13.5)]
    analysis = analyse(simulate_ecg(duration_s=30, beat_times_s=expected_s))
    assert count_detection_errors(expected_s, analysis.beat_times_s) == 0
    assert np.nanmax(analysis.rr_ms) > 3500


def test_noisy_and_flat_leads_do_not_degrade_a_clean_lead():
    analysis = analyse_samples([WHITE_NOISE, simulate_clean_lead(), np.zeros_like(WHITE_NOISE)])
    assert count_detection_errors(REFERENCE_S, analysis.beat_times_s) == 0
    assert analysis.usable_fraction == 1
    assert analysis.lead_quality.mean(1).argmax() == 1


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(np.zeros(len(TIMES_S)), id="flat"),
        pytest.param(np.full(len(TIMES_S), np.nan), id="missing"),
        pytest.param(WHITE_NOISE, id="white noise"),
        pytest.param(WHITE_NOISE.cumsum(), id="random walk"),
        pytest.param(np.sign(np.sin(7 * TIMES_S)), id="square wave"),
        pytest.param(np.arange(13.0), id="13 samples"),
        *(
            pytest.param(np.sin(2 * np.pi * frequency_hz * TIMES_S), id=f"{frequency_hz} Hz")
            for frequency_hz in (0.5, 1, 1.2, 2, 3, 5, 10, 20, 49.9, 50, 60)
        ),
    ],
)
def test_a_non_ecg_signal_has_no_beats(samples):
    analysis = analyse_samples(samples)
    assert len(analysis.beat_times_s) == 0
    assert analysis.usable_fraction == pytest.approx(0)


def test_recorded_noise_has_no_beats(data):
    for track in load_noise_tracks(RATE_HZ, test=True).values():
        for segment in track[: 20 * len(TIMES_S)].reshape(20, -1):
            assert len(analyse_samples(segment).beat_times_s) == 0


def test_the_shipped_model_makes_at_most_8_errors_on_a_held_out_record(data):
    header_path = data / "mitdb" / "200.hea"
    reference_s = read_beat_labels(header_path.with_suffix(".atr"), 360).times_s
    assert count_detection_errors(reference_s, analyse(header_path).beat_times_s) <= 8
