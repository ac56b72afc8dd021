"""Zero-phase filters in numpy, because importing scipy.signal takes longer than most commands."""

from functools import lru_cache

import numpy as np

from ..spans import find_runs

POWERLINE_HZ = (50.0, 60.0)
MAX_CACHED_FILTERS = 8


def interpolate_missing(lead: np.ndarray) -> np.ndarray:
    """Copy one lead, and fill its NaN samples by linear interpolation. All NaN gives zeros."""
    is_missing = np.isnan(lead)
    if is_missing.all():
        return np.zeros_like(lead)
    filled = lead.copy()
    starts, stops = find_runs(is_missing)
    if len(starts):
        knots = np.column_stack([starts - 1, stops]).ravel()
        knots = knots[(knots >= 0) & (knots < len(lead))]
        filled[is_missing] = np.interp(np.flatnonzero(is_missing), knots, lead[knots])
    return filled


def filter_band_pass(
    samples: np.ndarray, rate_hz: float, low_hz: float = 0.5, high_hz: float | None = 40.0
) -> np.ndarray:
    """Band-pass filter the last axis, and remove 50 and 60 Hz powerline interference.

    The gain is that of Butterworth filters run forwards and backwards. `high_hz=None` disables
    the low-pass filter. NaN samples stay NaN.
    """
    is_missing = np.isnan(samples)
    filled = np.apply_along_axis(interpolate_missing, -1, samples) if is_missing.any() else samples
    sample_count = samples.shape[-1]
    margin = round(2 * rate_hz / low_hz)
    fft_length = _find_fast_fft_length(sample_count + 2 * margin)
    centred = (filled - filled.mean(-1, keepdims=True)).astype(np.float32, copy=False)
    padded = centred.take(_build_padding_indices(sample_count, margin, fft_length), -1)
    spectrum = np.fft.rfft(padded)
    spectrum *= _compute_gain(fft_length, rate_hz, low_hz, high_hz)
    filtered = np.fft.irfft(spectrum, fft_length)[..., margin : margin + sample_count]
    filtered[is_missing] = np.nan
    return filtered


@lru_cache(MAX_CACHED_FILTERS)
def _build_padding_indices(sample_count: int, margin: int, fft_length: int) -> np.ndarray:
    padding = (margin, fft_length - sample_count - margin)
    return np.pad(np.arange(sample_count, dtype=np.int32), padding, "symmetric")


@lru_cache(MAX_CACHED_FILTERS)
def _compute_gain(
    fft_length: int, rate_hz: float, low_hz: float, high_hz: float | None
) -> np.ndarray:
    frequencies_hz = np.fft.rfftfreq(fft_length, 1 / rate_hz)
    gain = 1 - 1 / (1 + (frequencies_hz / low_hz) ** 4)
    if high_hz is not None:
        gain /= 1 + (frequencies_hz / high_hz) ** 8
    for powerline_hz in POWERLINE_HZ:
        gain *= 1 - 1 / (1 + (frequencies_hz - powerline_hz) ** 4)
    return gain.astype(np.float32)


def _find_fast_fft_length(min_length: int) -> int:
    """Round `min_length` up to a length whose prime factors are 2, 3 and 5."""
    step = 1 << max(min_length.bit_length() - 4, 1)
    lengths = (factor * step for factor in (8, 9, 10, 12, 15, 16))
    return next(length for length in lengths if length >= min_length)
