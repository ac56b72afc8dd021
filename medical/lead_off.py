"""Distinguish a lost electrode from asystole in a segment without beats.

When the heart stops, the background of the trace (baseline, noise floor, powerline interference)
stays as it was between the preceding beats. When an electrode comes off, it changes. All limits are
relative to that background and to the QRS amplitude, so the unit of the samples does not matter.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ..shared.recording import Recording
from ..shared.signal.filters import filter_band_pass, interpolate_missing

REFERENCE_S = 9  # the ECG before the last beat
MIN_DURATION_S = 2  # of the reference and of the segment; holds a beat at 30 bpm
WINDOW_S = 7
MAX_SEGMENT_S = 60
T_WAVE_S = 0.5  # after the last beat
JUMP_SEARCH_S = 3
BLOCK_S = 0.1
NOISE_BAND_HZ = 25  # lower edge; above P and T waves
MIN_POWERLINE_HZ = 15  # includes railway power and aliases of 50 and 60 Hz
MIN_CHANGE_RATIO = 3.0
MIN_JOINT_CHANGE_RATIO = 2.0  # of the noise, up or down, together with wander or bursts
MIN_WANDER_TO_NOISE = 5.0
MIN_BURST_BLOCKS = 4  # longer than a QRS complex
BURST_QUANTILE = 0.95
MIN_BURST_RATIO = 1.7
MIN_STEP_RATIO = 1.5  # of a jump to the steepest QRS slope
MAX_DITHER_LEVELS = 4
# As fractions of the peak-to-peak QRS amplitude:
MIN_JUMP = 0.25
MIN_WANDER = 0.12
MIN_JOINT_WANDER = 0.06
MIN_NOISE = 0.08
MIN_POWERLINE = 0.01
MAX_DITHER = 0.05


class _Noise(NamedTuple):
    floor: float  # the median peak-to-peak amplitude
    burst_ratio: float  # of the loudest part to the floor


def detect_lead_off(
    recording: Recording, lead_index: int, last_beat_s: float, end_s: float
) -> bool:
    """Return whether a lead's contact was lost between `last_beat_s` and `end_s`.

    A lead with under `MIN_DURATION_S` of signal before `last_beat_s` is never marked as lost.
    """
    rate_hz = recording.rate_hz
    start_s = max(last_beat_s - REFERENCE_S, recording.start_s)
    reference = recording.read(start_s, last_beat_s)[lead_index]
    reference = reference[np.isfinite(reference)]
    segment = recording.read(last_beat_s, min(end_s, last_beat_s + MAX_SEGMENT_S))[lead_index]
    if min(len(reference), len(segment)) < MIN_DURATION_S * rate_hz:
        return False
    segment = interpolate_missing(segment)
    blocks = _split_blocks(filter_band_pass(reference, rate_hz, 1.5), rate_hz, MIN_DURATION_S)
    qrs_amplitude = float(np.median(np.ptp(blocks, axis=1)))
    if _has_baseline_jump(reference, segment, rate_hz, qrs_amplitude):
        return True
    background = segment[round(T_WAVE_S * rate_hz) :]
    windows = np.array_split(background, math.ceil(len(background) / (WINDOW_S * rate_hz)))
    votes = [_has_changed(reference, window, rate_hz, qrs_amplitude) for window in windows]
    # Noise is intermittent, so a change at the onset needs less support from later windows.
    return sum(votes) >= len(votes) / (3 if votes[0] else 2)


def _has_baseline_jump(
    reference: np.ndarray, segment: np.ndarray, rate_hz: float, qrs_amplitude: float
) -> bool:
    """Return whether the baseline leaves its preceding range just after the last beat.

    A wide ectopic beat does so too, so within `T_WAVE_S` only a step steeper than any QRS counts.
    """
    onset = segment[: round(JUMP_SEARCH_S * rate_hz)]
    reference_blocks = _split_blocks(reference, rate_hz, MIN_DURATION_S)
    qrs_step = np.median(np.abs(np.diff(reference_blocks)).max(1))
    steps = np.abs(np.diff(onset, prepend=reference[-round(BLOCK_S * rate_hz) :]))
    levels = np.median(_split_blocks(onset, rate_hz, BLOCK_S), 1)
    if steps.max() < MIN_STEP_RATIO * qrs_step:
        levels = levels[round(T_WAVE_S / BLOCK_S) :]
        if np.abs(levels[2:] - levels[:-2]).max() < MIN_JUMP * qrs_amplitude:
            return False  # gradual, like wander
    low, high = np.percentile(_estimate_baseline(reference, rate_hz), [10, 90])
    margin = max(MIN_JUMP * qrs_amplitude, high - low)
    return bool(levels.max() > high + margin or levels.min() < low - margin)


def _has_changed(
    reference: np.ndarray, window: np.ndarray, rate_hz: float, qrs_amplitude: float
) -> bool:
    """Return whether `window` holds dither, or its background differs from `reference`."""
    tail = window[len(window) // 3 :]  # contact is lost up to one RR interval after the last beat
    if len(np.unique(tail)) <= MAX_DITHER_LEVELS and np.ptp(tail) < MAX_DITHER * qrs_amplitude:
        return True

    def has_risen(observed: ArrayLike, expected: ArrayLike, minimum: float) -> bool:
        limit = np.maximum(MIN_CHANGE_RATIO * np.asarray(expected), minimum * qrs_amplitude)
        return bool(np.greater(observed, limit).any())

    signals = (window, reference)
    spectrum, expected_spectrum = (_measure_spectrum(signal, rate_hz) for signal in signals)
    noise, expected_noise = (_measure_noise(signal, rate_hz) for signal in signals)
    wander, expected_wander = (np.ptp(_estimate_baseline(signal, rate_hz)) for signal in signals)
    floor_change = max(noise.floor / expected_noise.floor, expected_noise.floor / noise.floor)
    noise_change = floor_change * max(noise.burst_ratio / expected_noise.burst_ratio, 1)
    # A steady trace is never lead-off by its noise alone: muscle noise also stops in a syncope.
    wander_limit = min(MIN_JOINT_WANDER * qrs_amplitude, MIN_WANDER_TO_NOISE * noise.floor)
    is_unsteady = wander > wander_limit or noise.burst_ratio > MIN_BURST_RATIO
    return (
        has_risen(spectrum, expected_spectrum, MIN_POWERLINE)
        or has_risen(noise.floor, expected_noise.floor, MIN_NOISE)
        or has_risen(wander, expected_wander, MIN_WANDER)
        or bool(is_unsteady and noise_change > MIN_JOINT_CHANGE_RATIO)
    )


def _estimate_baseline(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the running median over 1 s, four times a second."""
    windows = sliding_window_view(samples, round(rate_hz))
    return np.median(windows[:: max(round(rate_hz / 4), 1)], 1)


