"""Select the windows that the `vf` network must read. The others plainly hold ordinary beats."""

import numpy as np

from ..shared.analysis import Analysis
from .vf_classifier import WINDOW_S

COARSE_STEP_S = 3
MIN_ORGANIZED_QUALITY = 0.8
MIN_ORGANIZED_RR_S = 0.36
MAX_ORGANIZED_RR_S = 2.0
MAX_VT_RR_S = 0.78  # 80 bpm, with a margin
ORGANIZED_WINDOW_COUNT = 100
ORGANIZED_STEP_RANGE_S = (5, 120)
NARROW_BEAT_COUNTS = range(2, 9)  # per window; from 100 bpm up, VT can be narrow in one lead
SLOPE_LAG_S = 0.02
QRS_HALF_WIDTH_S = 0.07
MIN_QRS_ENERGY_FRACTION = 0.85  # of the slope energy in a window


def select_coarse_windows(analysis: Analysis | None, ends_s: np.ndarray) -> np.ndarray:
    """Return a mask of the windows to classify first. `ends_s` has a step of 1 s."""
    indices = np.arange(len(ends_s))
    is_last = indices == indices[-1]
    is_selected = (indices % COARSE_STEP_S == 0) | is_last
    if analysis is None:
        return is_selected
    step_s = np.clip(len(ends_s) // ORGANIZED_WINDOW_COUNT, *ORGANIZED_STEP_RANGE_S)
    is_selected[is_selected] = ~has_organized_rhythm(analysis, ends_s[is_selected])
    sampled = np.flatnonzero((indices % step_s == 0) | is_last)
    is_selected[sampled] |= ~has_organized_rhythm(analysis, ends_s[sampled], MAX_VT_RR_S)
    is_selected[is_selected] = [
        not _has_narrow_beats(analysis, end_s) for end_s in ends_s[is_selected].tolist()
    ]
    return is_selected


def has_organized_rhythm(
    analysis: Analysis, ends_s: np.ndarray, min_rr_s: float = MIN_ORGANIZED_RR_S
) -> np.ndarray:
    """Return whether clean RR intervals of `min_rr_s` to 2 s cover over half of each window."""
    times_s = analysis.beat_times_s
    if len(times_s) < 2:
        return np.zeros(len(ends_s), bool)
    rr_s = analysis.rr_ms / 1000
    second_indices = times_s.astype(int) - int(analysis.recording.start_s)
    quality = analysis.lead_quality.max(0).take(second_indices, mode="clip")
    is_in_range = (rr_s >= min_rr_s) & (rr_s <= MAX_ORGANIZED_RR_S)
    cumulative_s = np.cumsum(np.where((quality >= MIN_ORGANIZED_QUALITY) & is_in_range, rr_s, 0))
    at_start_s = np.interp(ends_s - WINDOW_S, times_s, cumulative_s)
    at_end_s = np.interp(ends_s, times_s, cumulative_s)
    return at_end_s - at_start_s > WINDOW_S / 2


def _has_narrow_beats(analysis: Analysis, end_s: float) -> bool:
    """Return whether, under 100 bpm, the QRS complexes hold most of one lead's slope energy."""
    start_s = end_s - WINDOW_S
    times_s = analysis.beat_times_s[slice(*analysis.beat_times_s.searchsorted([start_s, end_s]))]
    if len(times_s) not in NARROW_BEAT_COUNTS:
        return False
    rate_hz = analysis.recording.rate_hz
    samples = analysis.recording.read(start_s, end_s)
    lag = max(round(SLOPE_LAG_S * rate_hz), 1)
    cumulative_energy = np.square(samples[:, lag:] - samples[:, :-lag]).cumsum(1)
    bounds_s = times_s[:, None] - start_s + [-QRS_HALF_WIDTH_S, QRS_HALF_WIDTH_S]
    bound_energy = cumulative_energy.take((bounds_s * rate_hz).astype(int), 1, mode="clip")
    qrs_energy = np.diff(bound_energy).sum((1, 2))
    return bool((qrs_energy > MIN_QRS_ENERGY_FRACTION * cumulative_energy[:, -1]).any())
