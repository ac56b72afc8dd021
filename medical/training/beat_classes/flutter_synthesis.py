"""Synthesize atrial flutter around real beats; the public data has few such patients."""

import numpy as np

from ....shared.recording import Recording
from ....shared.training.augment import RecordedNoise
from ...holter.labels import N, Q
from ...holter.windows import RATE_HZ, SAMPLES_BEFORE
from .sequences import (
    FLUTTER,
    MARGIN_SAMPLES,
    OTHER_RHYTHM,
    BeatSequence,
    SequenceSource,
    extract_sequence,
)

BEAT_COUNT = 50
# Each entry lists the atrial cycles per conducted beat that one sequence can have.
CONDUCTION_RATIOS = ([2], [2], [4], [2, 4], [2, 3, 4], [3, 4, 5])
SINUS_RR_CYCLES = (2.0, 3.5)  # the range of a regular sinus interval, in atrial cycles of flutter


def synthesize_sequence(
    rng: np.random.Generator, noise: RecordedNoise, donor: BeatSequence
) -> BeatSequence | None:
    """Repeat donor's dominant beat on flutter waves or, as a negative, with its own P wave.

    Return None if donor is not entirely labelled OTHER_RHYTHM, or has over 10% Q beats.
    """
    if (donor.rhythms != OTHER_RHYTHM).any() or (donor.classes == Q).mean() > 0.1:
        return None
    is_flutter = rng.random() < 0.55
    atrial_cycle_s = 60 / rng.uniform(220, 340)
    ratios = CONDUCTION_RATIOS[rng.integers(len(CONDUCTION_RATIOS))]
    cycle_counts = ratios if is_flutter else [rng.uniform(*SINUS_RR_CYCLES)]
    rr_s = atrial_cycle_s * rng.choice(cycle_counts, BEAT_COUNT)
    jitter_s = rng.normal(0, 0.003 if len(ratios) == 1 else 0.012, BEAT_COUNT)
    beat_times_s = 1 + np.cumsum(rr_s) + jitter_s
    sample_times_s = np.arange(int(beat_times_s[-1] + 1) * RATE_HZ) / RATE_HZ

    offsets_s, beat = _prepare_beat(donor, rr_s.mean(), remove_p_wave=is_flutter)
    samples = np.array(
        [
            sum(np.interp(sample_times_s - time_s, offsets_s, lead) for time_s in beat_times_s)
            for lead in beat
        ]
    )
    if is_flutter:
        for lead in samples:
            lead += _simulate_flutter_waves(rng, (sample_times_s - 1) / atrial_cycle_s)
    samples = noise.add_noise(rng, samples + rng.normal(0, 0.004, samples.shape), 0.05, 0.8)

    sequence = extract_sequence(
        SequenceSource.SYNTHETIC,
        donor.subject_id,
        Recording.from_samples(samples, RATE_HZ),
        beat_times_s,
        np.diff(beat_times_s, prepend=np.nan) * 1000,
    )
    if sequence:
        sequence.classes[:] = N
        sequence.rhythms[:] = FLUTTER if is_flutter else OTHER_RHYTHM
    return sequence


def _prepare_beat(
    donor: BeatSequence, mean_rr_s: float, *, remove_p_wave: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return sample offsets from the QRS in seconds, and the tapered beat as (2, samples)."""
    beat = donor.dominant_beat
    offsets_s = (np.arange(beat.shape[1]) - SAMPLES_BEFORE - MARGIN_SAMPLES) / RATE_HZ
    beat = beat - beat[:, np.abs(offsets_s + 0.08) < 0.015].mean(1, keepdims=True)
    taper_edges_s = [-0.1, -0.07, 0.36, 0.48] if remove_p_wave else [-0.3, -0.24, 0.36, 0.48]
    beat = beat * np.interp(offsets_s, taper_edges_s, [0, 1, 1, 0])
    # The PR and QT intervals shorten at high rates, while the QRS duration does not.
    time_scale = min(np.sqrt(1000 * mean_rr_s / donor.reference_rr_ms), 1)
    return offsets_s * time_scale + offsets_s.clip(-0.07, 0.07) * (1 - time_scale), beat


def _simulate_flutter_waves(rng: np.random.Generator, cycles: np.ndarray) -> np.ndarray:
    """Simulate a sawtooth-like wave of three harmonics, at times given in atrial cycles."""
    phases = 2 * np.pi * (cycles + rng.random())
    skew = rng.uniform(-0.6, 0.6)
    amplitude = rng.uniform(0.025, 0.2)
    harmonics = [
        skew ** (order - 1) / order**0.5 * np.sin(order * phases + rng.normal(0, 0.7))
        for order in (1, 2, 3)
    ]
    return amplitude * np.sum(harmonics, 0)