def _measure_noise(samples: np.ndarray, rate_hz: float) -> _Noise:
    """Measure the noise above `NOISE_BAND_HZ`. A running minimum removes QRS and pacing spikes."""
    filtered = filter_band_pass(samples, rate_hz, NOISE_BAND_HZ, None)
    amplitudes = np.ptp(_split_blocks(filtered, rate_hz, BLOCK_S), axis=1).astype(float)
    envelope = np.sort(sliding_window_view(amplitudes, MIN_BURST_BLOCKS).min(1)) + 1e-30
    floor = envelope[len(envelope) // 2]
    return _Noise(floor, envelope[int(BURST_QUANTILE * len(envelope))] / floor)


def _measure_spectrum(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the median amplitude in each 1 Hz bin from `MIN_POWERLINE_HZ`."""
    blocks = _split_blocks(samples, rate_hz, 1)
    taper = np.hanning(blocks.shape[1])
    spectra = np.abs(np.fft.rfft((blocks - blocks.mean(1, keepdims=True)) * taper))
    return np.median(spectra[:, MIN_POWERLINE_HZ:], 0) * 2 / taper.sum()


def _split_blocks(samples: np.ndarray, rate_hz: float, block_s: float) -> np.ndarray:
    """Reshape to (blocks, samples), dropping the remainder."""
    block_size = max(int(block_s * rate_hz), 1)
    return samples[: len(samples) // block_size * block_size].reshape(-1, block_size)
