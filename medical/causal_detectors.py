"""Detectors that read only the recent past, for live monitoring and a driver's `needs_help`."""

import numpy as np

from ..shared.analysis import Analysis, analyse
from ..shared.recording import Recording
from ..shared.spans import Span, merge_spans
from .af import af_probability
from .vf import find_ventricular_rhythms
from .vf_classifier import WINDOW_S
from .vf_screen import has_organized_rhythm

MIN_ASYSTOLE_S = 6.0
MAX_ONSET_AGE_S = 30  # an earlier asystole lacks the preceding ECG that distinguishes lead-off
MIN_SUSTAINED_VT_S = 8.0
MIN_UNSCREENED_RR_S = 0.6  # clean beats under 100 bpm are no emergency, whatever their origin
BRADYCARDIA_BPM = 30
TACHYCARDIA_BPM = 180
MIN_EXTREME_RATE_FRACTION = 0.8  # of a window's seconds

AF_CONTEXT_INTERVALS = 128  # the AF model's input
AF_SCORED_INTERVALS = 64  # the most recent of those, whose probabilities are averaged
MIN_AF_INTERVALS = 16
MIN_AF_PROBABILITY = 0.9  # respiratory sinus arrhythmia in young subjects can exceed 0.5
MIN_AF_BEAT_CHANGE = 0.03  # mean absolute difference of successive log RR intervals


def screen_segments(analysis: Analysis, starts_s: np.ndarray, duration_s: int) -> np.ndarray:
    """Flag the segments of `analysis` in which any part is not clean beats at 30 to 100 bpm."""
    ends_s = starts_s[:, None] + np.arange(WINDOW_S, duration_s + 1)
    is_organized = has_organized_rhythm(analysis, ends_s.ravel(), MIN_UNSCREENED_RR_S)
    return ~is_organized.reshape(ends_s.shape).all(1)


def find_dangerous_rhythms(segment: Analysis) -> list[Span]:
    """Find `vf`, and the `vt` that is part of a ventricular rhythm of `MIN_SUSTAINED_VT_S`."""
    episodes = find_ventricular_rhythms(segment)
    runs = merge_spans(Span("", episode.start_s, episode.end_s) for episode in episodes)
    sustained = [run for run in runs if run.duration_s >= MIN_SUSTAINED_VT_S]
    return [
        episode
        for episode in episodes
        if episode.kind == "vf"
        or any(run.start_s <= episode.start_s < run.end_s for run in sustained)
    ]


def find_recent_pauses(
    segment: Analysis, extended_segment: Recording, min_duration_s: float
) -> list[Span]:
    """Find the pauses of `min_duration_s` or more that follow a beat, with electrodes attached.

    `extended_segment` ends with `segment` and starts earlier, where the last beats may lie.
    """
    recording = segment.recording
    if np.diff([recording.start_s, *segment.beat_times_s, recording.end_s]).max() < min_duration_s:
        return []
    from .pauses import find_pauses, remove_low_amplitude_beats

    analysis = remove_low_amplitude_beats(analyse(extended_segment))
    return [
        span
        for span, _ in find_pauses(analysis)
        if span.duration_s >= min_duration_s
        and span.start_s in analysis.beat_times_s
        and span.start_s >= extended_segment.end_s - MAX_ONSET_AGE_S
    ]


def detect_extreme_rates(rates_bpm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row of (windows, seconds) is extremely slow, and extremely fast."""
    is_slow = (rates_bpm <= BRADYCARDIA_BPM).mean(1) >= MIN_EXTREME_RATE_FRACTION
    is_fast = (rates_bpm >= TACHYCARDIA_BPM).mean(1) >= MIN_EXTREME_RATE_FRACTION
    return is_slow, is_fast


def detect_af(beat_times_s: np.ndarray, rr_ms: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Check for each of `ends_s` whether the preceding RR intervals show AF."""
    padded_rr_ms = np.concatenate([np.full(AF_CONTEXT_INTERVALS, np.nan), rr_ms])
    indices = beat_times_s.searchsorted(ends_s)[:, None] + np.arange(AF_CONTEXT_INTERVALS)
    context_rr_ms = padded_rr_ms[indices]
    scored_rr_ms = context_rr_ms[:, -AF_SCORED_INTERVALS:]
    beat_changes = np.abs(np.diff(np.log(scored_rr_ms)))
    is_irregular = np.nansum(beat_changes - MIN_AF_BEAT_CHANGE, 1) > 0
    is_candidate = is_irregular & (np.isfinite(scored_rr_ms).sum(1) >= MIN_AF_INTERVALS)
    is_af = np.zeros(len(ends_s), bool)
    if is_candidate.any():
        probabilities = af_probability(context_rr_ms[is_candidate])[:, -AF_SCORED_INTERVALS:]
        is_af[is_candidate] = np.nanmean(probabilities, 1) >= MIN_AF_PROBABILITY
    return is_af
