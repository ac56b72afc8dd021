import numpy as np

from ecgid.driving.streaming.segments import SegmentStream
from ecgid.shared.recording import Recording

RATE_HZ = 250
TIMES_S = np.arange(60 * RATE_HZ) / RATE_HZ
RR_S = 0.973
BEAT_TIMES_S = np.arange(0.5, 60, RR_S)


def make_waves(offset_s, width_s):
    return np.exp(-(((TIMES_S[:, None] - BEAT_TIMES_S - offset_s) / width_s) ** 2) / 2).sum(1)


def test_a_p_wave_taller_than_the_qrs_complex_leaves_the_intervals_regular():
    samples = 2.5 * make_waves(-0.2, 0.018) + 0.6 * make_waves(0.42, 0.1)
    samples += make_waves(0, 0.012) - 0.6 * make_waves(0.025, 0.008)
    samples += np.random.default_rng(0).normal(0, 0.03, len(TIMES_S))
    recording = Recording.from_samples(samples, RATE_HZ)
    stream = SegmentStream(recording)
    stream.add_chunk(recording)
    for segment in stream.analyse_segments(np.array([30.0, 45.0])):
        np.testing.assert_allclose(segment.rr_ms[1:-1], 1000 * RR_S, atol=50)
