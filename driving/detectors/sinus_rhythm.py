"""Rule out atrial fibrillation (AF) where the RR intervals alone suggest it.

Fast, deep breathing can change a young driver's RR intervals by 20% from beat to beat, which the AF
model takes for AF. Such a rhythm has P waves, and its intervals oscillate smoothly.
"""

from functools import cache

import numpy as np

from ...shared.recording import Recording
from ...shared.signal.beat_alignment import extract_windows
from ..streaming.time_grid import compute_finite_mean

P_WAVE_SPAN_S = (-0.26, -0.07)  # relative to the R peak
BIN_COUNT = 12  # averaging within bins removes most muscle noise and powerline interference
MIN_RR_MS = 600  # after a shorter interval, the span holds the previous T wave
MIN_BEAT_COUNT = 8
MIN_P_WAVE_CONSISTENCY = 0.8

OSCILLATION_INTERVALS = 64
MIN_DIFFERENCE_PAIRS = 32
# Of successive differences of log RR intervals. Independent intervals, as in AF, give -0.5.
MIN_OSCILLATION_AUTOCORRELATION = -0.15


def detect_oscillation(
    beat_times_s: np.ndarray, rr_ms: np.ndarray, ends_s: np.ndarray
) -> np.ndarray:
    """Check for each of `ends_s` whether the preceding RR intervals rise and fall gradually."""
    padded_rr_ms = np.concatenate([np.full(OSCILLATION_INTERVALS, np.nan), rr_ms])
    recent_ms = extract_windows(
        padded_rr_ms, beat_times_s.searchsorted(ends_s), OSCILLATION_INTERVALS
    )
    differences = np.diff(np.log(recent_ms))
    products = differences[:, 1:] * differences[:, :-1]
    min_covariance = MIN_OSCILLATION_AUTOCORRELATION * compute_finite_mean(differences**2)
    has_enough_pairs = np.isfinite(products).sum(1) >= MIN_DIFFERENCE_PAIRS
    return has_enough_pairs & (compute_finite_mean(products) > min_covariance)


def has_p_waves(recording: Recording, beat_times_s: np.ndarray, rr_ms: np.ndarray) -> bool:
    """Check whether, in any lead, most beats' P wave spans correlate with the other beats' mean.

    Fibrillatory waves are not synchronous with the QRS complex, so their correlation is near 0.
    """
    length = round((P_WAVE_SPAN_S[1] - P_WAVE_SPAN_S[0]) * recording.rate_hz)
    starts_s = beat_times_s[rr_ms >= MIN_RR_MS] + P_WAVE_SPAN_S[0]
    if len(starts_s) < MIN_BEAT_COUNT or length < BIN_COUNT:
        return False
    starts = np.round((starts_s - recording.start_s) * recording.rate_hz).astype(int)
    windows = np.nan_to_num(extract_windows(recording.read(), starts, length))
    shapes = _normalize(windows @ _build_projection(length))
    templates = _normalize(shapes.sum(1, keepdims=True) - shapes)
    return bool(np.median((shapes * templates).sum(-1), 1).max() >= MIN_P_WAVE_CONSISTENCY)


@cache
def _build_projection(length: int) -> np.ndarray:
    """Build the matrix that averages `length` samples within bins, and detrends the bins."""
    bins = np.column_stack([part.mean(1) for part in np.array_split(np.eye(length), BIN_COUNT, 1)])
    # A P wave is a local deflection. A quadratic removes the baseline and the tail of a T wave.
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, BIN_COUNT), 3))
    return bins - bins @ basis @ basis.T


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
