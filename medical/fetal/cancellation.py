"""Locate the maternal beats in abdominal leads, and subtract them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...shared.signal.beat_alignment import extract_windows
from ...shared.signal.filters import filter_band_pass

RATE_HZ = 500
BAND_HZ = (3.0, 100.0)
MATERNAL_BAND_HZ = (5.0, 20.0)  # the narrow fetal QRS has little energy here
QRS_HALF_WIDTH = round(0.06 * RATE_HZ)
REFRACTORY_SAMPLES = round(0.3 * RATE_HZ)
MIN_RELATIVE_AMPLITUDE = 0.45
MIN_UNSEEDED_AMPLITUDE = 0.75  # of a beat that the general detector did not find
SAMPLES_BEFORE = round(0.25 * RATE_HZ)
SAMPLES_AFTER = round(0.45 * RATE_HZ)
TAPER_SAMPLES = round(0.02 * RATE_HZ)
MIN_BEATS = 5
BEATS_PER_COMPONENT = 20  # with fewer, a principal component would absorb fetal beats
MAX_COMPONENTS = 2
# Breathing changes every beat. A component that loads on a few beats is a fetal complex.
MAX_LOADING_KURTOSIS = 4.0


def detect_maternal_beats(samples: np.ndarray, seed_indices: np.ndarray) -> np.ndarray:
    """Return the sample indices of the maternal QRS complexes in (leads, samples).

    The general QRS detector's beats, `seed_indices`, may include fetal ones. Those with the most
    low-frequency energy give a template, whose matched filter then finds all maternal beats.
    """
    if len(seed_indices) < MIN_BEATS:
        return np.empty(0, int)
    band = filter_band_pass(samples, RATE_HZ, *MATERNAL_BAND_HZ)
    band /= np.percentile(np.abs(band), 75, axis=1, keepdims=True) + 1e-12
    padded = np.pad(band, [(0, 0), (QRS_HALF_WIDTH, QRS_HALF_WIDTH)])
    indices = seed_indices
    for min_energy_percentile in (60, 0):
        beats = extract_windows(padded, indices, 2 * QRS_HALF_WIDTH + 1)
        energies = np.square(beats).sum((0, 2))
        template = np.median(
            beats[:, energies >= np.percentile(energies, min_energy_percentile)], 1
        )
        response = _correlate_leads(padded, template) / (np.square(template).sum() + 1e-12)
        indices = _find_peaks(response, MIN_RELATIVE_AMPLITUDE)
        seed_distances = np.abs(indices[:, None] - seed_indices).min(1)
        is_seeded = seed_distances <= QRS_HALF_WIDTH
        indices = indices[is_seeded | (response[indices] > MIN_UNSEEDED_AMPLITUDE)]
        if len(indices) < MIN_BEATS:
            return np.empty(0, int)
    return _align_beats(samples, indices)


def estimate_maternal_ecg(samples: np.ndarray, beat_indices: np.ndarray) -> np.ndarray:
    """Fit each maternal beat of each lead, and return their sum with the shape of `samples`.

    A beat is a mix of the median beat, its derivative (for sub-sample shifts), and the principal
    components of the beats' deviations (for breathing).
    """
    length = SAMPLES_BEFORE + SAMPLES_AFTER
    padded = np.pad(samples, [(0, 0), (SAMPLES_BEFORE, SAMPLES_AFTER)])
    weights = _build_beat_weights(beat_indices)
    positions = beat_indices[:, None] + np.arange(length)
    component_count = min(len(beat_indices) // BEATS_PER_COMPONENT, MAX_COMPONENTS)
    estimate = np.zeros_like(padded)
    for lead, beats in zip(estimate, extract_windows(padded, beat_indices, length), strict=True):
        template = np.median(beats, 0)
        basis = np.linalg.qr(np.column_stack([template, np.gradient(template)]))[0]
        fitted = beats @ basis @ basis.T
        deviations = (beats - fitted) * weights
        # Normalised rows keep one artefact from becoming a component.
        rows = deviations / (np.linalg.norm(deviations, axis=1, keepdims=True) + 1e-12)
        loadings = np.linalg.eigh(rows @ rows.T)[1][:, len(rows) - component_count :]
        is_shared = len(rows) * (loadings**4).sum(0) <= MAX_LOADING_KURTOSIS
        components = np.linalg.qr(rows.T @ loadings[:, is_shared])[0]
        fitted += deviations @ components @ components.T
        lead += np.bincount(positions.ravel(), (fitted * weights).ravel(), len(lead))
    return estimate[:, SAMPLES_BEFORE:-SAMPLES_AFTER]


def _build_beat_weights(beat_indices: np.ndarray) -> np.ndarray:
    """Build (beats, samples) windows that cross-fade where neighbouring beats overlap."""
    boundaries = np.diff(beat_indices) * SAMPLES_AFTER / (SAMPLES_BEFORE + SAMPLES_AFTER)
    max_before = SAMPLES_BEFORE - TAPER_SAMPLES / 2
    max_after = SAMPLES_AFTER - TAPER_SAMPLES / 2
    before = np.minimum(np.append(max_before, np.diff(beat_indices) - boundaries), max_before)
    after = np.minimum(np.append(boundaries, max_after), max_after)
    offsets = np.arange(-SAMPLES_BEFORE, SAMPLES_AFTER)
    margins = np.minimum(offsets + before[:, None], after[:, None] - offsets)
    return (margins / TAPER_SAMPLES + 0.5).clip(0, 1).astype(np.float32)


def _align_beats(samples: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Move each beat to the best match of the broadband template, centred on its peak energy."""
    padded = np.pad(samples, [(0, 0), (QRS_HALF_WIDTH, QRS_HALF_WIDTH)])
    template = np.median(extract_windows(padded, indices, 2 * QRS_HALF_WIDTH + 1), 1)
    max_shift = QRS_HALF_WIDTH // 4
    response = np.pad(_correlate_leads(padded, template), max_shift, constant_values=-np.inf)
    shifts = extract_windows(response, indices, 2 * max_shift + 1).argmax(1) - max_shift
    peak_offset = np.square(template).sum(0).argmax() - QRS_HALF_WIDTH
    return np.unique((indices + shifts + peak_offset).clip(0, samples.shape[1] - 1))


def _correlate_leads(padded: np.ndarray, template: np.ndarray) -> np.ndarray:
    return np.sum([np.correlate(*pair) for pair in zip(padded, template, strict=True)], 0)


def _find_peaks(response: np.ndarray, min_value: float) -> np.ndarray:
    """Find the local maxima above `min_value` that are the highest within the refractory time."""
    is_peak = (response[1:-1] > response[:-2]) & (response[1:-1] >= response[2:])
    candidates = 1 + np.flatnonzero(is_peak & (response[1:-1] > min_value))
    windows = sliding_window_view(np.pad(response, REFRACTORY_SAMPLES), 2 * REFRACTORY_SAMPLES + 1)
    return candidates[response[candidates] >= windows[candidates].max(1, initial=0)]
