"""The median beat of a window: the interquartile mean of its aligned dominant beats."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..recording import Recording
from .artifacts import find_artifacts
from .beat_alignment import compute_centroid, extract_windows
from .filters import filter_band_pass

RATE_HZ = 200
LOW_CUTOFF_HZ = 0.35  # zero-phase, so the ST segment keeps its level
HIGH_CUTOFF_HZ = 40.0  # within the bandwidth of a recording at 100 Hz

# In samples, relative to the QRS center:
SAMPLES_BEFORE = 112
SAMPLES_AFTER = 160
QRS_HALF_WIDTH = 20  # the part that is compared between beats
MAX_SHIFT = 10
BEAT_TIMES_S = np.arange(-SAMPLES_BEFORE, SAMPLES_AFTER) / RATE_HZ
MIN_DOMINANT_CORRELATION = 0.85


@dataclass(frozen=True, eq=False, kw_only=True)
class MedianBeat:
    samples: np.ndarray  # (leads, BEAT_TIMES_S); NaN where no beat has the lead
    beats: np.ndarray  # (leads, dominant beats, BEAT_TIMES_S)
    times_s: np.ndarray  # of every beat after alignment, from the start of the window
    correlations: np.ndarray  # of every beat's QRS complex with the dominant one
    is_dominant: np.ndarray  # which beats were averaged


def read_filtered_samples(recording: Recording, start_s: float, end_s: float) -> np.ndarray:
    """Read band-passed (leads, samples) at `RATE_HZ`, NaN where missing, flat or clipped."""
    segment = recording.crop(start_s - 1, end_s + 1).load()
    samples = segment.resampled(RATE_HZ, start_s, end_s)
    lead_artifacts = find_artifacts(segment.read(), segment.rate_hz, segment.start_s)
    for resampled_lead, artifacts in zip(samples, lead_artifacts, strict=True):
        for artifact in artifacts:
            edges = (np.array([artifact.start_s, artifact.end_s]) - start_s) * RATE_HZ
            resampled_lead[slice(*edges.round().clip(0).astype(int))] = np.nan
    return filter_band_pass(samples, RATE_HZ, LOW_CUTOFF_HZ, HIGH_CUTOFF_HZ)


def get_beat_slice(start_s: float, end_s: float) -> slice:
    """Return the samples of a median beat between two times relative to the QRS center."""
    return slice(SAMPLES_BEFORE + round(start_s * RATE_HZ), SAMPLES_BEFORE + round(end_s * RATE_HZ))


def compute_median_beat(samples: np.ndarray, beat_times_s: np.ndarray) -> MedianBeat:
    """Compute the median beat of (leads, samples). `beat_times_s` count from the first sample."""
    margin = SAMPLES_AFTER + 2 * QRS_HALF_WIDTH
    padded = np.full((len(samples), samples.shape[1] + 2 * margin), np.nan, np.float32)
    padded[:, margin:-margin] = samples
    detected_positions = np.round(beat_times_s * RATE_HZ).astype(int) + margin
    positions, correlations = _align_beats(padded, detected_positions)
    third_highest = np.sort(correlations)[-min(3, len(correlations))]
    is_dominant = correlations >= min(MIN_DOMINANT_CORRELATION, 0.9 * third_highest)

    beats = extract_windows(padded, positions[is_dominant] - SAMPLES_BEFORE, len(BEAT_TIMES_S))
    core = beats[..., get_beat_slice(-0.2, 0.36)]
    is_finite = np.isfinite(core)
    with np.errstate(invalid="ignore"):
        means = np.where(is_finite, core, 0).sum(-1) / is_finite.sum(-1, np.float32)
    beats = beats - means[..., None]
    return MedianBeat(
        samples=_compute_interquartile_mean(beats),
        beats=beats,
        times_s=(positions - margin) / RATE_HZ,
        correlations=correlations,
        is_dominant=is_dominant,
    )


def correct_baseline(samples: np.ndarray) -> np.ndarray:
    """Subtract the isoelectric level: the flattest 20 ms before the median beat's QRS complex."""
    segment = samples[:, get_beat_slice(-0.13, -0.03)]
    variation = np.nansum(np.abs(np.diff(segment)), 0)
    # Of equally flat positions, prefer the later one, which is the PR segment.
    cost = np.convolve(variation, np.ones(4), "valid") * np.linspace(1.5, 1, len(variation) - 3)
    start = int(cost.argmin())
    return samples - segment[:, start : start + 5].mean(1, keepdims=True)


def _align_beats(samples: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the center of each QRS complex, and its correlation with the dominant one."""
    filled = np.nan_to_num(samples)
    slopes = filled[:, 4:] - filled[:, :-4]
    slopes /= np.abs(slopes).mean(1, keepdims=True) + 1e-9  # so that a noisy lead weighs little
    shifts = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
    windows = sliding_window_view(np.ascontiguousarray(slopes.T), 2 * QRS_HALF_WIDTH, 0)[..., ::2]
    shapes = windows[positions[:, None] + shifts - QRS_HALF_WIDTH - 2]  # (beats, shifts, leads, n)
    is_missing = np.isnan(samples[:, positions])
    # Impute a partly missing lead, so that its absence makes no beat an outlier.
    for lead in np.flatnonzero(is_missing.any(1) & ~is_missing.all(1)):
        shapes[is_missing[lead], :, lead] = shapes[~is_missing[lead], :, lead].mean(0)
    vectors = shapes.reshape(len(positions), len(shifts), -1)
    vectors = vectors / (np.sqrt(np.einsum("bsn,bsn->bs", vectors, vectors))[..., None] + 1e-9)

    # Premature beats weigh less, so that in bigeminy the conducted beat is dominant.
    intervals = np.diff(positions)
    median_interval = np.median(intervals) if len(intervals) else 1.0
    weights = np.minimum(np.append(median_interval, intervals) / median_interval, 1.3) ** 2
    similarity = (vectors @ vectors[:, MAX_SHIFT].T).max(1)
    medoid = int((weights @ similarity.clip(0) ** 4).argmax())
    scores = vectors @ vectors[medoid, MAX_SHIFT]
    members = np.flatnonzero(scores.max(1) >= min(MIN_DOMINANT_CORRELATION, scores.max()))
    template = vectors[members, scores.argmax(1)[members]].mean(0)
    scores = vectors @ (template / (np.linalg.norm(template) + 1e-9))

    energy = np.square(template.reshape(len(samples), -1)).sum(0) + 1e-12
    center = round(compute_centroid(np.arange(-QRS_HALF_WIDTH, QRS_HALF_WIDTH, 2), energy))
    return positions + shifts[scores.argmax(1)] + center, scores.max(1)


def _compute_interquartile_mean(beats: np.ndarray) -> np.ndarray:
    """Average the middle half of the finite values over beats: robust, smoother than a median."""
    ordered = np.sort(beats.transpose(0, 2, 1).copy())  # NaN sorts last
    finite_counts = np.isfinite(ordered).sum(-1, np.int32, keepdims=True)
    trim_counts = (finite_counts + 1) // 4
    ranks = np.arange(beats.shape[1], dtype=np.int32)
    is_kept = (ranks >= trim_counts) & (ranks < finite_counts - trim_counts)
    kept_counts = (finite_counts - 2 * trim_counts)[..., 0].astype(np.float32)
    with np.errstate(invalid="ignore"):
        return np.where(is_kept, ordered, 0).sum(-1) / kept_counts
