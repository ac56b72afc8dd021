"""Run the `vf` model: classify 5 s windows as VF, ventricular tachycardia (VT), beats or noise."""

from functools import cache

import numpy as np

from ..shared.models.loader import load_model
from ..shared.recording import Recording
from ..shared.signal.filters import interpolate_missing

RATE_HZ = 64
WINDOW_S = 5
WINDOW_SAMPLES = WINDOW_S * RATE_HZ
CLASS_COUNT = 4
VF, BEATS, NOISE, VT = range(CLASS_COUNT)
BASELINE_WANDER_HZ = 0.9
MAX_MISSING_FRACTION = 0.25
MAX_RESAMPLING_RIPPLE = 0.01  # peak to peak, relative to the value of a constant lead
MAX_SLOPE_VARIATION = 4  # total variation of a resampled staircase, relative to its range
MAX_READ_S = 300
BATCH_WINDOWS = 128


def classify_windows(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """Predict (windows, classes) for the 5 s before each of the sorted `ends_s`, over all leads.

    Only resampling reads past a window's end, by at most 0.5 s.
    """
    batches = np.split(ends_s, range(BATCH_WINDOWS, len(ends_s), BATCH_WINDOWS))
    return np.concatenate([_predict_windows(read_windows(recording, batch)) for batch in batches])


def read_windows(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """Read (leads, windows, samples) before the sorted `ends_s`. An unusable lead is zero."""
    starts_new_read = (np.diff(ends_s) > 4 * WINDOW_S) | (np.diff(ends_s // MAX_READ_S) > 0)
    groups = []
    for group_s in np.split(ends_s, np.flatnonzero(starts_new_read) + 1):
        samples = recording.resampled(RATE_HZ, group_s[0] - WINDOW_S, group_s[-1])
        starts = np.round((group_s - group_s[0]) * RATE_HZ).astype(int)
        groups.append(samples.take(starts[:, None] + np.arange(WINDOW_SAMPLES), 1, mode="clip"))
    windows = np.concatenate(groups, 1)
    windows[_is_monotonic(recording, windows, ends_s)] = 0
    is_finite = np.isfinite(windows)
    missing_fractions = 1 - is_finite.mean(2)
    is_missing = missing_fractions > MAX_MISSING_FRACTION
    windows[is_missing] = 0
    for index in zip(*np.nonzero((missing_fractions > 0) & ~is_missing), strict=True):
        windows[index] = interpolate_missing(np.where(is_finite[index], windows[index], np.nan))
    return windows


def normalize_windows(rows: np.ndarray) -> np.ndarray:
    """Remove baseline wander from (windows, samples) and scale to unit RMS, or zero if flat."""
    detrended = _remove_baseline_wander(rows)
    rms = np.sqrt(np.square(detrended).mean(1, keepdims=True))
    is_flat = rms <= 1e-6 * np.abs(rows[:, :1])  # rounding errors of resampling
    return detrended / np.where(is_flat, np.inf, rms)


def _remove_baseline_wander(windows: np.ndarray) -> np.ndarray:
    """Remove the frequencies under `BASELINE_WANDER_HZ` from (..., samples)."""
    basis = _build_baseline_basis()
    shifted = windows - windows[..., :1]
    return shifted - shifted @ basis.T @ basis


def _predict_windows(windows: np.ndarray) -> np.ndarray:
    """Predict (windows, classes) for (leads, windows, samples)."""
    rows = normalize_windows(windows.reshape(-1, WINDOW_SAMPLES))
    has_signal = rows.any(1)
    probabilities = np.tile(np.eye(CLASS_COUNT)[NOISE], (len(rows), 1))
    if has_signal.any():
        model = load_model("vf")
        outputs = model.average_folds(model.run(rows[has_signal, None])[0])
        probabilities[has_signal, : outputs.shape[1]] = outputs  # a model of 0.1.0 lacks VT
    return _fuse_leads(probabilities.reshape(len(windows), -1, CLASS_COUNT))


def _is_monotonic(recording: Recording, windows: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Return which of (leads, windows, samples) were constant or monotonic before resampling.

    Resampling turns a constant into a periodic ripple, and detrending turns a quantised slope into
    a sawtooth. The network would classify either as a rhythm.
    """
    ranges = np.ptp(windows, axis=2)
    is_monotonic = ranges < MAX_RESAMPLING_RIPPLE * np.abs(windows[..., 0])
    is_monotonic |= np.abs(np.diff(windows)).sum(2) < MAX_SLOPE_VARIATION * ranges
    for index in np.flatnonzero(is_monotonic.any(0)):
        steps = np.diff(recording.read(ends_s[index] - WINDOW_S, ends_s[index]))
        is_monotonic[:, index] &= ~((steps > 0).any(1) & (steps < 0).any(1))
    return is_monotonic


def _fuse_leads(probabilities: np.ndarray) -> np.ndarray:
    """Reduce (leads, windows, classes) to (windows, classes). A flat or noisy lead abstains."""
    noise_probabilities = probabilities[..., NOISE].min(0)
    votes = probabilities.sum(0)
    votes[:, NOISE] = 0
    votes *= ((1 - noise_probabilities) / (votes.sum(1) + 1e-9))[:, None]
    votes[:, NOISE] = noise_probabilities
    return votes


@cache
def _build_baseline_basis() -> np.ndarray:
    """Return orthonormal rows that span the low-frequency cosines and a linear trend."""
    phase = np.pi * (np.arange(WINDOW_SAMPLES) + 0.5) / WINDOW_SAMPLES
    cosines = [np.cos(order * phase) for order in range(round(2 * BASELINE_WANDER_HZ * WINDOW_S))]
    return np.linalg.qr(np.transpose([*cosines, phase]))[0].T.astype(np.float32)
