import numpy as np
import pytest

pytest.importorskip("torch")

from ecgid.medical.holter.labels import N, S
from ecgid.medical.training.beat_classes.atrial_augmentation import (
    OFFSETS_MS,
    simulate_atrial_ectopy,
    simulate_sinus_arrhythmia,
)

BEAT_COUNT = 40
P_INDEX, QRS_INDEX = OFFSETS_MS.searchsorted([-160, 0])


def build_sinus_crop():
    """Build the windows, dominant beat, classes and intervals of identical beats at 50 bpm."""
    waves = (0.15, -160, 25), (1, 0, 12), (0.3, 250, 45)
    lead = sum(
        amplitude * np.exp(-0.5 * ((OFFSETS_MS - center_ms) / std_ms) ** 2)
        for amplitude, center_ms, std_ms in waves
    )
    beat = np.stack([lead, lead])
    windows = np.repeat(beat[:, None], BEAT_COUNT, 1)
    return windows, beat, np.full(BEAT_COUNT, N), np.full(BEAT_COUNT, 1200.0)


@pytest.mark.parametrize("seed", range(4))
def test_simulated_ectopic_beats_are_premature_and_lose_the_sinus_p_wave(seed):
    windows, beat, classes, rr_ms = build_sinus_crop()
    donor_beats = [np.zeros_like(beat)]
    simulate_atrial_ectopy(np.random.default_rng(seed), windows, beat, classes, rr_ms, donor_beats)
    is_ectopic = classes == S
    assert is_ectopic.any()
    assert rr_ms[is_ectopic].max() < rr_ms[~is_ectopic].min()
    assert windows[:, is_ectopic, P_INDEX].max() < 0.06
    assert windows[:, ~is_ectopic, P_INDEX] == pytest.approx(0.15, abs=0.01)
    assert windows[..., QRS_INDEX] == pytest.approx(1, abs=0.01)


def test_simulated_sinus_arrhythmia_keeps_the_p_waves_and_labels():
    windows, beat, classes, rr_ms = build_sinus_crop()
    simulate_sinus_arrhythmia(np.random.default_rng(0), windows, beat, classes, rr_ms)
    assert rr_ms.std() > 30
    assert (classes == N).all()
    assert windows[..., P_INDEX] == pytest.approx(0.15, abs=0.01)
