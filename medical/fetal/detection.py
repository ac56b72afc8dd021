"""Detect the fetal beats in one chunk of cancelled leads, and decide which of them to report."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...shared.models.loader import load_model
from ...shared.signal.activations import apply_sigmoid
from ...shared.signal.beat_alignment import extract_windows, find_subsample_peaks
from . import separation
from .separation import CancelledLeads
from .tracking import FRAME_HZ, interpolate_beat_times_s, track_beats

BEAT_PRIOR_LOGIT = -2.0  # subtracting it turns the network's logit into a likelihood ratio
FRAME_CENTRE_S = 0.375 / FRAME_HZ
MAX_REFINEMENT_SAMPLES = 8
MAX_REFINEMENT_PENALTY = 0.5  # of the median peak; quadratic in the shift
SMOOTHING_BEATS = 7
PRESENCE_BEATS = 21
LOCKING_BEATS = 31
LOCKING_TOLERANCE_S = 0.025
MAX_LOCKED_FRACTION = 0.45

type EvidenceFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class TrackedBeats(NamedTuple):
    times_s: np.ndarray
    probabilities: np.ndarray  # from the separated source
    initial_probabilities: np.ndarray  # at the same times, before the separation


def compute_network_logits(sources: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    model = load_model("fetal")
    return model.average_folds(model.run(np.vstack([envelope, sources])[None])[0])[0]


def track_fetal_beats(
    leads: CancelledLeads, compute_logits: EvidenceFunction = compute_network_logits
) -> TrackedBeats:
    """Track beats in the whitened leads, separate the source that they imply, and track again."""
    sources = separation.whiten_leads(leads.residual)
    envelope = separation.compute_maternal_envelope(leads.maternal)
    initial_logits = compute_logits(sources, envelope)
    _, times_s = _track_logits(initial_logits)
    fetal_source = separation.extract_fetal_source(sources, times_s)
    logits = compute_logits(np.vstack([fetal_source, sources]), envelope)
    frames, times_s = _track_logits(logits)
    initial_peaks = sliding_window_view(np.pad(initial_logits, 1, "edge"), 3)[frames].max(1)
    return TrackedBeats(
        _refine_times_s(times_s, fetal_source),
        apply_sigmoid(logits[frames]),
        apply_sigmoid(initial_peaks),
    )


def select_reliable_beats(beats: TrackedBeats, maternal_times_s: np.ndarray) -> np.ndarray:
    """Return a mask of the tracked beats to report. The tracker places beats in any signal.

    The separation filter can fit a track in noise, so the presence of a fetus is judged on the
    evidence from before it.
    """
    settings = load_model("fetal").card.settings
    if len(beats.times_s) < SMOOTHING_BEATS or len(maternal_times_s) < 2:
        return np.zeros(len(beats.times_s), bool)
    quality = _average_neighbours(beats.probabilities, SMOOTHING_BEATS)
    presence = _average_neighbours(beats.initial_probabilities, PRESENCE_BEATS)
    is_present = presence.max() >= settings["min_presence_probability"]
    is_locked = _find_maternal_locking(beats.times_s, maternal_times_s)
    return is_present & (quality >= settings["min_beat_probability"]) & ~is_locked


def _track_logits(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames = track_beats(logits - BEAT_PRIOR_LOGIT)
    return frames, interpolate_beat_times_s(logits, frames) + FRAME_CENTRE_S


def _refine_times_s(times_s: np.ndarray, fetal_source: np.ndarray) -> np.ndarray:
    """Move each beat to the nearby peak of the source, which is more precise than a frame."""
    indices = np.rint(times_s * separation.RATE_HZ).astype(int).clip(0, len(fetal_source) - 1)
    half_width = MAX_REFINEMENT_SAMPLES + 1
    windows = extract_windows(np.pad(fetal_source, half_width), indices, 2 * half_width + 1)
    shifts = np.arange(-half_width, half_width + 1) / MAX_REFINEMENT_SAMPLES
    penalties = MAX_REFINEMENT_PENALTY * np.median(windows.max(1)) * shifts**2
    peaks = find_subsample_peaks(windows - penalties, 0.5)
    return (indices - half_width + peaks.indices + peaks.offsets) / separation.RATE_HZ


def _find_maternal_locking(times_s: np.ndarray, maternal_times_s: np.ndarray) -> np.ndarray:
    """Mark where many beats keep one offset from the mother's: they are her QRS, P or spikes."""
    midpoints_s = (maternal_times_s[1:] + maternal_times_s[:-1]) / 2
    offsets_s = times_s - maternal_times_s[midpoints_s.searchsorted(times_s)]
    windows_s = _build_neighbourhoods(offsets_s, LOCKING_BEATS)
    is_close = np.abs(windows_s[:, :, None] - windows_s[:, None]) <= LOCKING_TOLERANCE_S
    return is_close.mean(2).max(1) > MAX_LOCKED_FRACTION


def _average_neighbours(values: np.ndarray, count: int) -> np.ndarray:
    return _build_neighbourhoods(values, count).mean(1)


def _build_neighbourhoods(values: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` values around each one, moved inwards at the ends."""
    count = min(count, len(values))
    starts = (np.arange(len(values)) - count // 2).clip(0, len(values) - count)
    return sliding_window_view(values, count)[starts]
