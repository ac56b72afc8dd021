import numpy as np

from ecgid.driving import score_trip
from ecgid.driving.detectors.sinus_rhythm import detect_oscillation, has_p_waves
from ecgid.shared.analysis import analyse
from ecgid.shared.readers import read_recording


def test_breathing_is_an_oscillation_and_independent_intervals_are_not():
    noise = np.random.default_rng(0).normal(size=300)
    breathing_ms = 880 + 130 * np.sin(np.arange(300) * 2 * np.pi / 4.5) + 15 * noise
    ends_s = np.array([10.0, 100, 200])
    for rr_ms, expected in ((breathing_ms, [False, True, True]), (880 + 130 * noise, [False] * 3)):
        assert detect_oscillation(rr_ms.cumsum() / 1000, rr_ms, ends_s).tolist() == expected


def test_recorded_sinus_arrhythmia_is_scored_and_recorded_af_has_no_p_waves(data):
    recording = read_recording(data / "drivedb/drive17b.hea").crop(1000, 1200)
    assert score_trip(recording).coverage == 1
    (header,) = (data / "mitdb").rglob("221.hea")
    analysis = analyse(read_recording(header).crop(60, 80))
    assert not has_p_waves(analysis.recording, analysis.beat_times_s, analysis.rr_ms)
