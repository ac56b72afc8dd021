"""Neural pulse detector for the photoplethysmogram (PPG). It times each systolic upstroke."""

import numpy as np

from ..recording import Recording
from ..spans import Span
from .artifacts import MIN_FLAT_S, find_artifacts
from .qrs_detector import FRAME_HZ, Detector, normalise_slopes

RATE_HZ = FRAME_HZ  # the rate of the slowest wearables, so that all devices give the same input
SCALE_RANK = 6  # lower peaks than for an ECG, because motion artifacts last several seconds
MAX_REFINEMENT_FRAMES = 0.6
MAX_POLARITY_SLOPE = 1.5  # limits the weight of motion artifacts in the choice of polarity


def build_pulse_inputs(slopes: np.ndarray) -> np.ndarray:
    """Normalise (rows, samples) first differences, and invert the rows that need it.

    Optical sensors report either blood volume or its inverse, light intensity. Volume rises faster
    than it falls, so its slopes have a positive skewness.
    """
    inputs = normalise_slopes(slopes, RATE_HZ, SCALE_RANK)
    centred = (inputs - inputs.mean(1, keepdims=True)).clip(-MAX_POLARITY_SLOPE, MAX_POLARITY_SLOPE)
    is_inverted = (centred * centred * centred).sum(1, keepdims=True) < 0
    return np.where(is_inverted, -inputs, inputs)


def _find_pulse_artifacts(channels: np.ndarray, rate_hz: float, start_s: float) -> list[list[Span]]:
    """Find each channel's artifacts. A briefly clipped peak or trough keeps its upstroke."""
    return [
        [span for span in artifacts if span.kind == "missing" or span.duration_s >= MIN_FLAT_S]
        for artifacts in find_artifacts(channels, rate_hz, start_s)
    ]


def _resample_centred(chunk: Recording, start_s: float, end_s: float) -> np.ndarray:
    """Resample without the offset of raw counts, which would make the filter ring at the edges."""
    samples = chunk.read()
    is_present = ~np.isnan(samples)
    sums = samples.sum(1, float, keepdims=True, where=is_present)
    means = (sums / is_present.sum(1, keepdims=True).clip(1)).astype(np.float32)
    centred = Recording.from_samples(
        samples - means, chunk.rate_hz, chunk.leads, start_s=chunk.start_s
    )
    return centred.resampled(RATE_HZ, start_s, end_s)


def _refine_upstrokes(frames: np.ndarray, slopes: np.ndarray, _evidence: np.ndarray) -> np.ndarray:
    """Move each frame position to the interpolated slope maximum, if one lies close to it."""
    # A first difference is centred half a frame before its index.
    candidates = (np.ceil(frames).astype(int)[:, None] + [0, 1]).clip(1, len(slopes) - 2)
    peaks = np.take_along_axis(candidates, slopes[candidates].argmax(1)[:, None], 1)[:, 0]
    peaks -= (peaks > 1) & (slopes[peaks - 1] > slopes[peaks])
    before, peak, after = slopes[peaks + np.arange(-1, 2)[:, None]]
    refined = peaks - 0.5 + (after - before) / (2 * (2 * peak - before - after).clip(1e-6))
    return np.where(np.abs(refined - frames) <= MAX_REFINEMENT_FRAMES, refined, frames)


PULSE_DETECTOR = Detector(
    "pulses",
    RATE_HZ,
    _find_pulse_artifacts,
    _resample_centred,
    build_pulse_inputs,
    _refine_upstrokes,
)
