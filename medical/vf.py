"""Detection of ventricular fibrillation (VF) and tachycardia (VT), before the quality gate."""

import math

import numpy as np

from ..shared.analysis import Analysis, RecordingSource, to_recording
from ..shared.recording import Recording
from ..shared.spans import Span, merge_spans
from .vf_classifier import (
    BEATS,
    CLASS_COUNT,
    MAX_MISSING_FRACTION,
    VF,
    VT,
    WINDOW_S,
    classify_windows,
)
from .vf_episodes import find_episode_windows, split_by_kind
from .vf_screen import COARSE_STEP_S, select_coarse_windows

MIN_REFINEMENT_PROBABILITY = 0.1


def find_vf(recording: RecordingSource, analysis: Analysis | None = None) -> tuple[Span, ...]:
    """Detect episodes of ventricular fibrillation or flutter, with a resolution of 1 s.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform with any number of leads.
    analysis : Analysis, optional
        The analysis of `recording`, if that is not one itself. With it, most windows of clean
        beats at 30 to 167 bpm are skipped, which saves most of the time.

    Returns
    -------
    tuple of Span
        Episodes of kind ``vf``, in time order.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read or holds no waveform.
    """
    episodes = find_ventricular_rhythms(recording, analysis)
    return tuple(episode for episode in episodes if episode.kind == "vf")


def find_ventricular_rhythms(
    recording: RecordingSource, analysis: Analysis | None = None
) -> tuple[Span, ...]:
    """Detect ventricular fibrillation, and ventricular rhythms from about 80 bpm and 4 s up.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform with any number of leads.
    analysis : Analysis, optional
        The analysis of `recording`, if that is not one itself. With it, clean beats under 77 bpm
        and narrow ones under 100 bpm are skipped, and other clean beats up to 167 bpm are sampled
        every 5 to 120 s, by the duration.

    Returns
    -------
    tuple of Span
        Disjoint episodes of kind ``vf`` or ``vt``, in time order, with a resolution of 1 s.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read or holds no waveform.
    """
    if analysis is None and isinstance(recording, Analysis):
        analysis = recording
    recording = to_recording(recording)
    recording.require_kind("ventricular fibrillation detection", "waveform")
    last_start_s = recording.duration_s - WINDOW_S
    if last_start_s < -MAX_MISSING_FRACTION * WINDOW_S:
        return ()
    ends_s = recording.start_s + WINDOW_S + np.arange(max(math.ceil(last_start_s - 1e-6), 0) + 1)
    probabilities = _classify_adaptively(recording, ends_s, select_coarse_windows(analysis, ends_s))
    # A window stands for its central second, and the first and last reach the recording's edges.
    spans: list[Span] = []
    for start, stop in find_episode_windows(recording, ends_s, probabilities):
        edges_s = ends_s[0] + np.arange(start, stop + 1) - (WINDOW_S + 1) / 2
        edges_s[0] = edges_s[0] if start else recording.start_s
        edges_s[-1] = edges_s[-1] if stop < len(ends_s) else recording.end_s
        spans += split_by_kind(probabilities[start:stop], edges_s.tolist())
    return merge_spans(spans)


def _classify_adaptively(
    recording: Recording, ends_s: np.ndarray, is_pending: np.ndarray
) -> np.ndarray:
    """Classify the pending windows, then outwards from each candidate.

    A skipped window next to a classified one copies it. The rest count as beats.
    """
    probabilities = np.zeros((len(ends_s), CLASS_COUNT), np.float32)
    probabilities[:, BEATS] = 1
    is_visited = np.zeros(len(ends_s), bool)
    pending = np.flatnonzero(is_pending)
    while len(pending):
        is_visited[pending] = True
        probabilities[pending] = classify_windows(recording, ends_s[pending])
        candidates = pending[
            probabilities[pending][:, [VF, VT]].sum(1) > MIN_REFINEMENT_PROBABILITY
        ]
        neighbors = candidates[:, None] + np.arange(-COARSE_STEP_S, COARSE_STEP_S + 1)
        neighbors = np.unique(neighbors.clip(0, len(ends_s) - 1))
        pending = neighbors[~is_visited[neighbors]]
    for offset in (1, -1):
        indices = np.flatnonzero(is_visited)
        adjacent = (indices + offset).clip(0, len(ends_s) - 1)
        is_skipped = ~is_visited[adjacent]
        probabilities[adjacent[is_skipped]] = probabilities[indices[is_skipped]]
    return probabilities
