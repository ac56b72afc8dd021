"""Denoise a waveform with a band-pass filter, wavelet shrinkage or an autoencoder."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..analysis import analyse
from ..errors import EcgidError
from ..execution.threads import map_in_threads
from ..models.loader import load_model
from ..recording import Recording
from ..spans import compute_overlap_s, find_runs
from .filters import filter_band_pass

RATE_HZ = 256  # every method runs at this rate; the result is resampled to the recording's
BASELINE_WANDER_HZ = 0.35  # high-pass cutoff of the autoencoder's input and target
SCALE_HALF_WIDTH_S = 4
MARGIN_S = 12
CHUNK_S = 300
CROSSFADE_S = 0.2
WAVELET = "sym4"
WAVELET_LEVELS = 4
WAVELET_THRESHOLD = 2.5  # in standard deviations of the noise
MAD_PER_STD = 0.6745  # of a normal distribution
DEFAULT_METHOD = "autoencoder"


def denoise_recording(recording: Recording, method: str = DEFAULT_METHOD) -> Recording:
    """Return a waveform with the same leads, rate, units and gaps, denoised lazily on each read.

    `method` is a key of `METHODS`.
    """
    recording.require_kind("denoising", "waveform")
    if method not in METHODS:
        raise EcgidError(f"`method` must be one of {', '.join(METHODS)}, got {method!r}.")
    chunk_length = round(CHUNK_S * recording.rate_hz)

    def read_samples(first: int, stop: int) -> np.ndarray:
        chunks = map_in_threads(
            lambda start: _denoise_range(recording, start, min(start + chunk_length, stop), method),
            range(first, stop, chunk_length),
        )
        return np.concatenate(list(chunks), axis=1)

    return replace(recording, source=read_samples)


def _denoise_range(recording: Recording, first: int, stop: int, method: str) -> np.ndarray:
    """Denoise samples `first` to `stop` of all leads, with `MARGIN_S` of context."""
    start_s = first / recording.rate_hz
    end_s = stop / recording.rate_hz
    context_start_s = math.floor(start_s) - MARGIN_S
    context_end_s = math.ceil(end_s) + MARGIN_S
    noisy = recording.crop(context_start_s - 1, context_end_s + 1).load()
    leads = [
        _denoise_lead(lead, context_start_s, method)
        for lead in noisy.resampled(RATE_HZ, context_start_s, context_end_s)
    ]
    denoised = Recording.from_samples(np.array(leads), RATE_HZ, start_s=context_start_s)
    samples = denoised.resampled(recording.rate_hz, start_s, end_s)
    samples[np.isnan(noisy.read(start_s, end_s))] = np.nan
    return samples


def _denoise_lead(lead: np.ndarray, start_s: int, method: str) -> np.ndarray:
    """Apply `method`, but only the filter in unusable spans, where the others invent beats."""
    filled = _reflect_into_gaps(lead)
    denoised = METHODS[method](filled)
    if method == "filter":
        return denoised
    unusable = analyse(Recording.from_samples(lead, RATE_HZ, start_s=start_s)).unusable
    if not (beatless_spans := [span for span in unusable if span.kind != "missing"]):
        return denoised
    times_s = start_s + np.arange(len(lead)) / RATE_HZ
    overlap_s = compute_overlap_s(beatless_spans, times_s - CROSSFADE_S, times_s + CROSSFADE_S)
    filter_weight = (overlap_s / CROSSFADE_S).clip(0, 1)
    return denoised + filter_weight * (_apply_filter(filled) - denoised)


def _reflect_into_gaps(lead: np.ndarray) -> np.ndarray:
    """Fill each run of NaN by reflecting its neighbours, to avoid edge effects."""
    filled = lead.copy()
    for start, stop in zip(*find_runs(np.isnan(lead)), strict=True):
        middle = stop if stop == len(lead) else (start + stop) // 2 if start else 0
        left_reflection = lead[:start][::-1][: middle - start]
        right_reflection = lead[stop : 2 * stop - middle][::-1]
        filled[start : start + len(left_reflection)] = left_reflection
        filled[stop - len(right_reflection) : stop] = right_reflection
    return filled


def _apply_filter(lead: np.ndarray) -> np.ndarray:
    return np.nan_to_num(filter_band_pass(lead, RATE_HZ, 0.5, 40.0))


def _apply_wavelet_shrinkage(lead: np.ndarray) -> np.ndarray:
    """Shrink stationary wavelet details by each second's noise level, which is robust to QRS."""
    import pywt

    high_passed = np.nan_to_num(filter_band_pass(lead, RATE_HZ, 0.5, None))
    approximation, *details = pywt.swt(high_passed, WAVELET, WAVELET_LEVELS, trim_approx=True)
    for detail in details:
        seconds = detail.reshape(-1, RATE_HZ)
        noise_std = np.median(np.abs(seconds), axis=1, keepdims=True) / MAD_PER_STD
        seconds *= (1 - (WAVELET_THRESHOLD * noise_std) ** 2 / (seconds**2 + 1e-30)).clip(0)
    return pywt.iswt([approximation, *details], WAVELET)


def _apply_autoencoder(lead: np.ndarray) -> np.ndarray:
    """Run the autoencoder on the lead divided by its local RMS, and restore the scale."""
    high_passed = filter_band_pass(lead, RATE_HZ, BASELINE_WANDER_HZ, None)
    finite_counts = np.isfinite(high_passed).reshape(-1, RATE_HZ).sum(1)
    high_passed = np.nan_to_num(high_passed)
    kernel = np.ones(2 * SCALE_HALF_WIDTH_S + 1)
    energy = np.square(high_passed, dtype=float).reshape(-1, RATE_HZ).sum(1)
    power = np.convolve(energy, kernel, "same") / np.convolve(finite_counts, kernel, "same").clip(1)
    centres = (np.arange(len(power)) + 0.5) * RATE_HZ
    scale = np.interp(np.arange(len(lead)), centres, np.sqrt(power) + 1e-12)
    return load_model("denoiser").run((high_passed / scale)[None, None])[0][0, 0] * scale


# Each takes whole seconds of one lead at RATE_HZ, with NaN where missing, and returns no NaN.
METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "filter": _apply_filter,
    "wavelet": _apply_wavelet_shrinkage,
    "autoencoder": _apply_autoencoder,
}
