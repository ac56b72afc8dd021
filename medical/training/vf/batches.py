"""Augmented training batches for the VF networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly
from scipy.stats import zscore

from ....shared.training.augment import (
    RecordedNoise,
    interpolate_samples,
    randomize_polarity,
    sample_log_uniform,
)
from ...periodicity import estimate_periodicity
from ...vf_classifier import BEATS, CLASS_COUNT, NOISE, RATE_HZ, VF, VT, WINDOW_S, normalize_windows
from .examples import SOURCE_RATE_HZ, VfTrainingSignal, WindowSource
from .synthesis import generate_noise, generate_slow_artifact, generate_tones, simulate_vf

CONCATENATED_STRIPS_WEIGHT = 8  # relative to a single record with as many windows
MAX_VT_BPM = 190  # a faster or irregular rhythm may count as VF or as VT
MIN_VT_CORRELATION = 0.6
CROSS_FADE_S = 0.1
OFFSETS_S = np.arange(WINDOW_S * SOURCE_RATE_HZ) / SOURCE_RATE_HZ - WINDOW_S / 2


class _SourceQuota(NamedTuple):
    window_count: int  # per batch
    correct_classes: tuple[int, ...]
    speed_range: tuple[float, float] = (1, 1)


SOURCE_QUOTAS = {
    WindowSource.VF: _SourceQuota(22, (VF,), (0.85, 1.4)),
    WindowSource.SLOWED_VF: _SourceQuota(8, (VF, VT), (0.45, 0.75)),
    WindowSource.SIMULATED_VF: _SourceQuota(4, (VF,)),
    WindowSource.VT: _SourceQuota(22, (VF, VT), (0.45, 1.25)),
    WindowSource.REPEATED_PVC: _SourceQuota(6, (VT,), (0.5, 0.85)),
    WindowSource.REPEATED_BEAT: _SourceQuota(4, (BEATS,), (0.9, 1.25)),
    WindowSource.BEATS: _SourceQuota(9, (BEATS,), (0.7, 1.5)),
    WindowSource.VFDB_BEATS: _SourceQuota(12, (BEATS,), (0.55, 1.5)),
    WindowSource.WIDE_BEATS: _SourceQuota(12, (BEATS,), (0.85, 1.45)),
    WindowSource.SHORT_RUN: _SourceQuota(6, (BEATS,), (0.8, 1.25)),
    WindowSource.SPLICED_SHORT_RUN: _SourceQuota(6, (BEATS,), (0.85, 1.3)),
    WindowSource.SPLICED_LONG_RUN: _SourceQuota(3, (VF, VT), (0.85, 1.3)),
    WindowSource.ASYSTOLE: _SourceQuota(3, (BEATS, NOISE), (0.7, 1.4)),
    WindowSource.AMBIGUOUS: _SourceQuota(6, (BEATS, NOISE), (0.7, 1.4)),
    WindowSource.NOISE: _SourceQuota(14, (NOISE,)),
    WindowSource.TONES: _SourceQuota(4, (NOISE,)),
}


class VfBatchSampler:
    """Sample a fixed number of single-lead windows from each source."""

    def __init__(self, rng: np.random.Generator, signals: Sequence[VfTrainingSignal]) -> None:
        self.rng = rng
        self.noise = RecordedNoise(RATE_HZ)
        self.leads = np.concatenate([signal.samples for signal in signals], 1)
        pools: dict[WindowSource, list[np.ndarray]] = {}
        offset = 0
        for signal in signals:
            signal_weight = 1 if signal.record_name else CONCATENATED_STRIPS_WEIGHT
            for source, centers in signal.center_indices.items():
                if len(centers):
                    weight = len(centers) ** 0.4 * signal_weight  # long episodes must not dominate
                    sampled_centers = offset + rng.choice(centers, int(200 * weight))
                    pools.setdefault(source, []).append(sampled_centers)
            offset += signal.samples.shape[1]
        self.pools = {source: np.concatenate(centers) for source, centers in pools.items()}
        # The few records of a short training run have no asystole.
        self.pools.setdefault(WindowSource.ASYSTOLE, self.pools[WindowSource.AMBIGUOUS])
        self.correct_class_mask = np.concatenate(
            [
                np.tile(np.isin(range(CLASS_COUNT), quota.correct_classes), (quota.window_count, 1))
                for quota in SOURCE_QUOTAS.values()
            ]
        )

    def sample_batch(self) -> tuple[np.ndarray, np.ndarray]:
        """Return windows (batch, 1, samples), and a mask of correct classes (batch, classes)."""
        groups = [self._sample_windows(*item) for item in SOURCE_QUOTAS.items()]
        windows = normalize_windows(np.concatenate(groups).astype(np.float32))
        correct_class_mask = self.correct_class_mask.copy()
        either_rows = np.flatnonzero(correct_class_mask[:, VF] & correct_class_mask[:, VT])
        periods_s, correlations = estimate_periodicity(windows[either_rows], RATE_HZ)
        is_vt = (periods_s > 60 / MAX_VT_BPM) & (correlations > MIN_VT_CORRELATION)
        correct_class_mask[either_rows[is_vt], VF] = False
        return normalize_windows(self._add_artifacts(windows))[:, None], correct_class_mask

    def _add_artifacts(self, windows: np.ndarray) -> np.ndarray:
        rng = self.rng
        # Tremor or running: an oscillation through which the QRS complexes still show.
        is_impulsive = (windows**4).mean(1) > 7
        rows = np.flatnonzero(
            self.correct_class_mask[:, BEATS] & is_impulsive & (rng.random(len(windows)) < 0.15)
        )
        gains = rng.uniform(0.4, 1.5, (len(rows), 1))
        windows[rows] += gains * simulate_vf(rng, len(rows), min_frequency_hz=1.5)
        windows = self.noise.add_noise(rng, randomize_polarity(rng, windows), 0.9, 0.25)
        rows = np.flatnonzero(rng.random(len(windows)) < 0.35)
        gains = sample_log_uniform(rng, 0.7, 7, len(rows))[:, None]
        windows[rows] += gains * generate_slow_artifact(rng, self.noise, len(rows))
        rows = np.flatnonzero(rng.random(len(windows)) < 0.08)
        stds = windows[rows].std(1, keepdims=True)
        windows[rows] = windows[rows].clip(-1.5 * stds, rng.uniform(1, 3) * stds)
        return windows

    def _sample_windows(self, source: WindowSource, quota: _SourceQuota) -> np.ndarray:
        rng = self.rng
        count = quota.window_count
        speeds = sample_log_uniform(rng, *quota.speed_range, count)[:, None]
        match source:
            case WindowSource.SIMULATED_VF:
                return simulate_vf(rng, count)
            case WindowSource.NOISE:
                return generate_noise(rng, self.noise, count)
            case WindowSource.TONES:
                return generate_tones(rng, count)
            case WindowSource.REPEATED_PVC | WindowSource.REPEATED_BEAT:
                windows = self._sample_repeated_beats(source, speeds)
            case WindowSource.VF | WindowSource.SLOWED_VF:
                directions = rng.choice([-1, 1, 1], (count, 1))  # time reversal
                windows = self._sample_recorded(source, directions * speeds * OFFSETS_S)
            case WindowSource.SPLICED_SHORT_RUN:
                windows = self._sample_spliced(speeds, rng.uniform(0.15, 0.45, (count, 1)))
            case WindowSource.SPLICED_LONG_RUN:
                windows = self._sample_spliced(speeds, rng.uniform(0.8, 0.95, (count, 1)))
            case _:
                windows = self._sample_recorded(source, speeds * OFFSETS_S)
        return resample_poly(windows, RATE_HZ, SOURCE_RATE_HZ, axis=1, padtype="edge")

    def _sample_repeated_beats(self, source: WindowSource, speeds: np.ndarray) -> np.ndarray:
        """Repeat one beat per row at 80 to 180 bpm, cross-fading each cycle with the next."""
        rng = self.rng
        count = len(speeds)
        periods_s = 60 / sample_log_uniform(rng, 80, 180, count)[:, None]
        jitter = 0.05 * np.sin(rng.uniform(0, 3, (count, 1)) * OFFSETS_S)
        phases = (OFFSETS_S / periods_s + rng.random((count, 1)) + jitter) % 1
        offsets_s = np.hstack([phases, phases - 1]) * periods_s * speeds
        current, following = np.hsplit(self._sample_recorded(source, offsets_s), 2)
        following_weight = ((phases - 0.55) / 0.3).clip(0, 1)
        return current + following_weight * (following - current)

    def _sample_spliced(self, speeds: np.ndarray, run_fractions: np.ndarray) -> np.ndarray:
        """Replace run_fractions of each row of beats with VF or VT, in one or two runs."""
        rng = self.rng
        count = len(speeds)
        run_source = WindowSource.VF if rng.random() < 0.6 else WindowSource.VT
        beat_source = WindowSource.VFDB_BEATS if rng.random() < 0.5 else WindowSource.WIDE_BEATS
        beats, runs = (
            zscore(self._sample_recorded(source, speeds * OFFSETS_S), 1)
            for source in (beat_source, run_source)
        )
        periods_s = WINDOW_S / rng.integers(1, 3, (count, 1))
        center_distances = np.abs((OFFSETS_S / periods_s + rng.random((count, 1))) % 1 - 0.5)
        margins_s = (run_fractions / 2 - center_distances) * periods_s
        run_weights = (0.5 + margins_s / CROSS_FADE_S).clip(0, 1)
        gains = sample_log_uniform(rng, 0.8, 3, count)[:, None]
        return np.nan_to_num(beats + run_weights * (gains * runs - beats))

    def _sample_recorded(self, source: WindowSource, offsets_s: np.ndarray) -> np.ndarray:
        """Sample one lead, or a linear combination of both, at offsets_s from random centres."""
        rng = self.rng
        pool = self.pools[source]
        count = len(offsets_s)
        positions = pool[rng.integers(len(pool), size=count), None] + offsets_s * SOURCE_RATE_HZ
        first_lead, second_lead = (interpolate_samples(lead, positions) for lead in self.leads)
        single_lead_angles = rng.integers(2, size=count) / 2  # in units of π
        is_single_lead = rng.random(count) < 0.7
        angles = np.pi * np.where(is_single_lead, single_lead_angles, rng.random(count))[:, None]
        return np.cos(angles) * first_lead + np.sin(angles) * second_lead
