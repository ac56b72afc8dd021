"""The episode rules, on given window probabilities."""

import numpy as np
import pytest

from ecgid.medical.vf_episodes import find_episode_windows, split_by_kind
from ecgid.shared.recording import Recording

RATE_HZ = 64
# The probabilities of VF, beats, noise and VT.
VF = (1, 0, 0, 0)
BEATS = (0, 1, 0, 0)
NOISE = (0, 0, 1, 0)
VT = (0, 0, 0, 1)
DOUBTFUL = (0.75, 0.1, 0.15, 0)


def find_episodes(*segments):
    """Find the episodes in consecutive (duration_s, probabilities, amplitude) segments."""
    durations_s, probabilities, amplitudes = zip(*segments, strict=True)
    envelope = np.pad(np.repeat(amplitudes, durations_s), 2, "edge").repeat(RATE_HZ)
    recording = Recording.from_samples(envelope * np.sin(np.arange(len(envelope)) / 2), RATE_HZ)
    windows = np.repeat(np.array(probabilities, float), durations_s, 0)
    return find_episode_windows(recording, 5.0 + np.arange(len(windows)), windows)


@pytest.mark.parametrize(
    ("duration_s", "probabilities", "expected"),
    [(1, VF, []), (2, VF, [(30, 32)]), (10, DOUBTFUL, []), (25, DOUBTFUL, [(30, 55)])],
)
def test_an_episode_is_confident_or_long(duration_s, probabilities, expected):
    assert find_episodes((30, BEATS, 1), (duration_s, probabilities, 1), (30, BEATS, 1)) == expected


@pytest.mark.parametrize(
    ("gap", "expected_count"),
    [((5, BEATS, 1), 1), ((15, BEATS, 1), 2), ((100, NOISE, 3), 1), ((20, NOISE, 0.1), 2)],
)
def test_beats_and_asystole_split_an_arrest_but_artifact_does_not(gap, expected_count):
    assert len(find_episodes((30, VF, 1), gap, (30, VF, 1))) == expected_count


@pytest.mark.parametrize(("probabilities", "expected_count"), [(DOUBTFUL, 1), (VF, 2)])
def test_decayed_waves_must_be_confident(probabilities, expected_count):
    episodes = find_episodes((30, VF, 1), (30, NOISE, 0.1), (30, probabilities, 0.1))
    assert len(episodes) == expected_count


def test_a_new_arrest_after_beats_may_be_small():
    assert find_episodes((30, VF, 1), (30, BEATS, 1), (30, DOUBTFUL, 0.1)) == [(0, 30), (60, 90)]


def test_vt_turns_into_vf_and_not_back():
    probabilities = np.repeat(np.array([VT, VF, VT], float), [20, 30, 40], 0)
    vt, vf = split_by_kind(probabilities, list(range(91)))
    assert (vt.kind, vf.kind, vf.end_s) == ("vt", "vf", 90)
    assert vf.start_s == pytest.approx(20, abs=7)
