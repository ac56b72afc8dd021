"""Simulated atrial ectopy and sinus arrhythmia, which differ in the P wave more than in timing.

Each function edits one crop in place. `windows` is (2, beats, samples), with the margins.
"""

from collections.abc import Sequence

import numpy as np

from ....shared.training.augment import sample_log_uniform
from ...holter.labels import N, S
from ...holter.windows import RATE_HZ, SAMPLES_BEFORE
from .beat_augmentation import PADDED_LENGTH
from .sequences import MARGIN_SAMPLES

OFFSETS_MS = (np.arange(PADDED_LENGTH) - SAMPLES_BEFORE - MARGIN_SAMPLES) * 1000 / RATE_HZ
P_WAVE_TAPER = np.interp(OFFSETS_MS, [-290, -250, -80, -50], [0, 1, 1, 0])
BEAT_TAPER = np.interp(OFFSETS_MS, [-290, -250, 380, 460], [0, 1, 1, 0])
MIN_SINUS_RR_MS = 680  # at a higher rate, the dominant beat's window includes adjacent waves
MIN_RR_MS = 380
RUN_BEATS = (3, 30)


def simulate_atrial_ectopy(
    rng: np.random.Generator,
    windows: np.ndarray,
    dominant_beat: np.ndarray,
    classes: np.ndarray,
    rr_ms: np.ndarray,
    donor_beats: Sequence[np.ndarray],
) -> None:
    """Make isolated normal beats, or a run of them, premature with another P wave or none."""
    beat_count = len(classes)
    is_normal = classes == N
    if rng.random() < 0.5:
        run_length = int(sample_log_uniform(rng, *RUN_BEATS, 1)[0])
        offsets = np.arange(beat_count) - rng.integers(1, beat_count - run_length)
        is_ectopic = is_normal & (offsets >= 0) & (offsets < run_length)
        rr_ratio = rng.uniform(0.55, 0.87)
    else:
        is_ectopic = is_normal & np.roll(is_normal, 1) & (rng.random(beat_count) < 0.12)
        rr_ratio = rng.uniform(0.7, 0.9)
    premature_ms = np.nanmedian(rr_ms) * rr_ratio * rng.lognormal(0, 0.025, beat_count)
    is_returning = is_normal & np.roll(is_ectopic, 1)
    new_rr_ms = rr_ms * np.where(is_returning, rng.uniform(1, 1.18), 1)
    new_rr_ms[is_ectopic] = premature_ms[is_ectopic].clip(MIN_RR_MS)

    p_wave = _extract_p_wave(dominant_beat)
    if rng.random() < 0.6:  # a low atrial or junctional focus
        ectopic_wave = p_wave * rng.uniform(-1, 0.3, (2, 1)) * (rng.random() < 0.7)
    else:
        ectopic_wave = _extract_p_wave(donor_beats[int(rng.integers(len(donor_beats)))])
        ectopic_wave *= rng.choice([-1, 1], (2, 1))
    ectopic_wave = np.roll(ectopic_wave, rng.integers(-3, 6), 1)
    windows[:, is_ectopic] += (ectopic_wave - p_wave)[:, None]
    classes[is_ectopic] = S
    _replace_intervals(windows, dominant_beat, rr_ms, new_rr_ms)


def simulate_sinus_arrhythmia(
    rng: np.random.Generator,
    windows: np.ndarray,
    dominant_beat: np.ndarray,
    classes: np.ndarray,
    rr_ms: np.ndarray,
) -> None:
    """Modulate the intervals of normal beats by irregular breathing; their P waves stay."""
    beat_count = len(classes)
    phases = np.cumsum(2 * np.pi / rng.uniform(3.5, 9) * rng.lognormal(0, 0.35, beat_count))
    depths = rng.uniform(0.04, 0.2) * rng.lognormal(0, 0.25, beat_count)
    factors = np.exp(depths * (np.sin(phases) + 0.5))
    _replace_intervals(windows, dominant_beat, rr_ms, rr_ms * np.where(classes == N, factors, 1))


def _extract_p_wave(beat: np.ndarray) -> np.ndarray:
    """Return the P wave of `beat` (2, samples), less the line between its ends; zero elsewhere."""
    edges = np.flatnonzero(P_WAVE_TAPER == 1)[[0, -1]]
    baselines = [np.interp(OFFSETS_MS, OFFSETS_MS[edges], lead[edges]) for lead in beat]
    return (beat - baselines) * P_WAVE_TAPER


def _replace_intervals(
    windows: np.ndarray, dominant_beat: np.ndarray, rr_ms: np.ndarray, new_rr_ms: np.ndarray
) -> None:
    """Write `new_rr_ms` to `rr_ms`, and move the adjacent beats' waves within each window."""
    for lead_windows, beat in zip(windows, dominant_beat, strict=True):
        waves = (beat - np.median(beat)) * BEAT_TAPER
        for sign, intervals_ms in ((-1, rr_ms), (1, new_rr_ms)):
            lags_ms = np.nan_to_num(intervals_ms, nan=np.inf)[:, None]
            lead_windows += sign * np.interp(OFFSETS_MS + lags_ms, OFFSETS_MS, waves)
            lead_windows[:-1] += sign * np.interp(OFFSETS_MS - lags_ms[1:], OFFSETS_MS, waves)
    rr_ms[:] = new_rr_ms
